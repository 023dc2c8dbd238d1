"""The points of a review page's plot of precision against recall."""

from typing import NamedTuple

import numpy as np

from trainables.evaluation.f1 import Counts, RelationScores

POINTS = 100  # on a curve, however many pairs there are
MARKED = (0.1, 0.3, 0.5, 0.7, 0.9)  # thresholds
_APART = 9  # points of precision or recall that keep two labels from touching


class Curve(NamedTuple):
    """`points` run from the highest threshold to the lowest."""

    points: list[Counts]
    chosen: Counts
    threshold: float
    marks: dict[float, Counts]

    @classmethod
    def of(cls, scores: RelationScores) -> "Curve":
        # Thresholds at the scores of right answers are spread evenly over recall, however many negatives there are.
        right = [pair.score for pair in scores.pairs if pair.relation in pair.true]
        spread = np.quantile(right, np.linspace(0, 1, POINTS), method="nearest").tolist() if right else []
        thresholds = sorted({0.0, scores.threshold, *MARKED, *spread}, reverse=True)
        points = {t: counts for t, counts in zip(thresholds, scores.at(thresholds), strict=True) if counts.answered}
        marks: dict[float, Counts] = {}
        for threshold in MARKED:
            if threshold in points and all(_apart(points[threshold], c) for c in (scores.micro, *marks.values())):
                marks[threshold] = points[threshold]
        return cls(list(points.values()), scores.micro, scores.threshold, marks)


def _apart(one: Counts, other: Counts) -> bool:
    return max(abs(one.precision - other.precision), abs(one.recall - other.recall)) >= _APART
