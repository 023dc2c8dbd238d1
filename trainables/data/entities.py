"""Groups mentions into entities by their names alone, and gives each entity its best name and its id."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise

from trainables.data.anaphors import is_anaphor, is_pronoun
from trainables.data.documents import Document, Entity, Fact, Mention
from trainables.data.names import Match, Name, defines, match, parse_name

_MAX_DEFINITION_GAP = 10  # characters between a name and its abbreviation
_INTRODUCING = 2  # an entity's first mentions, as in a headline and the sentence after it
_NOW_AND_THEN, _MAX_MORE_WORDS = 0.2, 2  # see `_is_fuller`
_MAX_CANDIDATES = 50  # a short name that fits this many longer ones is ambiguous, whatever their types


def entity_of(document: Document, mentions: Iterable[Mention], naming: Sequence[Mention] = ()) -> Entity:
    """The best name is the commonest, or the fullest form of that. It comes from `naming`, if that has any."""
    ordered = sorted(set(mentions), key=lambda mention: mention[:2])
    names = Counter(document.words(mention) for mention in naming or ordered)
    usual = _usual(names)
    opening = [*islice((name for name in map(document.words, ordered) if not is_anaphor(name)), _INTRODUCING)]
    forms = (
        name for name in names if name == usual or _is_fuller(name, usual, name in opening, names[name] / names[usual])
    )
    best = max(forms, key=lambda name: (len(parse_name(name).core), len(parse_name(name).words), names[name]))
    types = Counter(mention.type for mention in naming or ordered if mention.type)
    return Entity(best, max(types, key=types.__getitem__, default=None), tuple(ordered))


def _usual(names: Counter[str]) -> str:
    return max(names, key=lambda name: (not is_pronoun(name), not is_anaphor(name), names[name], len(name.split())))


def _is_fuller(name: str, usual: str, introduces: bool, share: float) -> bool:
    """More words often make another thing, as in Acme Festival or Air Acme, unless the text introduces it by them.

    A first name before a surname need only be used now and then. `share` is how often, beside the usual name.
    """
    full, short = parse_name(name), parse_name(usual)
    if (kind := match(full, short)) in (Match.FIRST, Match.LAST):
        is_used = introduces or (kind == Match.LAST and share >= _NOW_AND_THEN)
        return is_used and 0 < len(full.core) - len(short.core) <= _MAX_MORE_WORDS
    return (kind > Match.LAST or defines(name, "(", usual)) and len(name) > len(usual) and not is_anaphor(name)


def entity_ids(document: Document) -> list[str]:
    """An id is a hash of the best name, so that an entity has the same one in every document that names it alike.

    Namesakes in one document are told apart by their types. An entity with no name has an id of its own.
    """
    keys = [" ".join(entity.name.casefold().split()) for entity in document.entities]
    types = defaultdict(set)
    for key, entity in zip(keys, document.entities, strict=True):
        types[key].add(entity.type)
    text_hash, ids = "", []
    for key, entity in zip(keys, document.entities, strict=True):
        if is_anaphor(entity.name):
            text_hash = text_hash or _hash(document.text)
            ids.append(_hash(f"{text_hash} {entity.mentions[0].start}"))
        else:
            ids.append(_hash(f"{key}\n{entity.type}" if len(types[key]) > 1 else key))
    return [f"e{digest}" for digest in ids]  # the letter keeps a spreadsheet from reading a number


def _hash(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=7).hexdigest()


def grouped(document: Document, parts: Sequence[Sequence[Entity]] = ()) -> tuple[Entity, ...]:
    """Return the entities of all the document's mentions, in the order of their first ones.

    Each of the `parts` lists entities that a model or an annotator has told apart, and they stay apart. Others are
    joined if they share a mention or a name, if the text defines one as the other, or if a short name fits only one.
    """
    groups = _Groups(document, parts)
    groups.join_equal((mention[:2], number) for number, mention in groups.named_mentions())
    for (one, first), (other, second) in pairwise(sorted(groups.named_mentions(), key=lambda item: item[1][:2])):
        if 0 < second.start - first.end <= _MAX_DEFINITION_GAP and defines(
            document.words(first), document.text[first.end : second.start], document.words(second)
        ):
            groups.join(one, other)
    bare = {name.words for name in groups.names.values()}  # Acme Inc. goes with Acme, but Mr Holt may not be Holt
    is_bare = {name: name.core in bare and name.core[0] == name.words[0] for name in groups.names.values()}
    groups.join_equal((name.core if is_bare[name] else name.words, number) for number, name in groups.names.items())
    groups.join_short_names()
    return groups.entities()


def with_entities(document: Document) -> Document:
    """Group by their names the mentions that have no entity."""
    numbers = document.entity_numbers
    others = document._replace(mentions=tuple(mention for mention in document.mentions if mention not in numbers))
    return document._replace(entities=(*document.entities, *grouped(others)))


def regrouped(document: Document) -> Document:
    """Join other entities and mentions, by their names, to the ends of the listed facts, which keep their own names."""
    ends = {end: document.entities[end] for fact in document.listed for end in (fact.head, fact.tail)}
    others = [[entity] for number, entity in enumerate(document.entities) if number not in ends]
    entities = list(grouped(document, [list(ends.values()), *others]))
    numbers = {mention: number for number, entity in enumerate(entities) for mention in entity.mentions}
    new = {end: numbers[entity.mentions[0]] for end, entity in ends.items()}
    for end, number in new.items():
        entities[number] = entities[number]._replace(name=ends[end].name)
    listed = tuple(Fact(new[head], relation, new[tail]) for head, relation, tail, _ in document.listed)
    return document._replace(entities=tuple(entities), listed=listed)


class _Groups:
    """Disjoint sets of entities. Each set remembers the parts that its members came from."""

    def __init__(self, document: Document, parts: Sequence[Sequence[Entity]]) -> None:
        self.document, self.members = document, [entity for part in parts for entity in part]
        self.parts = [{number} for number, part in enumerate(parts) for _ in part]
        taken = {mention for entity in self.members for mention in entity.mentions}
        for mention in dict.fromkeys(mention for mention in document.mentions if mention not in taken):
            self.members.append(Entity(document.words(mention), mention.type, (mention,)))
            self.parts.append(set())
        self.parents = list(range(len(self.members)))
        self.names = {n: parse_name(one.name) for n, one in enumerate(self.members) if not is_anaphor(one.name)}

    def root(self, number: int) -> int:
        while self.parents[number] != number:
            self.parents[number] = self.parents[self.parents[number]]
            number = self.parents[number]
        return number

    def join(self, one: int, other: int) -> bool:
        one, other = sorted((self.root(one), self.root(other)))
        if one != other and self.parts[one].isdisjoint(self.parts[other]):
            self.parents[other] = one
            self.parts[one] |= self.parts[other]
        return self.root(other) == one

    def named_mentions(self) -> Iterator[tuple[int, Mention]]:
        mentions = ((number, mention) for number in self.names for mention in self.members[number].mentions)
        return (item for item in mentions if not is_anaphor(self.document.words(item[1])))

    def join_equal(self, keyed: Iterable[tuple[object, int]]) -> None:
        """Where namesakes must stay apart, a further one joins that of its own type."""
        earlier: defaultdict[object, list[int]] = defaultdict(list)
        for key, number in keyed:
            others = sorted(earlier[key], key=lambda other: self.members[other].type != self.members[number].type)
            if not any(self.join(other, number) for other in others) and len(others) < _MAX_CANDIDATES:
                earlier[key].append(number)

    def join_short_names(self) -> None:
        longer: defaultdict[tuple[str, ...], dict[tuple[Name, int], None]] = defaultdict(dict)
        for number, mention in self.named_mentions():
            name = parse_name(self.document.words(mention))
            ends = (part for size in (1, 2, 3) for part in (name.core[:size], name.core[-size:]))
            for key in {name.core, name.singular, *ends, *((letters,) for letters in name.initials)}:
                longer[key][name, self.root(number)] = None
        distinct = dict.fromkeys((name, self.root(number)) for number, name in self.names.items())
        for name, number in sorted(distinct, key=lambda item: -len(item[0].words)):
            if max(len(longer[name.core]), len(longer[name.singular])) <= _MAX_CANDIDATES:
                candidates = longer[name.core] | longer[name.singular]
                fitting = {self.root(other) for full, other in candidates if self._fits(name, number, full, other)}
                if len(fitting) == 1:
                    self.join(number, fitting.pop())

    def _fits(self, name: Name, number: int, full: Name, other: int) -> bool:
        if len(full.words) < len(name.words) or (full.words == name.words and self.root(number) == self.root(other)):
            return False
        kind = match(name, full)
        return kind >= Match.VARIANT or (kind >= Match.FIRST and self.members[number].type == self.members[other].type)

    def entities(self) -> tuple[Entity, ...]:
        sets = defaultdict(list)
        for number, member in enumerate(self.members):
            sets[self.root(number)].append(member)
        return tuple(sorted(map(self._merged, sets.values()), key=lambda entity: entity.mentions[0][:2]))

    def _merged(self, members: Sequence[Entity]) -> Entity:
        if len(members) == 1:
            return members[0]
        mentions = [mention for member in members for mention in member.mentions]
        names = {_usual(Counter(map(self.document.words, mentions))), *(member.name for member in members)}
        return entity_of(self.document, mentions, [one for one in mentions if self.document.words(one) in names])
