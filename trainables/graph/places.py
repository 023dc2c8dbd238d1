"""Where in its texts a graph's facts and entities stand."""

import json
from collections.abc import Iterator

from trainables.data.corpus import Span
from trainables.data.documents import Document, Mention, Triple
from trainables.data.sections import evidence_text
from trainables.data.sentences import sentence_spans
from trainables.graph.database import Database
from trainables.graph.decisions import Place
from trainables.graph.queries import Row

OFFSETS = ("head_start", "head_end", "tail_start", "tail_end")
_EVIDENCE = """
    select (select min(source) from documents where documents.text = triples.text) as source, sentence, score,
        head_start, head_end, tail_start, tail_end,
        (select model from texts join readings on readings.id = reading where texts.id = triples.text) as model
    from triples where fact = ? order by score desc, source, head_start, tail_start limit ?
"""


def evidence(database: Database, fact: str, size: int = -1) -> list[Row]:
    """An accepted fact that the model does not find has the words on which it was decided."""
    return [*map(dict, database.execute(_EVIDENCE, [fact, size]))] or [*_marked_evidence(database, fact)]


def _marked_evidence(database: Database, fact: str) -> Iterator[Row]:
    query = "select min(source), texts.text from texts join documents on documents.text = id where hash = ? group by id"
    if saved := database.one("select place from facts where id = ?", fact):
        place = Place.from_json(json.loads(saved))
        for source, text in database.execute(query, [place.text]):
            triple = Triple(Mention(*place.head), "", Mention(*place.tail))
            sentence = evidence_text(text, sentence_spans(Document(text)), triple)
            offsets = dict(zip(OFFSETS, (*place.head, *place.tail), strict=True))
            yield {"source": source, "sentence": sentence, "score": None, **offsets, "model": None}


def best_place(database: Database, fact: str, head: str) -> Place | None:
    """`head` is the entity that is to be the place's head, since a symmetric fact's triples run either way."""
    query = f"""
        select hash, entity, {", ".join(OFFSETS)} from triples
        join texts on texts.id = triples.text join members on members.id = head
        where fact = ? order by score desc, (select min(source) from documents where text = texts.id), 3, 5 limit 1
    """
    for text, entity, *edges in database.execute(query, [fact]):
        one, other = (edges[0], edges[1]), (edges[2], edges[3])
        return Place(text, one, other) if entity == head else Place(text, other, one)
    return None


def fact_at(database: Database, place: Place, relation: str) -> str | None:
    """Give the undecided fact that a triple at that place states."""
    query = f"""
        select fact from members cross join triples on triples.head = members.id cross join facts on facts.id = fact
        where members.text = (select id from texts where hash = ?) and ({", ".join(OFFSETS)}) = (?, ?, ?, ?)
        and triples.relation = ? and status is null
    """
    return database.one(query, place.text, *place.head, *place.tail, relation)


def entity_at(database: Database, text: str, span: Span) -> str | None:
    """Give the entity that is mentioned by exactly those characters, in the text of that hash."""
    query = """
        select entity from members join mentions on member = members.id
        where text = (select id from texts where hash = ?) and start = ? and end = ?
    """
    return database.one(query, text, *span)
