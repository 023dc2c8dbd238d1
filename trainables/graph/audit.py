"""How often the undecided facts are right, from a random sample of them.

An audit belongs to one reading, and covers the facts that were undecided when it began. So no fact that trained a
model is counted for that model. A fact's id is a hash, so the order of the ids is a random order. The audit asks in
that order, and its sample is every fact before the first undecided one. Facts that the queue has decided meanwhile
are therefore in the sample as often as any others, and the rest of them are subtracted from the estimate.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from trainables.evaluation.metrics import Accuracy
from trainables.graph.store import OUT_OF_DATE, Store
from trainables.support.errors import InputError

MIN_SAMPLE = 10  # answers, for a figure
_THRESHOLDS = [step / 20 for step in range(20)]


class Answer(NamedTuple):
    relation: str
    score: float
    is_right: bool
    is_sampled: bool


class Precision(NamedTuple):
    """The share of some undecided facts that is right, in percent, with its 95% interval."""

    precision: float
    low: float
    high: float
    audited: int
    undecided: int


@dataclass(frozen=True)
class Audit:
    store: Store

    @cached_property
    def next_fact(self) -> str | None:
        return self.store.database.one("select id from facts where status is null order by id limit 1")

    def begin(self) -> None:
        """Call this in the transaction of each answer, before it is recorded."""
        store = self.store
        if store.database.one(OUT_OF_DATE, reading := store.setting("reading", "")) is not None:
            raise InputError("An audit needs all documents to have been read by the same model. Wait until they are.")
        query = "update readings set audited_after = ? where id = ? and audited_after is null"
        store.database.execute(query, [store.last_decision, reading])

    @cached_property
    def _answers(self) -> list[Answer]:
        """What was decided since the audit began, of the facts that the model found."""
        database, reading = self.store.database, self.store.setting("reading", "")
        began = database.one("select audited_after from readings where id = ?", reading)
        if began is None or database.one(OUT_OF_DATE, reading) is not None:
            return []
        query = "select id, relation, score, status from facts indexed by facts_decided where status is not null"
        history = self.store.effects().history
        return [
            Answer(relation, score, status == "accepted", self.next_fact is None or id < self.next_fact)
            for id, relation, score, status in database.execute(query)
            if score is not None and history[id][0] > began
        ]

    @property
    def size(self) -> int:
        return sum(answer.is_sampled for answer in self._answers)

    def precision(self, threshold: float | None = None, relation: str | None = None) -> Precision | None:
        """Estimate it for the undecided facts that score so much, if enough like them were audited."""
        least = threshold or 0
        answers = [one for one in self._answers if one.score >= least and relation in (None, one.relation)]
        if sum(answer.is_sampled for answer in answers) < MIN_SAMPLE:
            return None
        query = "select count(*) from facts where status is null and score >= ?1 and coalesce(relation = ?2, true)"
        return _estimate(answers, undecided) if (undecided := self.store.database.one(query, least, relation)) else None

    def by_relation(self, threshold: float | None = None) -> dict[str, Precision]:
        each = ((name, self.precision(threshold, name)) for name in sorted({one.relation for one in self._answers}))
        return {name: found for name, found in each if found}

    def threshold_for(self, wanted: float) -> dict[str, Any] | None:
        """Give the lowest threshold whose whole interval reaches that precision, or else whose estimate does."""
        each = [(least, found) for least in _THRESHOLDS if (found := self.precision(least))]
        for is_sure in (True, False):
            for least, found in each:
                if (found.low if is_sure else found.precision) >= wanted:
                    return {"threshold": least, "is_sure": is_sure, **found._asdict()}
        return None

    def as_json(self) -> dict[str, Any] | None:
        relations = {name: found._asdict() for name, found in self.by_relation().items()}
        return found._asdict() | {"by_relation": relations} if (found := self.precision()) else None


def _estimate(answers: Sequence[Answer], undecided: int) -> Precision:
    """The sample predicts the share among the facts outside it, which has a sampling error of its own."""
    sample, others = ([one.is_right for one in answers if one.is_sampled == wanted] for wanted in (True, False))
    outside = undecided + len(others)
    size = len(sample) * outside / (len(sample) + outside)
    wilson = Accuracy.counted(size * sum(sample) / len(sample), size)
    shares = ((share * outside - 100 * sum(others)) / undecided for share in (wilson.accuracy, wilson.low, wilson.high))
    precision, low, high = (min(100.0, max(0.0, share)) for share in shares)
    return Precision(precision, low, high, len(sample), undecided)
