"""What people said of facts and entities, and what that comes to in the graph as it now is."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from trainables.data.corpus import Span
from trainables.graph.database import Database
from trainables.graph.keys import digest, fact_id, name_key

Action = Literal["accept", "reject", "correct", "add", "complete", "merge", "separate", "split", "rename", "retype"]
Status = Literal["accepted", "rejected"]


class End(NamedTuple):
    """An entity as a person saw it. If its id goes, it is found again by its name in one of its `sources`."""

    id: str
    name: str
    type: str | None = None
    sources: Sequence[str] = ()


class Place(NamedTuple):
    """The words on which a fact was decided, in the text of that hash."""

    text: str
    head: Span
    tail: Span

    @classmethod
    def from_json(cls, saved: Sequence[Any]) -> "Place":
        return cls(saved[0], (*saved[1],), (*saved[2],))


class Passage(NamedTuple):
    """Whole sentences of the text of that hash."""

    text: str
    start: int
    end: int

    def holds(self, place: Place) -> bool:
        ends = place.head, place.tail
        return place.text == self.text and all(self.start <= start and end <= self.end for start, end in ends)


class Claim(NamedTuple):
    head: End
    relation: str
    tail: End
    place: Place | None = None


class Decision(NamedTuple):
    action: Action
    facts: Sequence[Claim] = ()  # a correction has the wrong one, and then the right one
    entities: Sequence[End] = ()  # a merge has the one that goes, and then the one that stays
    name: str | None = None  # the new name or type, or the name that a split takes away
    source: str | None = None  # the document whose mentions a split takes away
    passage: Passage | None = None  # one that is complete: it states the `facts` and no others
    relations: Sequence[str] = ()  # those that the passage is complete for

    def to_json(self) -> str:
        facts = [one._asdict() | {"head": one.head._asdict(), "tail": one.tail._asdict()} for one in self.facts]
        content = self._asdict() | {"facts": facts, "entities": [end._asdict() for end in self.entities]}
        return json.dumps({key: value for key, value in content.items() if value and key != "action"})

    @classmethod
    def from_json(cls, action: Action, text: str) -> "Decision":
        saved: Mapping[str, Any] = json.loads(text)
        facts = [
            Claim(End(**one["head"]), one["relation"], End(**one["tail"]), place and Place.from_json(place))
            for one in saved.get("facts", ())
            for place in [one.get("place")]
        ]
        entities, passage = [End(**end) for end in saved.get("entities", ())], saved.get("passage")
        named = saved.get("name"), saved.get("source")
        return cls(action, facts, entities, *named, passage and Passage(*passage), saved.get("relations", ()))

    def statuses(self) -> Iterator[tuple[Claim, Status]]:
        for place, claim in enumerate(self.facts):
            yield claim, "rejected" if self.action == "reject" or (self.action, place) == ("correct", 0) else "accepted"


class Verdict(NamedTuple):
    head: str
    relation: str
    tail: str
    status: Status
    decision: int


@dataclass
class Effects:
    """The decisions that have not been undone, applied in their order. A later one outranks an earlier one."""

    database: Database
    symmetric: frozenset[str]
    decisions: dict[int, Decision] = field(default_factory=dict)  # by number
    moved: dict[int, str] = field(default_factory=dict)  # the members that were split off, and their entities
    merged: dict[str, str] = field(default_factory=dict)  # the entity that each went into
    names: dict[str, str] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)
    apart: set[frozenset[str]] = field(default_factory=set)  # pairs that are not to be suggested
    verdicts: dict[str, Verdict] = field(default_factory=dict)  # by fact
    places: dict[str, Place] = field(default_factory=dict)  # of accepted facts, which need no triple
    kept: dict[str, End] = field(default_factory=dict)  # the ends of accepted facts, which need no mention
    history: defaultdict[str, list[int]] = field(default_factory=lambda: defaultdict(list))  # each fact's decisions
    splits: set[tuple[str, str | None, str | None]] = field(default_factory=set)  # an entity, a name and a source
    _made: set[str] = field(default_factory=set)  # the ids that only `moved` gives
    _found: dict[tuple[str, str], str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        """Which entities are one is settled first, since all else is said of those."""
        rows = self.database.execute("select id, action, content from decisions where undone is null order by id")
        self.decisions = decisions = {number: Decision.from_json(action, content) for number, action, content in rows}
        for end in (end for decision in decisions.values() for end in decision.entities):
            self._keep_unmatched(end)
        for number, decision in decisions.items():
            if decision.action == "merge":
                self._merge(*map(self.entity, decision.entities))
            elif decision.action == "split":
                self._split(digest("e", "split", number), decision)
        for number, decision in decisions.items():
            entities = [*map(self.entity, decision.entities)]
            if decision.action in ("rename", "retype"):
                labels = self.names if decision.action == "rename" else self.types
                labels[entities[0]] = str(decision.name)
            elif decision.action == "separate":
                self.apart.add(frozenset(entities))
            elif decision.action == "split":
                self.apart.add(frozenset((*entities, self.root(digest("e", "split", number)))))
            for claim, status in decision.statuses():
                self._judge(claim, status, number)

    def _judge(self, claim: Claim, status: Status, number: int) -> None:
        if (head := self.entity(claim.head)) != (tail := self.entity(claim.tail)):
            self.verdicts[key := self.key(claim)] = Verdict(head, claim.relation, tail, status, number)
            self.places |= {key: claim.place} if claim.place and status == "accepted" else {}
            self.history[key].append(number)
            self.kept |= {head: claim.head, tail: claim.tail} if status == "accepted" else {}

    def key(self, claim: Claim) -> str:
        """Give the id that its fact now has."""
        head, tail = self.entity(claim.head), self.entity(claim.tail)
        return fact_id(head, claim.relation, tail, claim.relation in self.symmetric)

    @property
    def complete(self) -> set[Passage]:
        """The passages that someone has called complete."""
        return {decision.passage for decision in self.decisions.values() if decision.passage}

    def standing(self) -> Iterator[tuple[int, Claim, Status]]:
        """Yield what each decision says of a fact, unless a later one says the opposite."""
        for number, decision in self.decisions.items():
            for claim, status in decision.statuses():
                if (verdict := self.verdicts.get(self.key(claim))) and verdict.status == status:
                    yield number, claim, status

    def root(self, entity: str) -> str:
        while entity in self.merged:
            entity = self.merged[entity]
        return entity

    def entity(self, end: End) -> str:
        if end.id in self._made:
            return self.root(end.id)
        if (end.id, end.name) not in self._found:
            self._found[end.id, end.name] = self._matched(end)
        return self.root(self._found[end.id, end.name])

    def _matched(self, end: End) -> str:
        database = self.database
        if database.one("select 1 from members where matched = ?1 union all select 1 from known where id = ?1", end.id):
            return end.id
        where = f"text in (select text from documents where source in ({', '.join('?' * len(end.sources))}))"
        named = "id in (select member from mentions where key = ?)"
        searches: list[tuple[str, Sequence[str]]] = [
            (f"(own = ? or base = ?) and {where}", (end.id, end.id, *end.sources)),
            ("own = ?", (end.id,)),
            (f"{named} and {where if end.sources or end.type else 'true'}", (name_key(end.name), *end.sources)),
        ]
        found = (
            database.column(f"select distinct matched from members where {test} limit 2", *values)
            for test, values in searches
        )
        return next((entities[0] for entities in found if len(entities) == 1), end.id)

    def members(self, entity: str) -> list[int]:
        ids = [entity, *(other for other in self.merged if self.root(other) == entity)]
        own = (one for id in ids for one in self.database.column("select id from members where matched = ?", id))
        return [one for one in own if one not in self.moved] + [one for one, id in self.moved.items() if id in ids]

    def _keep_unmatched(self, end: End) -> None:
        """Once a person has said what a short name is, later documents do not join it to another entity."""
        query = """
            select id from members
            where own = ? and short is not null and matched != own and matched not in (select id from known)
        """
        if members := self.database.column(query, end.id):
            self._made.add(end.id)
            self.moved |= dict.fromkeys(members, end.id)

    def _merge(self, gone: str, kept: str) -> None:
        """An id of the user's own list goes only into another."""
        is_listed = [self.database.one("select 1 from known where id = ?", id) for id in (gone, kept)]
        if gone != kept:
            self.merged |= {kept: gone} if is_listed[0] and not is_listed[1] else {gone: kept}

    def _split(self, new: str, decision: Decision) -> None:
        self._made.add(new)
        self.splits.add(split := (self.entity(decision.entities[0]), decision.name, decision.source))
        self.moved |= dict.fromkeys(self.split_off(*split), new)

    def split_off(self, entity: str, name: str | None, source: str | None) -> list[int]:
        """Give the entity's members that have that best name, or that are in that document, or both."""
        text = self.database.one("select text from documents where source = ?", source)
        rows = (
            self.database.execute("select id, name, text from members where id = ?", [one]).fetchone()
            for one in self.members(entity)
        )
        return [
            id for id, own, at in rows if (not name or name_key(own) == name_key(name)) and (not source or at == text)
        ]
