"""What the page shows of a graph: lists that can be searched, and facts and passages with their words."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from trainables.graph import places, queries
from trainables.graph.database import Database
from trainables.graph.decisions import Passage
from trainables.graph.keys import name_key
from trainables.graph.passages import StoredText
from trainables.graph.places import OFFSETS
from trainables.graph.queries import Row
from trainables.graph.store import Store
from trainables.support.errors import InputError, quote

PAGE = 50  # rows
_AROUND = 3000  # characters of a document, on either side of the evidence

Sort = Literal["score", "doubt", "relation", "source", "decision", "witnesses"]
Shown = Literal["", "undecided", "accepted", "rejected"]
_ORDERS: dict[Sort, str] = {
    "score": "score desc nulls first",
    "doubt": "score nulls last",
    "relation": "relation, score desc",
    "source": "(select min(source) from triples join documents using (text) where fact = facts.id) nulls last",
    "decision": "decision desc, score desc",
    "witnesses": "witnesses desc, score desc",
}
_STATUSES: dict[Shown, str] = {"": "status is not 'rejected'", "undecided": "status is null"}
_STATUSES |= {"accepted": "status = 'accepted'", "rejected": "status = 'rejected'"}
# Entities whose best name holds :words, or that have another name that starts with them.
_NAMED = """
    select id from entities where instr(lower(name), lower(:words))
    union select entity from mentions join members on id = member where key >= :key and key < :key || char(1114111)
"""


class Filter(NamedTuple):
    words: str = ""
    entity: str = ""
    relation: str = ""
    source: str = ""
    decision: Shown = ""
    least: float = 0.0  # the score of an undecided fact
    sort: Sort = "score"
    offset: int = 0


def _searching(words: str) -> dict[str, str]:
    return {"words": words.strip(), "key": name_key(words) or words}


def search(database: Database, words: str) -> list[Row]:
    """Give the entities that go by these words: an exact name first, and then those with the most facts."""
    if not words.strip():
        return queries.largest(database, PAGE)
    query = f"""
        select id, name, type, documents, facts from entities where id in ({_NAMED})
        order by facts > 0 and lower(name) = lower(:words) desc, facts desc, id limit {PAGE}
    """
    return [*map(dict, database.execute(query, _searching(words)))]


def fact_list(database: Database, wanted: Filter) -> Row:
    in_source = "documents join members using (text) join triples on head = members.id where instr(source, :source)"
    tests = {
        _STATUSES[wanted.decision]: True,
        "(status is not null or score >= :least)": wanted.least,
        "relation = :relation": wanted.relation,
        "(head = :entity or tail = :entity)": wanted.entity,
        "(head in named or tail in named)": wanted.words.strip(),
        f"id in (select fact from {in_source})": wanted.source,
    }
    chosen = f"from facts where {' and '.join(test for test, applies in tests.items() if applies)}"
    values, named = wanted._asdict() | _searching(wanted.words), f"with named as ({_NAMED})"
    (total,) = database.execute(f"{named} select count(*) {chosen}", values).fetchone()
    query = f"{named} select id {chosen} order by {_ORDERS[wanted.sort]}, id limit {PAGE} offset :offset"
    return {"total": total, "facts": [fact(database, id, 1) for (id,) in database.execute(query, values).fetchall()]}


def fact(database: Database, id: str, witnesses: int) -> Row:
    """Each piece of evidence has the `text` from `start` on that holds its sentences."""
    if not (row := queries.fact(database, id)):
        raise InputError("That fact has gone from the graph, since a model or a decision changed it.")
    evidence = places.evidence(database, id, witnesses)
    return row | {"evidence": [one | around(database, one, len(one["sentence"])) for one in evidence]}


def around(database: Database, evidence: Row, margin: int = _AROUND) -> Row:
    edges = [evidence[name] for name in OFFSETS]
    start, end = max(0, min(edges) - margin), max(edges) + margin
    text = _text_of(database, evidence["source"], "texts.text")
    return {"start": start, "text": text[start:end], "is_cut": end < len(text)}


def _text_of(database: Database, source: str, column: str) -> Any:
    found = database.one(f"select {column} from documents join texts on id = documents.text where source = ?", source)
    if found is None:
        raise InputError(f"The graph has no document {quote(source)}.")
    return found


def passage_at(database: Database, source: str, offset: int) -> Passage:
    if not (passages := StoredText.read(database, _text_of(database, source, "hash")).passages()):
        raise InputError(f"{quote(source)} has no words.")
    return next((one for one in passages if offset < one.end), passages[-1])


def passage(store: Store, shown: Passage) -> Row:
    """Give its words, the mentions in it, and each fact that the model found or a person decided there."""
    text, effects = StoredText.read(store.database, shown.text), store.effects()
    stated = {one.fact: one.place for one in sorted(text.triples, key=lambda one: one.score) if shown.holds(one.place)}
    decided = ((effects.key(claim), claim.place) for _, claim, _ in effects.standing())
    stated |= {key: place for key, place in decided if place and shown.holds(place)}
    facts = [
        row | dict(zip(OFFSETS, (*place.head, *place.tail), strict=True))
        for key, place in sorted(stated.items(), key=lambda item: item[1])
        if (row := queries.fact(store.database, key))
    ]
    others = text.passages()
    return {
        "passage": shown,
        "source": text.source,
        "text": text.text[shown.start : shown.end],
        "mentions": [one for one in text.mentions if shown.start <= one.start and one.end <= shown.end],
        "facts": facts,
        "is_complete": shown in effects.complete,
        "earlier": next((one.start for one in reversed(others) if one.start < shown.start), None),
        "later": next((one.start for one in others if one.start > shown.start), None),
    }


def documents(database: Database, words: str, offset: int) -> Row:
    facts = "select count(distinct fact) from members join triples on head = members.id where members.text = own.text"
    chosen = "from documents own where instr(lower(source), lower(?))"
    rows = database.execute(
        f"select source, ({facts}) as facts {chosen} order by 1 limit {PAGE} offset ?", [words, offset]
    )
    return {"total": database.one(f"select count(*) {chosen}", words), "documents": [*map(dict, rows)]}


def parts_of(database: Database, entity: str) -> dict[str, Sequence[str]]:
    """Give the names and the documents by which an entity can be split."""
    names = database.column("select distinct name from members where entity = ? order by 1 limit ?", entity, PAGE)
    return {"names": names, "sources": queries.sources_of(database, entity, PAGE)}


def changes(database: Database) -> dict[str, list[Row]]:
    """Give some of the facts that the last change of model brought and took away."""
    query = f"select * from changes where is_new = ? order by score desc, id limit {PAGE}"
    return {kind: [*map(dict, database.execute(query, [kind == "new"]))] for kind in ("new", "gone")}
