"""Precision, recall and F1 of answers about pairs, most of which may have no relation. Every figure is a percentage."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

import numpy as np

_RESAMPLES = 1000


class ScoredPair(NamedTuple):
    """An ordered pair of entities, with its true relations and the one that a model finds likeliest."""

    sentence: Hashable  # equal for the pairs of one sentence
    true: frozenset[str]  # empty if the pair has no relation
    relation: str | None  # None if no relation is possible
    score: float


class Counts(NamedTuple):
    """Triples: those found rightly, those answered, and those that there are."""

    right: int
    answered: int
    true: int

    @property
    def precision(self) -> float:
        return 100 * self.right / max(1, self.answered)

    @property
    def recall(self) -> float:
        return 100 * self.right / max(1, self.true)

    @property
    def f1(self) -> float:
        return 200 * self.right / max(1, self.answered + self.true)


@dataclass(frozen=True, eq=False)
class RelationScores:
    """A pair is given its likeliest relation if that scores `threshold` or more, and otherwise none."""

    pairs: Sequence[ScoredPair]
    threshold: float = 0.0

    @cached_property
    def answers(self) -> list[str | None]:
        return [pair.relation if pair.score >= self.threshold else None for pair in self.pairs]

    @cached_property
    def by_sentence(self) -> np.ndarray:
        """(sentences, 3) `Counts`, in the order in which the sentences first appear."""
        numbers: dict[Hashable, int] = {}
        rows = [numbers.setdefault(pair.sentence, len(numbers)) for pair in self.pairs]
        each = [(a in p.true, a is not None, len(p.true)) for p, a in zip(self.pairs, self.answers, strict=True)]
        counts = np.zeros((len(numbers), 3), dtype=np.int64)
        np.add.at(counts, np.array(rows, dtype=np.int64), np.reshape(each, (-1, 3)).astype(np.int64))
        return counts

    @property
    def micro(self) -> Counts:
        """Over all relations together."""
        return Counts(*self.by_sentence.sum(axis=0).tolist())

    @cached_property
    def by_relation(self) -> dict[str, Counts]:
        """Of each relation that is true or answered somewhere, sorted by name."""
        right = Counter(a for pair, a in zip(self.pairs, self.answers, strict=True) if a in pair.true)
        answered, true = Counter(filter(None, self.answers)), Counter(r for pair in self.pairs for r in pair.true)
        return {
            relation: Counts(right[relation], answered[relation], true[relation])
            for relation in sorted(true | answered)
        }

    @property
    def macro_f1(self) -> float:
        return fmean([counts.f1 for counts in self.by_relation.values()] or [0])

    @property
    def accuracy(self) -> float:
        """The share of pairs that are answered rightly, those of no relation included."""
        right = sum(a in p.true or not (a or p.true) for p, a in zip(self.pairs, self.answers, strict=True))
        return 100 * right / max(1, len(self.pairs))

    def resampled_f1(self) -> np.ndarray:
        """A bootstrap over sentences. Two models' scores of the same pairs get the same draws, so they can be paired."""
        counts, random = self.by_sentence, np.random.default_rng(0)
        draws = (np.bincount(random.integers(len(counts), size=len(counts))) for _ in range(_RESAMPLES))
        return np.array([Counts(*times @ counts[: len(times)]).f1 for times in draws])

    @cached_property
    def f1_interval(self) -> tuple[float, float]:
        """The 95% interval of micro F1."""
        low, high = np.percentile(self.resampled_f1(), [2.5, 97.5]).tolist()
        return low, high

    def at(self, thresholds: Sequence[float]) -> list[Counts]:
        """The micro counts that each other threshold would give."""
        scores = np.array([-1.0 if pair.relation is None else pair.score for pair in self.pairs])
        right, true = np.array([pair.relation in pair.true for pair in self.pairs]), self.micro.true
        return [Counts(int(right[scores >= t].sum()), int((scores >= t).sum()), true) for t in thresholds]
