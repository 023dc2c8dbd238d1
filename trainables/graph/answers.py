"""Records what a person says on the page, unless someone has meanwhile decided on the same thing."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal

from trainables.graph import queries
from trainables.graph.audit import Audit
from trainables.graph.decisions import Claim, Decision, Effects, Passage, Place
from trainables.graph.judge import Judge
from trainables.graph.store import Store
from trainables.support.errors import InputError

OnFact = Literal["accept", "reject", "turn", "relabel"]
OnEntity = Literal["merge", "separate", "split", "rename", "retype"]


class ConflictError(InputError):
    """The page showed something that has been decided since."""


@dataclass(frozen=True)
class Shown:
    """A fact as the page showed it. With no `place`, that was its best evidence."""

    id: str
    place: Place | None = None


@dataclass(frozen=True)
class Answer:
    action: OnFact | OnEntity | Literal["add", "complete"]
    since: int  # the last decision that had been made when the page got what it showed
    facts: Sequence[Shown] = ()  # the one that is decided, or all that a complete passage states
    relation: str = ""
    place: Place | None = None  # of a fact that is added
    passage: Passage | None = None
    entity: str = ""
    other: str = ""  # an entity, or a new name or type, or the name that is split off
    source: str = ""  # the document that is split off
    is_audit: bool = False


def record(store: Store, answer: Answer, author: str | None) -> int | None:
    with store.writing():
        judge = Judge(store, author)
        effects = judge.effects
        if answer.is_audit:
            Audit(store).begin()
        if number := _decide(judge, answer):
            row = store.database.execute("select action, content from decisions where id = ?", [number]).fetchone()
            _check_conflicts(store, effects, Decision.from_json(*row), answer.since)
    return number


def _decide(judge: Judge, answer: Answer) -> int | None:
    action, claims = answer.action, [judge.claim(one.id)._replace(place=one.place) for one in answer.facts]
    if action == "complete" and answer.passage:
        return judge.complete(answer.passage, claims)
    if action == "add" and answer.place:
        return judge.on_facts("add", judge.marked(answer.place, answer.relation))
    if action in ("accept", "reject") and claims:
        return judge.on_facts("accept" if action == "accept" else "reject", claims[0])
    if action in ("turn", "relabel") and claims:
        head, relation, tail, _ = old = claims[0]
        new = Claim(tail, relation, head) if action == "turn" else Claim(head, judge.relation(answer.relation), tail)
        if judge.key(new) == judge.key(old):
            raise InputError("That leaves the fact as it is.")
        return judge.on_facts("correct", old, new)
    if action in ("merge", "separate"):
        return judge.on_pair(
            "merge" if action == "merge" else "separate", *map(judge.end, (answer.entity, answer.other))
        )
    if action in ("rename", "retype"):
        return judge.relabel("rename" if action == "rename" else "retype", judge.end(answer.entity), answer.other)
    if action == "split":
        return judge.split(judge.end(answer.entity), answer.other or None, answer.source or None)
    raise InputError(f"The request does not say what to {action}.")


def _check_conflicts(store: Store, effects: Effects, decision: Decision, since: int) -> None:
    """Two decisions conflict if they say opposite things of a fact, or both change one entity."""

    def entities(one: Decision) -> set[Hashable]:
        return {effects.entity(end) for end in one.entities}

    said = {effects.key(claim): status for claim, status in decision.statuses()}
    for number, earlier in effects.decisions.items():
        contradicts = (said.get(effects.key(claim), status) != status for claim, status in earlier.statuses())
        if number > since and (any(contradicts) or entities(earlier) & entities(decision)):
            author = store.database.one("select author from decisions where id = ?", number)
            raise ConflictError(
                f"Nothing was saved, since {author} has just decided otherwise in another tab or program "
                f"({earlier.action}: {queries.about(earlier)}). Look again, and repeat yours if it still holds."
            )
