"""How well a taught model labels its own examples, each with that example left out."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from trainables.inference.examples import Example

SUSPECT_ODDS = 20.0


class HeldOutAnswer(NamedTuple):
    """What the other examples make of one. Scores are probabilities."""

    example: Example
    predicted: str
    score: float
    own_score: float

    @property
    def right(self) -> bool:
        return self.predicted == self.example.relation


class Loss(NamedTuple):
    """A relation that gets fewer of the same `examples` right than it did, and the one that took most of them."""

    relation: str
    examples: int
    right_before: int
    right_now: int
    lost_to: str


@dataclass(frozen=True)
class Report:
    """Figures are percentages, and None if no relation has a second example to test with."""

    verdicts: Sequence[HeldOutAnswer]
    untested: Sequence[str]  # relations with one example
    rejected: int | None  # tested examples of a relation that `allow_none` takes for none; None with no threshold

    @property
    def accuracy(self) -> float | None:
        return 100 * fmean(verdict.right for verdict in self.verdicts) if self.verdicts else None

    @property
    def interval(self) -> tuple[float, float] | None:
        """Wilson's 95% interval, which stays sound for few examples and near 100%."""
        if self.accuracy is None:
            return None
        share, size, z = self.accuracy / 100, len(self.verdicts), 1.96
        middle, half = share * size + z**2 / 2, z * math.sqrt(share * (1 - share) * size + z**2 / 4)
        return max(0.0, 100 * (middle - half) / (size + z**2)), min(100.0, 100 * (middle + half) / (size + z**2))

    @cached_property
    def by_relation(self) -> dict[str, dict[str, float]]:
        """Each tested relation's `examples`, how many were `right`, and its `f1`."""
        asked = Counter(verdict.example.relation for verdict in self.verdicts)
        answered = Counter(verdict.predicted for verdict in self.verdicts)
        right = Counter(verdict.predicted for verdict in self.verdicts if verdict.right)
        return {
            relation: {
                "examples": size,
                "right": right[relation],
                "f1": 200 * right[relation] / (size + answered[relation]),
            }
            for relation, size in asked.items()
        }

    @property
    def macro_f1(self) -> float | None:
        return fmean(figures["f1"] for figures in self.by_relation.values()) if self.verdicts else None

    @property
    def confused(self) -> list[tuple[str, str, int]]:
        """Pairs of relations with how often either was taken for the other, most often first."""
        pairs = Counter(tuple(sorted((v.example.relation, v.predicted))) for v in self.verdicts if not v.right)
        return [(first, second, times) for (first, second), times in pairs.most_common()]

    @property
    def suspects(self) -> list[HeldOutAnswer]:
        """Examples that look mislabelled: another relation is likely, and far likelier. The clearest come first."""
        found = (verdict for verdict in self.verdicts if verdict.score > max(0.5, SUSPECT_ODDS * verdict.own_score))
        return sorted(found, key=lambda verdict: verdict.own_score)

    def worse_than(self, earlier: "Report") -> list[Loss]:
        """Compares the examples that both reports tested. The greatest loss comes first."""
        was_right = {verdict.example[:2]: verdict.right for verdict in earlier.verdicts}
        shared: dict[str, list[tuple[bool, HeldOutAnswer]]] = {}
        for verdict in self.verdicts:
            if verdict.example[:2] in was_right:
                shared.setdefault(verdict.example.relation, []).append((was_right[verdict.example[:2]], verdict))
        losses = []
        for relation, pairs in shared.items():
            before, now = sum(was for was, _ in pairs), sum(verdict.right for _, verdict in pairs)
            if now < before:
                takers = Counter(verdict.predicted for was, verdict in pairs if was and not verdict.right)
                losses.append(Loss(relation, len(pairs), before, now, takers.most_common(1)[0][0]))
        return sorted(losses, key=lambda loss: (loss.right_now - loss.right_before) / loss.examples)
