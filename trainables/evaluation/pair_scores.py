"""A model's answers about labelled pairs, as the figures that `score` gives."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from trainables.evaluation.f1 import F1, Counts, RelationScores, ScoredPair
from trainables.evaluation.labelled_pairs import LabelledPairs
from trainables.evaluation.labelled_texts import LabelledTexts

THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


class Scored(ABC):
    """What a classifier's scores and an extractor's have in common."""

    test: LabelledPairs | LabelledTexts
    scores: RelationScores
    threshold: float | None

    @property
    @abstractmethod
    def accuracy(self) -> float: ...

    @abstractmethod
    def details(self) -> dict[str, Any]:
        """Its own part of `as_json`."""

    @property
    def summary(self) -> F1:
        return self.scores.summary(self.test.description)

    @property
    def by_threshold(self) -> dict[float, Counts]:
        """What each of `THRESHOLDS` would give, and what the one that was used gave."""
        thresholds = sorted({*THRESHOLDS, self.scores.threshold})
        return dict(zip(thresholds, self.scores.at(thresholds), strict=True))

    def as_json(self) -> dict[str, Any]:
        """The result of `score --json`."""
        scores, test = self.scores, self.test
        return {
            **figures(self.summary),
            "macro_f1": scores.macro_f1,
            "accuracy": self.accuracy,
            "by_relation": {
                relation: figures(summary) | scores.by_relation[relation]._asdict()
                for relation, summary in scores.summaries.items()
            },
            "threshold": self.threshold,
            "by_threshold": [
                {"threshold": threshold, "precision": counts.precision, "recall": counts.recall, "f1": counts.f1}
                for threshold, counts in self.by_threshold.items()
            ],
            "sentences": len(test.sentences),
            "across_sentences": test.across_sentences,
            **self.details(),
        }


@dataclass(frozen=True, eq=False)
class PairScores(Scored):
    """`threshold` is the least score of a relation that was answered, or None if the likeliest answer won."""

    test: LabelledPairs
    scores: RelationScores
    threshold: float | None
    forced: bool = False  # none was no answer

    @classmethod
    def of(
        cls, test: LabelledPairs, likeliest: Iterable[tuple[str | None, float]], threshold: float | None
    ) -> "PairScores":
        """From each pair's likeliest relation and its score. None, or a none label of the test set, answers none."""
        pairs = [
            ScoredPair(pair.tokens, true, None if relation in test.none_labels else relation, score)
            for pair, true, (relation, score) in zip(test.pairs, test.true, likeliest, strict=True)
        ]
        return cls(test, RelationScores(pairs, threshold or 0.0), threshold)

    @property
    def accuracy(self) -> float:
        return self.scores.accuracy

    def details(self) -> dict[str, Any]:
        return {"forced": self.forced, "pairs": len(self.test.pairs), "unrelated": self.test.unrelated}


def figures(summary: F1) -> dict[str, Any]:
    """Under the keys that every command's JSON gives them."""
    interval = [summary.low, summary.high]
    return {"precision": summary.precision, "recall": summary.recall, "f1": summary.f1, "f1_interval": interval}
