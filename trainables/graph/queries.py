"""Reads a graph as rows. Those that return an iterator hold one row at a time."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from rapidfuzz.fuzz import ratio

from trainables.data.names import Match, match, parse_name
from trainables.graph.database import Database
from trainables.graph.decisions import Decision, Effects
from trainables.graph.keys import family_of, name_key
from trainables.graph.refresh import NOT_REJECTED
from trainables.support.errors import InputError, quote, some

Row = dict[str, Any]
_MAX_BLOCK = 200  # entities that share a word; a commoner word suggests nothing
_SIMILAR = 88  # percent, of two names that may be one with a slip
_ENTITIES = "select id, name, type, documents, facts from entities"
_JOINED = """
    select 1 from facts where head = ?1 and +tail = ?2 union all select 1 from facts where tail = ?1 and +head = ?2
"""
IN_A_FACT = """not is_value and facts and (
    exists (select 1 from facts where head = entities.id and {test})
    or exists (select 1 from facts where tail = entities.id and {test})
)"""
_FACTS = """
    select facts.id, head.name as head, relation, tail.name as tail, score, witnesses, status,
        head.type as head_type, tail.type as tail_type, head.id as head_id, tail.id as tail_id,
        head.is_value as head_is_value, tail.is_value as tail_is_value
    from facts cross join entities head on head.id = facts.head cross join entities tail on tail.id = facts.tail
"""


def wanted(threshold: float | None, accepted: bool) -> str:
    """Give the SQL test of the facts to show. An accepted one passes any threshold."""
    undecided = "false" if accepted else f"status is null and score >= {float(threshold or 0)}"
    return f"(status = 'accepted' or {undecided})"


def counts(database: Database) -> dict[str, int]:
    """Entities count if they are in a fact and are no values."""
    rejected = database.one(
        "select count(*) from facts indexed by facts_decided where status is not null and status = 'rejected'"
    )
    return {
        "entities": database.one("select count(*) from entities where is_value = 0 and facts > 0"),
        "facts": database.one("select count(*) from facts") - rejected,
    }


def relation_counts(database: Database) -> dict[str, int]:
    return dict(
        database.execute(f"select relation, count(*) from facts where {NOT_REJECTED} group by 1 order by 2 desc, 1")
    )


def largest(database: Database, size: int) -> list[Row]:
    query = f"{_ENTITIES} where is_value = 0 and facts > 0 order by facts desc, id desc limit ?"
    return [*map(dict, database.execute(query, [size]))]


def facts(database: Database, test: str) -> Iterator[Row]:
    return map(dict, database.execute(f"{_FACTS} where {test} order by facts.id"))


def fact(database: Database, id: str) -> Row | None:
    return next(map(dict, database.execute(f"{_FACTS} where facts.id = ?", [id])), None)


def facts_of(database: Database, entity: str, size: int) -> list[Row]:
    """Give the accepted ones first, and then the best attested."""
    own = " union all ".join(f"select * from facts where {end} = ?1 and {NOT_REJECTED}" for end in ("head", "tail"))
    ids = database.column(
        f"select id from ({own}) order by status desc, witnesses desc, score desc, id limit ?2", entity, size
    )
    return [row for id in ids if (row := fact(database, id))]


def entities(database: Database, test: str) -> Iterator[Row]:
    """Yield those that are in a fact that passes the test, and are no values."""
    query = f"{_ENTITIES} not indexed where {IN_A_FACT.format(test=test)} order by id"
    return (with_names(database, dict(row)) for row in database.execute(query))


def entity(database: Database, id: str) -> Row | None:
    return next(map(dict, database.execute(f"{_ENTITIES} where id = ?", [id])), None)


def with_names(database: Database, row: Row) -> Row:
    query = (
        "select distinct words from members join mentions on member = members.id where entity = ? and key is not null"
    )
    return row | {"other_names": sorted(set(database.column(query, row["id"])) - {row["name"]})}


def find(database: Database, text: str) -> list[Row]:
    """Give the entity of that id, even a former one, or those of that name. A best name comes before any other."""
    if row := entity(database, text):
        return [row]
    key = name_key(text)
    ids = database.column(
        """select entity from members where own = ?1 or matched = ?1 or base = ?1
        union select entity from members where id in (select member from mentions where key = ?2)
        union select id from known_names where key = ?2""",
        *(text, key),
    )
    decided = database.execute("select id, name from entities indexed by entities_decided where decided")
    rows = [
        row for id in {*ids, *(id for id, name in decided if name_key(name) == key)} if (row := entity(database, id))
    ]
    rows = [row for row in rows if name_key(row["name"]) == key] or rows
    return sorted([row for row in rows if row["facts"]] or rows, key=lambda row: (-row["facts"], row["id"]))


def no_entity(database: Database, name: str) -> InputError:
    """The message names a few entities that share a word with it."""
    query = """
        select distinct entities.name from blocks join members on members.id = member
        join entities on entities.id = entity where block = ? and facts limit 5
    """
    alike = dict.fromkeys(one for word in name.split() for one in database.column(query, name_key(word)))
    return InputError(
        f"The graph has no entity {quote(name)}." + f" It has {some(map(quote, alike), 5)}." * bool(alike)
    )


def sources_of(database: Database, entity: str, size: int) -> list[str]:
    query = "select distinct source from members join documents using (text) where entity = ? order by source limit ?"
    return database.column(query, entity, size)


def suggestions(database: Database, row: Row, apart: set[frozenset[str]]) -> list[Row]:
    """Give the entities that may be this one. Two that a fact joins are two."""
    own = "select distinct block from members join blocks on member = members.id where entity = ?"
    sharing = "select distinct entity from blocks join members on members.id = member where block = ? limit ?"
    groups = (database.column(sharing, block, _MAX_BLOCK + 1) for block in database.column(own, row["id"]))
    ids = {id for group in groups if len(group) <= _MAX_BLOCK for id in group if id != row["id"]}
    found = []
    for other in filter(None, (entity(database, id) for id in sorted(ids) if {id, row["id"]} not in apart)):
        if other["facts"] and (reason := _likeness(row, other)) and not database.one(_JOINED, other["id"], row["id"]):
            found.append(other | {"reason": reason})
    return found


def _likeness(one: Row, other: Row) -> str | None:
    names = [parse_name(row["name"]) for row in (one, other)]
    if (kind := match(*names)) >= Match.VARIANT:
        return "the same name"
    if family_of(one["type"]) != family_of(other["type"]):
        return None
    if kind >= Match.FIRST:
        return "its initials" if kind == Match.INITIALS else "a shorter name"
    has_ends = min(len(name.core) for name in names) > 1 and kind == Match.PART and family_of(one["type"]) == "person"
    is_similar = ratio(name_key(one["name"]), name_key(other["name"])) >= _SIMILAR
    return "a similar name" if has_ends or is_similar else None


def all_suggestions(database: Database, effects: Effects) -> Iterator[Row]:
    """Yield each pair once, with the entity that has more facts as the `other`."""
    for row in map(
        dict, database.execute("select * from entities where not is_value and facts order by facts desc, id")
    ):
        for other in suggestions(database, row, effects.apart):
            if (other["facts"], other["id"]) < (row["facts"], row["id"]):
                yield {key: other[key] for key in ("id", "name", "type", "facts", "reason")} | {
                    "other": row["id"],
                    **{f"other_{key}": row[key] for key in ("name", "type", "facts")},
                }


def decisions(database: Database, after: int = 0) -> Iterator[Row]:
    rows = database.execute("select * from decisions where id > ? order by id", [after])
    for number, time, author, action, content, undone, by in rows:
        said = about(Decision.from_json(action, content))
        yield {
            "number": number,
            "time": time,
            "author": author,
            "action": action,
            "about": said,
            "undone": undone,
            "undone_by": by,
        }


def about(decision: Decision) -> str:
    parts: Sequence[str | None] = [
        *(f"{head.name} {relation} {tail.name}" for head, relation, tail, _ in decision.facts),
        *(end.name for end in decision.entities),
        *(decision.name, decision.source),
    ]
    return ("; " if decision.passage else " → ").join(filter(None, parts))


def known_relations(database: Database) -> list[str]:
    listed = json.loads(database.one("select value from settings where name = 'relations'") or "[]")
    return sorted({*listed, *database.column("select distinct relation from facts")})
