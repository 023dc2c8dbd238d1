"""Precision, recall and F1 of answers about pairs, most of which may have no relation. Every figure is a percentage."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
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


@dataclass(frozen=True)
class F1:
    """Micro F1 with the ends of its 95% interval, and the precision and recall behind it."""

    f1: float
    low: float
    high: float
    precision: float
    recall: float
    measured_on: str = ""

    def __str__(self) -> str:
        interval = f"95% interval {self.low:.1f} to {self.high:.1f}"
        return f"{self.f1:.1f} ({interval}), precision {self.precision:.1f}, recall {self.recall:.1f}"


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
        """A bootstrap over sentences. Scores of the same pairs get the same draws, so they can be paired."""
        counts = self.by_sentence.astype(float)
        return np.array([Counts(*times @ counts).f1 for times in _resamples(len(counts))])

    @cached_property
    def f1_interval(self) -> tuple[float, float]:
        """The 95% interval of micro F1."""
        low, high = np.percentile(self.resampled_f1(), [2.5, 97.5]).tolist()
        return low, high

    def summary(self, measured_on: str = "") -> F1:
        return F1(self.micro.f1, *self.f1_interval, self.micro.precision, self.micro.recall, measured_on)

    @cached_property
    def summaries(self) -> dict[str, F1]:
        """Of each relation in `by_relation`, with intervals from the same bootstrap."""
        sentences: dict[Hashable, int] = {}
        numbers, triples = {relation: number for number, relation in enumerate(self.by_relation)}, []
        for pair, answer in zip(self.pairs, self.answers, strict=True):
            sentence = sentences.setdefault(pair.sentence, len(sentences))
            # A right triple is listed twice, as true and as answered, so a relation's F1 is its share of right ones.
            listed = [*pair.true, answer] if answer else pair.true
            triples += [(sentence, numbers[name], name == answer and name in pair.true) for name in listed]
        rows, relations, right = np.array(triples, dtype=np.int64).reshape(-1, 3).T
        draws = []
        for times in _resamples(len(sentences)):
            found, total = (np.bincount(relations, times[rows] * weights, len(numbers)) for weights in (right, 1))
            draws.append(np.where(total > 0, 100 * found / np.maximum(total, 1), np.nan))  # NaN: it was not drawn
        ends = np.nanpercentile(draws, [2.5, 97.5], axis=0).T.tolist() if numbers else []
        return {
            relation: F1(counts.f1, low, high, counts.precision, counts.recall)
            for (relation, counts), (low, high) in zip(self.by_relation.items(), ends, strict=True)
        }

    def gain_over(self, other: "RelationScores") -> tuple[float, float, float]:
        """This F1 less that of other answers about the same pairs, and the ends of its paired 95% interval."""
        low, high = np.percentile(self.resampled_f1() - other.resampled_f1(), [2.5, 97.5]).tolist()
        return self.micro.f1 - other.micro.f1, low, high

    def at(self, thresholds: Sequence[float]) -> list[Counts]:
        """The micro counts that each other threshold would give."""
        scores = np.array([-1.0 if pair.relation is None else pair.score for pair in self.pairs])
        right, true = np.array([pair.relation in pair.true for pair in self.pairs]), self.micro.true
        return [Counts(int(right[scores >= t].sum()), int((scores >= t).sum()), true) for t in thresholds]


def _resamples(sentences: int) -> Iterator[np.ndarray]:
    """How often each sentence is drawn, in each resample."""
    random = np.random.default_rng(0)
    for _ in range(_RESAMPLES):
        yield np.bincount(random.integers(sentences, size=sentences), minlength=sentences)
