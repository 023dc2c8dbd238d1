"""A document's triples and entities as the rows of a table. Offsets count characters of the document's text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from trainables.data.documents import Document, Mention
from trainables.data.entities import entity_ids, with_entities
from trainables.data.sections import evidence_text
from trainables.data.sentences import each_sentence, sentence_spans
from trainables.formats.documents.inputs import InputText
from trainables.formats.frames import beside

Row = dict[str, Any]
_ENDS = [f"{role}{part}" for role in ("head", "tail") for part in ("", "_type", "_start", "_end")]
TRIPLE_COLUMNS = (
    *_ENDS[:4],
    "relation",
    *_ENDS[4:],
    "score",
    "sentence",
    "head_entity",
    "tail_entity",
    "head_id",
    "tail_id",
)
ENTITY_COLUMNS = ("entity", "type", "start", "end", "sentence", "entity_name", "entity_id")


def triple_columns(merge: bool) -> tuple[str, ...]:
    """Give the columns that follow `source`. Merged rows also have their `count`."""
    return (*TRIPLE_COLUMNS, "count") if merge else TRIPLE_COLUMNS


def triple_rows(document: Document) -> Iterator[Row]:
    spans, entities = sentence_spans(document), entities_of_mentions(document)
    for triple in document.triples:
        head, relation, tail, score = triple
        cells = *_cells(document, head), relation, *_cells(document, tail), round(score, 4)
        names, ids = zip(entities[head], entities[tail], strict=True)
        yield dict(
            zip(TRIPLE_COLUMNS, (*cells, evidence_text(document.text, spans, triple), *names, *ids), strict=True)
        )


def entity_rows(document: Document) -> Iterator[Row]:
    entities = entities_of_mentions(document)
    for span, mentions, _ in each_sentence(document):
        for mention in mentions:
            cells = *_cells(document, mention), document.text[slice(*span)], *entities[mention]
            yield dict(zip(ENTITY_COLUMNS, cells, strict=True))


def entities_of_mentions(document: Document) -> dict[Mention, tuple[str, str]]:
    """Give the best name and the id of each mention's entity."""
    document = with_entities(document.at(0.0))
    each = list(zip(document.entities, entity_ids(document), strict=True))
    return {mention: (entity.name, identity) for entity, identity in reversed(each) for mention in entity.mentions}


def merged(rows: Iterable[Row]) -> list[Row]:
    """Keep each fact's best row with its `count`, the commonest first."""
    facts: dict[tuple[str, ...], Row] = {}
    for row in rows:
        best = facts.get(key := (row["head_id"], row["relation"], row["tail_id"]), {"score": -1, "count": 0})
        facts[key] = (row if row["score"] > best["score"] else best) | {"count": best["count"] + 1}
    return sorted(facts.values(), key=lambda row: (-row["count"], -row["score"]))


def _cells(document: Document, mention: Mention) -> tuple[str, str | None, int, int]:
    return document.words(mention), mention.type, mention.start, mention.end


def table_rows(
    found: Iterable[InputText], rows: Callable[[Document], Iterator[Row]], ours: Sequence[str]
) -> Iterator[Row]:
    """Give the `rows` of each document, after its source and before the other columns of its table."""
    for text in found:
        others = beside(text.columns, ours)
        yield from ({"source": text.document.source, **row, **others} for row in rows(text.document))
