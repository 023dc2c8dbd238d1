"""Brings `entities` and `facts` up to date after a change, working only on the rows that it can have touched."""

import json
from collections import Counter
from dataclasses import dataclass, field

from trainables.graph.database import Database
from trainables.graph.decisions import Effects
from trainables.graph.keys import fact_id, family_of
from trainables.graph.matching import Matcher

NOT_REJECTED = "status is not 'rejected'"
_TRIPLES = """
    select triples.id, fact, head.entity, relation, tail.entity, symmetric from triples
    join members head on head.id = triples.head join members tail on tail.id = triples.tail
"""


@dataclass
class Changes:
    """What a transaction has touched so far."""

    members: set[int] = field(default_factory=set)  # new ones
    bases: set[str] = field(default_factory=set)
    blocks: set[str] = field(default_factory=set)
    entities: set[str] = field(default_factory=set)
    facts: set[str] = field(default_factory=set)


def refresh(database: Database, changes: Changes, symmetric: frozenset[str]) -> None:
    (matcher := Matcher(database)).match(changes.members, changes.bases, changes.blocks)
    effects = Effects(database, symmetric)
    _move_members(database, changes, effects, changes.members | matcher.changed)
    decided = {
        row[0]: tuple(row[1:])
        for row in database.execute(
            "select id, status, decision from facts indexed by facts_decided where status is not null"
        )
    }
    changes.facts |= {
        key for key in decided.keys() | effects.verdicts.keys() if decided.get(key) != effects.verdicts.get(key, ())[3:]
    }
    for fact in changes.facts:
        changes.entities.update(_write_fact(database, fact, effects))
    flagged = database.column("select id from entities indexed by entities_decided where decided")
    for entity in changes.entities.union(flagged, effects.names, effects.types):
        _write_entity(database, entity, effects)


def _move_members(database: Database, changes: Changes, effects: Effects, members: set[int]) -> None:
    """Give each member its entity, and each triple of one that has moved its fact."""
    members = members.union(
        database.column("select id from members indexed by members_decided where entity != matched"),
        effects.moved,
        *(database.column("select id from members where matched = ?", entity) for entity in effects.merged),
    )
    moved = []
    for number in members:
        for matched, old in database.execute("select matched, entity from members where id = ?", [number]).fetchall():
            if (new := effects.root(effects.moved.get(number, matched))) != old:
                database.execute("update members set entity = ? where id = ?", [new, number])
                changes.entities |= {old, new}
                moved.append(number)
    query = f"{_TRIPLES} where triples.head = ?1 union all {_TRIPLES} where triples.tail = ?1"
    for number in moved:
        for triple, old, *fact in database.execute(query, [number]).fetchall():
            if (new := fact_id(*fact)) != old:
                database.execute("update triples set fact = ? where id = ?", [new, triple])
                changes.facts |= {old, new}


def _write_fact(database: Database, fact: str, effects: Effects) -> list[str]:
    """Return the entities that it joined, and those that it now joins."""
    ends = [
        end for row in database.execute("delete from facts where id = ? returning head, tail", [fact]) for end in row
    ]
    score, witnesses = database.execute(
        "select max(score), count(distinct text) from triples where fact = ?", [fact]
    ).fetchone()
    verdict = effects.verdicts.get(fact)
    if witnesses:
        _, _, head, relation, tail, symmetric = database.execute(
            f"{_TRIPLES} where fact = ? limit 1", [fact]
        ).fetchone()
    elif verdict and verdict.status == "accepted":
        (head, relation, tail), symmetric = verdict[:3], verdict.relation in effects.symmetric
    else:
        return ends
    head, tail = sorted((head, tail)) if symmetric else (head, tail)
    if head != tail:
        row = fact, head, relation, tail, score, witnesses, *(verdict[3:] if verdict else (None, None))
        place = json.dumps(effects.places[fact]) if fact in effects.places else None
        database.execute("insert into facts values (?, ?, ?, ?, ?, ?, ?, ?, ?)", (*row, place))
    return [*ends, head, tail]


def _write_entity(database: Database, entity: str, effects: Effects) -> None:
    """Its name is the commonest of its members' full names, and its type the commonest of their types.

    After a merge, the names of the entity that stayed come first.
    """
    names, types = Counter[tuple[int, str]](), Counter[str]()
    rank = "(short is null)" + " + 2 * (matched = entity)" * (entity in effects.merged.values())
    query = f"select name, type, max({rank}), count(*) from members where entity = ? group by name, type, short"
    for name, kind, own_rank, times in database.execute(query, [entity]):
        names[own_rank, name] += times
        types.update({kind: times} if kind else {})
    facts = sum(
        database.one(f"select count(*) from facts where {end} = ? and {NOT_REJECTED}", entity)
        for end in ("head", "tail")
    )
    end = effects.kept.get(entity)
    if not (names or (end and facts)):
        database.execute("delete from entities where id = ?", [entity])
        return
    name = max(names, key=lambda one: (one[0], names[one], len(one[1]), one[1]))[1] if names else end and end.name
    kind = max(types, key=lambda one: (types[one], one)) if types else end and end.type
    known = database.execute("select name, type from known where id = ?", [entity]).fetchone() or (name, None)
    name, kind = effects.names.get(entity, known[0]), effects.types.get(entity, known[1] or kind)
    family = database.one("select family from members where entity = ? and type = ?", entity, kind) or family_of(kind)
    documents = database.one("select count(distinct text) from members where entity = ?", entity)
    is_decided = entity in effects.names or entity in effects.types or not names
    row = entity, name, kind, family == "value", documents, facts, is_decided
    database.execute("insert or replace into entities values (?, ?, ?, ?, ?, ?, ?)", row)
