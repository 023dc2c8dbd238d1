"""A text's annotations as its file states them, and the checks that make a `Document` of them."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import pairwise
from types import MappingProxyType
from typing import Any, NamedTuple

from trainables.data.corpus import Span
from trainables.data.documents import Document, Mention, Triple
from trainables.data.sentences import sentence_spans, trimmed
from trainables.data.tokens import letters, tokenise
from trainables.formats.readers.annotated.concepts import with_chains, with_concepts
from trainables.formats.readers.columns import USUAL_COLUMNS
from trainables.formats.readers.entities import Entity, Sentence, same_words
from trainables.formats.readers.offsets import CODE_POINTS, Evidence, choose_counting
from trainables.formats.readers.source import MAX_ROW
from trainables.formats.readers.values import as_offset, as_relation, as_text, as_type
from trainables.support.errors import InputError, count, quote

MAX_ANNOTATIONS = 10 * MAX_ROW  # characters of one text with its annotations, as a file holds them
_MAX_SENTENCE_TOKENS = 120  # a longer text that DocRED's layout gives as one sentence was never split
_ENTITIES_TO_JUDGE = 20  # enough to tell how a text's offsets were counted

# Why a text is left out of training and scoring. Each follows a number in a message.
SKIPPED, REJECTED, NOT_ANNOTATED = "skipped", "rejected", "with no annotation"

Link = tuple[Any, Any, Any]  # the head's id, the tail's id, the relation


class Marked(NamedTuple):
    """An entity at [start, end), in the units of its text. No value is checked yet."""

    start: Any
    end: Any
    type: Any = None
    name: Any = None
    pieces: tuple[Span, ...] = ()  # of an entity with gaps, which starts with the first and ends with the last


class AnnotatedText(NamedTuple):
    """What each layout's reader gives. Offsets count characters of `text`, or tokens through all its sentences."""

    text: str | list[list[str]]
    entities: Mapping[Any, Marked]  # by id
    links: Sequence[Link]
    concepts: Mapping[Any, Sequence[Any]] = MappingProxyType({})  # the ids of the entities that mention each
    concept_links: Sequence[Link] = ()  # whose ends are keys of `concepts`
    chains: Sequence[Sequence[Any]] = ()  # the ids of mentions that refer to the same thing
    told_apart: bool = True  # two chains or concepts are two things, whatever their names
    referring: Mapping[Any, Marked] = MappingProxyType({})  # members of `chains` that are not among `entities`
    symmetric: Sequence[str] = ()  # relations
    breaks: Sequence[int] = ()  # where the file starts a passage or a sentence of raw text, in order
    presplit: bool = False  # raw text is split nowhere else
    exact: bool = False  # the offsets are known to count code points
    warnings: Sequence[str] = ()
    left_out: str = ""  # why nothing can be learnt from it, if that is so


def stated_name(entity: Mapping[str, Any]) -> str | None:
    """Return the words that an entity's object gives beside its offsets, in a layout where they are optional."""
    return next((entity[key] for key in ("text", "name", "mention") if isinstance(entity.get(key), str)), None)


def other_values(row: Mapping[str, Any], text: Any = None) -> dict[str, Any]:
    """Return a text's plain values, less those that would pass for the sentence, an entity or the relation."""
    plain = {key: value for key, value in row.items() if not isinstance(value, list | dict)}
    plain = {key: value for key, value in plain.items() if text is None or value is not text}
    return {key: value for key, value in plain.items() if not USUAL_COLUMNS.knows(key)}


def as_document(given: AnnotatedText, source: str, evidence: Evidence, warnings: list[str]) -> Document:
    """A link with no label is a triple whose relation is empty. Raises `InputError` with the cause alone."""
    warnings += given.warnings
    everything = {**given.entities, **given.referring}
    entities = [_entity(marked) for marked in everything.values()]
    if isinstance(given.text, list):
        document = Document.of_tokens(given.text)
        spans = _among_tokens(document, given.text, entities, warnings)
        if given.concepts and len(document.sentences) == 1 and len(document.tokens) > _MAX_SENTENCE_TOKENS:
            unsplit = Document(document.text, mentions=tuple(Mention(*span) for span in spans))
            document = document._replace(sentences=tuple(sentence_spans(unsplit)))
    else:
        text = as_text(given.text, "text", MAX_ROW)
        spans = _among_characters(text, entities, None if given.exact else evidence, warnings)
        document = Document(text, sentences=_sentences(text, given, spans))
    located = zip(everything.items(), spans, strict=True)
    mentions = {key: Mention(*span, as_type(marked.type)) for (key, marked), span in located}
    triples = []
    for head, tail, relation in given.links:
        if head not in mentions or tail not in mentions:
            raise InputError(f"the relation {quote(relation)} joins an entity that the text lacks")
        triples.append(Triple(mentions[head], as_relation(relation) or "", mentions[tail]))
    document = document._replace(
        source=source,
        mentions=tuple(dict.fromkeys(mentions[key] for key in given.entities)),
        triples=tuple(dict.fromkeys(triples)),
        symmetric=tuple(dict.fromkeys(filter(None, map(as_relation, given.symmetric)))),
    )
    if given.concepts or given.concept_links:
        concepts = {concept: [mentions[key] for key in keys] for concept, keys in given.concepts.items()}
        document = with_concepts(document, concepts, given.concept_links)
        return document if given.told_apart else document._replace(entities=(), listed=())
    chains = [[mentions[key] for key in chain] for chain in given.chains if chain]
    return with_chains(document, chains, given.told_apart) if chains else document


def _sentences(text: str, given: AnnotatedText, entities: Sequence[Span]) -> tuple[Span, ...]:
    """The sentences of raw text, where the file has a say in them or concepts need them. None ends inside an entity."""
    if not (given.breaks or given.presplit or given.concept_links):
        return ()
    edges, inside, waiting = [0], list[list[Span]](), sorted(entities, reverse=True)
    within, reach = list[Span](), 0  # `reach` is the furthest end of the entities so far
    for edge in (*given.breaks, len(text)):
        while waiting and waiting[-1][0] < edge:
            within.append(waiting.pop())
            reach = max(reach, within[-1][1])
        if edge >= reach and edge > edges[-1]:
            edges.append(edge)
            inside.append(within)
            within = []
    sentences: list[Span] = []
    for (start, end), spans in zip(pairwise(edges), inside, strict=True):
        if given.presplit:
            sentences.append(trimmed(text, (start, end)))
        else:
            part = Document(text[start:end], mentions=tuple(Mention(a - start, b - start) for a, b in spans))
            sentences += [(a + start, b + start) for a, b in sentence_spans(part)]
    return tuple((start, end) for start, end in sentences if start < end)


def _entity(marked: Marked) -> Entity:
    start, end = as_offset(marked.start, "entity's start"), as_offset(marked.end, "entity's end")
    if start is None or end is None:
        raise InputError("an entity lacks its start or its end")
    return Entity("entity", as_text(marked.name, "entity's name").strip(), start, end, marked.pieces)


def _checked(entity: Entity, length: int, unit: str) -> Span:
    start, end = entity.start or 0, entity.end or 0
    if not 0 <= start < end <= length:
        fault = "is empty" if 0 <= end <= start <= length else f"lies outside its text of {count(length, unit)}"
        raise InputError(f"the entity span [{start}, {end}) {fault}")
    return start, end


def _among_tokens(
    document: Document, sentences: list[list[str]], entities: list[Entity], warnings: list[str]
) -> list[Span]:
    filled = [tokens for tokens in sentences if tokens]  # one for each of the document's sentences
    searched = cache(lambda number: Sentence(list(filter(None, map(letters, filled[number])))))
    spans = []
    for entity in entities:
        first, after = _checked(entity, len(document.tokens), "token")
        start, end = document.tokens[first][0], document.tokens[after - 1][1]
        if entity.name and not same_words(entity.name, held := document.text[start:end]):
            number = bisect_right(document.sentences, start, key=lambda span: span[0]) - 1
            if searched(number).mentions(entity.name) and not _holds(held, entity.name):
                raise InputError(f"{misnamed(held, entity.name)}; they count tokens from 0")
            warnings.append(misnamed(held, entity.name))
        spans.append((start, end))
    return spans


def _among_characters(text: str, entities: list[Entity], evidence: Evidence | None, warnings: list[str]) -> list[Span]:
    """With no `evidence` of how they were counted, the offsets are exact."""
    searched = cache(lambda: Sentence(tokenise(text)))
    counting = CODE_POINTS
    if evidence and entities and not (text.isascii() and "\r" not in text):
        latest = sorted(entities, key=lambda entity: entity.end or 0)[-_ENTITIES_TO_JUDGE:]
        counting = choose_counting(text, searched(), latest, evidence, warnings)
    spans = []
    for stated in entities:
        entity = stated.whole(text) if counting is CODE_POINTS else counting.recount(text, stated)
        start, end = trimmed(text, _checked(entity, len(text), "character"))
        if not letters(held := text[start:end]):
            raise InputError(f"the entity span [{entity.start}, {entity.end}) holds no word")
        if entity.name and not same_words(entity.name, held):
            if _stands_elsewhere(stated, held, text, searched):
                raise InputError(
                    f"{misnamed(held, entity.name)}; the text may have been changed after it was annotated"
                )
            warnings.append(misnamed(held, entity.name))
        elif not entity.name and any(_inside_word(text, edge) for edge in (start, end)):
            warnings.append(f"the entity {quote(held)} starts or ends inside a word")
        spans.append((start, end))
    return spans


def misnamed(held: str, name: str) -> str:
    return f"an entity's offsets point at {quote(held)}, not at {quote(name)}"


def _stands_elsewhere(entity: Entity, held: str, text: str, searched: Callable[[], Sentence]) -> bool:
    """Whether the offsets miss a name that the text has. The name of an entity in pieces is looked for word by word."""
    if entity.pieces:
        return all(map(searched().mentions, entity.name.split()))
    return not _holds(held, entity.name) and (entity.name in text or bool(searched().mentions(entity.name)))


def _holds(held: str, name: str) -> bool:
    return letters(name).casefold() in letters(held).casefold()


def _inside_word(text: str, place: int) -> bool:
    around = text[max(0, place - 1) : place + 1]
    return len(around) == 2 and Sentence([around]).splits_word(1)
