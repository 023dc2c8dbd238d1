"""Entities and facts as files give them: as concepts with relations between them, or as chains of mentions."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from trainables.data.corpus import Span
from trainables.data.documents import Document, Fact, Mention, Triple
from trainables.data.entities import entity_of, grouped, with_entities
from trainables.data.pairs import check_entities
from trainables.data.sentences import sentence_number
from trainables.formats.readers.values import as_relations
from trainables.support.errors import InputError, quote

_VARIANT = re.compile(r"\|(?:SUB|INS|DEL|INDEL|DUP|FS|Allele)\|")  # one id, such as `c|SUB|G|94|C`
_TYPE = re.compile(r"\A[A-Za-z]+[|@]")  # PubTator3 names a relation's end as `Gene|8622`
_NO_ID = ("", "-", "-1")


def with_concepts(
    document: Document, concepts: Mapping[Any, Sequence[Mention]], links: Iterable[tuple[Any, Any, Any]]
) -> Document:
    """Give the document an entity for each concept, and a fact for each link. Other mentions are grouped by name.

    A concept that is in no link, and whose mentions all have an entity already, is only another id of that.
    """
    relations = defaultdict(list)
    for head, tail, relation in links:
        if missing := [concept for concept in (head, tail) if not concepts.get(concept)]:
            raise InputError(f"the relation {quote(relation)} joins an entity that the text lacks, {quote(missing[0])}")
        relations[head, tail].append(relation)
    linked, taken, kept = {end for ends in relations for end in ends}, set[Mention](), list[Any]()
    for concept in sorted(concepts, key=lambda concept: (concept not in linked, -len(concepts[concept]))):
        if concept in linked or not taken.issuperset(concepts[concept]):
            taken.update(concepts[concept])
            kept.append(concept)
    numbers = {concept: n for n, concept in enumerate(sorted(kept, key=lambda c: min(m[:2] for m in concepts[c])))}
    facts = [
        Fact(numbers[head], name, numbers[tail])
        for (head, tail), names in relations.items()
        for name in as_relations(names) or [""]
    ]
    entities = tuple(entity_of(document, concepts[concept]) for concept in numbers)
    document = document._replace(entities=entities, listed=tuple(fact for fact in facts if fact.relation))
    return with_triples(with_entities(document), facts)


def with_triples(document: Document, facts: Sequence[Fact] = ()) -> Document:
    """Add the triples that may state these facts. By default, those that it lists."""
    return document._replace(
        triples=tuple(dict.fromkeys([*document.triples, *_triples(document, facts or document.listed)]))
    )


def _triples(document: Document, facts: Sequence[Fact]) -> Iterator[Triple]:
    """A fact holds for each two mentions that share a sentence. If none do, it joins the first mention of each."""
    by_sentence: list[dict[int, dict[Span, Mention]]] = [{} for _ in document.entities]
    spans: defaultdict[int, set[Span]] = defaultdict(set)
    for own, entity in zip(by_sentence, document.entities if facts else (), strict=False):
        for mention in entity.mentions:
            number = sentence_number(document.sentences, mention)
            own.setdefault(number, {}).setdefault(mention[:2], mention)
            spans[number].add(mention[:2])
    check_entities(max(map(len, spans.values()), default=0))
    for head, relation, tail, _ in facts:
        heads, tails = by_sentence[head], by_sentence[tail]
        shared = (number for number in heads if number in tails)
        pairs = [pair for number in shared for pair in product(heads[number].values(), tails[number].values())]
        apart = [pair for pair in pairs if pair[0][:2] != pair[1][:2]]
        first = document.entities[head].mentions[0], document.entities[tail].mentions[0]
        yield from (Triple(one, relation, other) for one, other in apart or pairs or [first])


def with_chains(document: Document, chains: Sequence[Sequence[Mention]], whole: bool) -> Document:
    """Give the document an entity for each chain. Other mentions, and chains that are not `whole`, join by name."""
    marked = {mention[:2]: mention for mention in reversed(document.mentions)}
    entities = [entity_of(document, (marked.get(mention[:2], mention) for mention in chain)) for chain in chains]
    return document._replace(entities=grouped(document, [entities] if whole else [[one] for one in entities]))


class DatabaseIds:
    """The mentions of each id of a database such as MeSH, as PubTator and BioC files state them."""

    def __init__(self) -> None:
        self.mentions: dict[str, list[Any]] = {}

    def add(self, mention: Any, kind: str, stated: str) -> None:
        """A mention such as "heart and lung failure" has several ids. Each is also kept with the mention's type."""
        ids = [stated, *re.split("[,;]" if _VARIANT.search(stated) else "[,;|]", stated)]
        for identifier in dict.fromkeys(map(_bare, ids)):
            if identifier not in _NO_ID:
                self.mentions.setdefault(identifier, []).append(mention)
                self.mentions.setdefault(f"{kind}|{identifier}", []).append(mention)

    def find(self, stated: str) -> str:
        """Return the key of `mentions` that a relation's end names, or else the end as it was stated."""
        bare = _bare(stated)
        untyped = _TYPE.sub("", bare)
        # PubTator3 gives a variant several ids. The first is its own, and a later one is its gene's.
        spellings = (bare, bare.replace("@", "|", 1), untyped, untyped.partition(";")[0])
        return next((spelling for spelling in spellings if spelling in self.mentions), stated)


def _bare(stated: str) -> str:
    return stated.replace("MESH:", "").strip()
