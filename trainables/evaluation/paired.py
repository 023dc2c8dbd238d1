"""Compares two models part by part on the same questions, which cancels most of the noise that both share."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from trainables.evaluation.f1 import RelationScores
from trainables.evaluation.metrics import Score, mean_accuracy

# A score is the sum of its parts' numerators over that of their denominators. A part is a relation, or some sentences.
Parts = Sequence[Sequence[float]]
_PARTS, _RESAMPLES = 24, 10_000


def parts_of_f1(scores: RelationScores) -> Parts:
    """Sentences that follow each other share a part, so that a document is in few."""
    groups = np.array_split(scores.by_sentence, _PARTS)
    return [[2 * right, answered + true] for right, answered, true in (group.sum(axis=0).tolist() for group in groups)]


def parts_of_accuracy(scores: list[Score]) -> Parts:
    """Relations are not drawn equally often, so all are shifted a little, until their mean is that of the episodes."""
    each: dict[str, list[float]] = {}
    for relation, accuracy in (item for score in scores for item in score.by_relation.items()):
        each.setdefault(relation, []).append(accuracy / 100)
    means, overall = [fmean(own) for own in each.values()], mean_accuracy(scores)[0] / 100
    return [[mean - fmean(means) + overall, 1] for mean in means]


def percent(parts: Parts) -> float:
    right, total = np.sum(parts, axis=0)
    return float(100 * right / total) if total else 0.0


def paired_gain(ours: Parts, theirs: Parts, confidence: float = 95) -> tuple[float, float, float]:
    """Give the gain in points, and the ends of its interval from a bootstrap over the parts."""
    drawn = np.random.default_rng(0).integers(len(ours), size=(_RESAMPLES, len(ours)))
    sums = [np.array(parts, float)[drawn].sum(axis=1) for parts in (ours, theirs)]
    our, their = (100 * one[:, 0] / one[:, 1].clip(min=1e-9) for one in sums)
    low, high = np.percentile(our - their, [50 - confidence / 2, 50 + confidence / 2]).tolist()
    return percent(ours) - percent(theirs), low, high
