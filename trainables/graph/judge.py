"""Turns what a person says into decisions, and refuses what does not fit the graph."""

import getpass
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from trainables.data.sentences import trimmed
from trainables.data.tokens import clean_name
from trainables.graph import places, queries
from trainables.graph.decisions import Action, Claim, Decision, Effects, End, Passage, Place
from trainables.graph.keys import family_of, identity
from trainables.graph.store import Store
from trainables.support.errors import InputError, quote, some, unknown

_SOURCES = 5  # that a decision keeps of an entity
MAX_NAME = 500  # characters


def this_user() -> str:
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return "unknown"


class Judge:
    """It sees the graph as it was when the transaction began. A decision that would change nothing gives None."""

    def __init__(self, store: Store, author: str | None) -> None:
        self.store, self.database, self.author = store, store.database, author or this_user()

    @cached_property
    def effects(self) -> Effects:
        return self.store.effects()

    @cached_property
    def _relations(self) -> dict[str, str]:
        return {_spelling(name): name for name in queries.known_relations(self.database)}

    def end(self, text: str, type: str | None = None, may_be_new: bool = False) -> End:
        """`text` is an id or a name."""
        found = queries.find(self.database, text := checked_name(text))
        found = [row for row in found if type and row["type"] == type] or found
        if len(found) > 1:
            choices = some(f"{row['id']} ({quote(row['name'])}, {row['type']})" for row in found)
            raise InputError(f"{quote(text)} may be {choices}. Name one by its id.")
        if found:
            row = found[0]
            return End(row["id"], row["name"], row["type"], queries.sources_of(self.database, row["id"], _SOURCES))
        if not may_be_new:
            raise queries.no_entity(self.database, text)
        return End(identity(text, family_of(type), "").base, text, type)

    def relation(self, name: str) -> str:
        if _spelling(name) not in self._relations:
            raise unknown("relation", name, self._relations.values())
        return name if name in self._relations.values() else self._relations[_spelling(name)]

    def claim(self, fact: str) -> Claim:
        if not (row := queries.fact(self.database, fact)):
            raise InputError(f"The graph has no fact {quote(fact)}.")
        return Claim(self.end(row["head_id"]), row["relation"], self.end(row["tail_id"]))

    def key(self, claim: Claim) -> str:
        return self.effects.key(claim)

    def placed(self, claim: Claim, instead_of: Claim | None = None) -> Claim:
        """Give it the place of the claim that it corrects, if that has the same ends, or else of its best triple."""
        if claim.place:
            return claim
        if instead_of and (old := instead_of.place):
            spans = {instead_of.head.id: old.head, instead_of.tail.id: old.tail}
            if spans.keys() == {claim.head.id, claim.tail.id}:
                return claim._replace(place=Place(old.text, spans[claim.head.id], spans[claim.tail.id]))
        return claim._replace(place=places.best_place(self.database, self.key(claim), claim.head.id))

    def marked(self, place: Place, relation: str) -> Claim:
        """Make the claim of words that a person has marked."""
        if (text := self.database.one("select text from texts where hash = ?", place.text)) is None:
            raise InputError("That document has been changed or removed.")
        if not all(0 <= start < end <= len(text) for start, end in (place.head, place.tail)):
            raise InputError("The head and the tail must be words of the text.")
        place = Place(place.text, trimmed(text, place.head), trimmed(text, place.tail))
        rows = [row for row in self.store.table if row["relation"] == self.relation(relation)]
        ends = []
        for role, span in (("head", place.head), ("tail", place.tail)):
            types, known = {row[f"{role}_type"] for row in rows}, places.entity_at(self.database, place.text, span)
            ends.append(self._marked_end(known or text[slice(*span)], types.pop() if len(types) == 1 else None))
        return Claim(ends[0], self.relation(relation), ends[1], place)

    def _marked_end(self, name: str, type: str | None) -> End:
        """Of several entities with the marked name, it is the one that has the most facts."""
        found = queries.find(self.database, checked_name(name))
        return self.end(found[0]["id"] if found else name, type, may_be_new=True)

    def complete(self, passage: Passage, claims: Sequence[Claim]) -> int:
        relations, placed = queries.known_relations(self.database), [*map(self.placed, claims)]
        return self.store.record(Decision("complete", placed, passage=passage, relations=relations), self.author)

    def on_facts(self, action: Action, *claims: Claim) -> int | None:
        first = self.placed(claims[0])
        decision = Decision(action, [first, *(self.placed(claim, first) for claim in claims[1:])])
        if any(claim.head.id == claim.tail.id for claim, status in decision.statuses() if status == "accepted"):
            raise InputError("A fact joins two entities, and its head and its tail are the same.")
        now = ((self.effects.verdicts.get(self.key(claim)), status) for claim, status in decision.statuses())
        if all(verdict and verdict.status == status for verdict, status in now):
            return None
        return self.store.record(decision, self.author)

    def on_pair(self, action: Action, one: End, other: End) -> int | None:
        if one.id == other.id and action == "separate":
            raise InputError(f"{quote(one.name)} is one entity. To divide it, split off a name or a document.")
        if one.id == other.id or (action == "separate" and {one.id, other.id} in self.effects.apart):
            return None
        return self.store.record(Decision(action, entities=[one, other]), self.author)

    def relabel(self, action: Action, end: End, name: str) -> int | None:
        if (name := checked_name(name)) == (end.name if action == "rename" else end.type):
            return None
        return self.store.record(Decision(action, entities=[end], name=name), self.author)

    def split(self, end: End, name: str | None, source: str | None) -> int | None:
        taken, members = self.effects.split_off(end.id, name, source), self.effects.members(end.id)
        if not taken and (end.id, name, source) in self.effects.splits:
            return None
        if not 0 < len(taken) < len(members):
            names: Sequence[str] = self.database.column("select distinct name from members where entity = ?", end.id)
            parts = f"names ({some(map(quote, names))}) or documents ({some(map(quote, end.sources))})"
            raise InputError(f"A split must take some of the {parts} of {quote(end.name)}, and leave others.")
        return self.store.record(Decision("split", entities=[end], name=name, source=source), self.author)


def checked_name(text: str) -> str:
    if not 0 < len(name := clean_name(text).strip()) <= MAX_NAME:
        raise InputError(f"A name must have from 1 to {MAX_NAME} characters, and {quote(text)} does not.")
    return name.encode(errors="replace").decode()


def _spelling(relation: str) -> str:
    return "".join(filter(str.isalnum, relation.casefold())) or relation
