"""A table of facts names few of a text's entities, and often no types. The starting model supplies the rest."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from trainables.data.documents import Document, Fact, Mention
from trainables.data.entities import regrouped
from trainables.data.names import Match, match, parse_name
from trainables.data.pairs import MAX_ENTITIES
from trainables.data.sentences import each_sentence
from trainables.evaluation.labelled import LabelledTexts
from trainables.formats.readers.annotated.concepts import with_triples
from trainables.models.extractor.extractor import Extractor
from trainables.recipes.extractor.likeness import found_by, overlapping

_USUAL = 0.25  # a type fits one end of a relation if this share of the entities there have it


def completed(texts: LabelledTexts, start: Extractor) -> LabelledTexts:
    """Type each entity, and add the model's mentions of those types. A partly marked document needs a fact."""
    documents = [document for document in texts.documents if document.listed or not document.partial]
    blank = [document._replace(mentions=(), entities=()) for document in documents]
    found = found_by(start, blank, floor=1.0) if start.types else blank
    guessed = defaultdict[str, Counter[str | None]](Counter)  # the model's types for each name of the table
    for document, answer in zip(documents, found, strict=True):
        for entity in document.entities:
            guessed[entity.name].update(one.type for m in entity.mentions for one in overlapping(answer.mentions, m))
    guesses = {name: _commonest(counts) for name, counts in guessed.items()}
    types = _types(documents, guesses)
    pairs = Counter((guesses[name], kind) for name, kind in types.items() if guesses[name])
    renamed = dict[str | None, str | None]()  # the model's types that stand for one of the table's
    for (guess, kind), _ in pairs.most_common():
        if guess not in renamed and kind not in renamed.values():
            renamed[guess] = kind
    return replace(texts, documents=[_completed(*pair, types, renamed) for pair in zip(documents, found, strict=True)])


def _commonest(counts: Counter[str | None]) -> str | None:
    return counts.most_common(1)[0][0] if counts else None


def _types(documents: Sequence[Document], guesses: Mapping[str, str | None]) -> dict[str, str | None]:
    """A name has the table's type, or else the model's if that suits its place in a fact, or else the usual one."""
    stated = {entity.name: entity.type for document in documents for entity in document.entities if entity.type}
    places = defaultdict(list)
    for document in documents:
        for head, relation, tail, _ in document.listed:
            places[relation, "head"].append(document.entities[head].name)
            places[relation, "tail"].append(document.entities[tail].name)
    types: dict[str, str | None] = {}
    for names in places.values():
        counts = Counter[str | None](filter(None, map(stated.get, names))) or Counter(
            filter(None, map(guesses.get, names))
        )
        usual = Counter(
            {kind: times for kind, times in counts.items() if times >= _USUAL * len(names) or kind in stated.values()}
        )
        types |= {name: guesses[name] if guesses[name] in usual else _commonest(usual) for name in names}
    return types | stated


def _completed(
    document: Document, found: Document, types: Mapping[str, str | None], renamed: Mapping[str | None, str | None]
) -> Document:
    def typed(mention: Mention, kind: str | None) -> Mention:
        """The table's Acme is the text's Acme Inc."""
        name = parse_name(document.words(mention))
        longer = (one for one in overlapping(found.mentions, mention) if len(overlapping(document.mentions, one)) == 1)
        same = (one for one in longer if match(name, parse_name(document.words(one))) == Match.VARIANT)
        return next(same, mention)._replace(type=kind)

    numbers = {old: new for new, old in enumerate(n for n, one in enumerate(document.entities) if one.name in types)}
    entities = [
        one._replace(type=types[one.name], mentions=tuple(typed(mention, types[one.name]) for mention in one.mentions))
        for one in (document.entities[number] for number in numbers)
    ]
    known = sorted((mention for entity in entities for mention in entity.mentions), key=lambda mention: mention[:2])
    more = [m._replace(type=renamed[m.type]) for m in found.mentions if m.type in renamed and not overlapping(known, m)]
    every = each_sentence(document._replace(mentions=(*known, *more), triples=()))
    mentions = sorted((m for _, inside, _ in every for m in inside[:MAX_ENTITIES]), key=lambda mention: mention[:2])
    listed = tuple(Fact(numbers[head], relation, numbers[tail]) for head, relation, tail, _ in document.listed)
    return with_triples(
        regrouped(document._replace(mentions=tuple(mentions), triples=(), entities=tuple(entities), listed=listed))
    )
