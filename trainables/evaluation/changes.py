"""How much better or worse one model is than another on each relation, with a paired 95% interval."""

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from trainables.evaluation.f1 import RelationScores
from trainables.evaluation.metrics import Score, Z
from trainables.evaluation.paired import paired_gain, parts_of_accuracy


class RelationChange(NamedTuple):
    """One relation's figure in percent, before and now, on the same examples, and the interval of their difference."""

    relation: str
    examples: int
    before: float
    now: float
    low: float
    high: float

    @property
    def gain(self) -> float:
        return self.now - self.before


def judgement(low: float, high: float) -> str:
    return "worse" if high < 0 else "better" if low > 0 else "within noise"


def untested(relations: Iterable[str], scores: RelationScores) -> list[str]:
    """Return those of a model's relations that are true of no pair that was scored."""
    return sorted(set(relations) - {name for name, counts in scores.by_relation.items() if counts.true})


def f1_changes(old: RelationScores, new: RelationScores, recall_only: bool = False) -> list[RelationChange]:
    """Return the change in F1, or else in recall, of each relation that is true of some pair."""
    before, now = (_counts_by_sentence(scores, recall_only) for scores in (old, new))
    changes = []
    for relation in (relation for relation, counts in new.by_relation.items() if counts.true):
        sides = before.get(relation, {}), now[relation]
        sentences = list(sides[0] | sides[1])
        theirs, ours = (np.array([side.get(sentence, (0, 0)) for sentence in sentences], float) for side in sides)
        changes.append(_change(relation, new.by_relation[relation].true, theirs, ours))
    return changes


def episodic_changes(
    names: Sequence[str], sizes: Sequence[int], before: np.ndarray, now: np.ndarray
) -> list[RelationChange]:
    """Return the change in each relation's accuracy, averaged over the settings as the gate's gain is.

    Each array is (settings, sentences, 2): how often a sentence was answered rightly, and how often it was asked.
    The sentences are grouped by relation, and `sizes` has the number in each group.
    """
    changes, ends = [], np.cumsum(sizes)[:-1]
    for name, theirs, ours in zip(names, np.split(before, ends, axis=1), np.split(now, ends, axis=1), strict=True):
        if (asked := ours[..., 1].any(axis=0)).any():
            weights = 1 / np.maximum(ours[..., 1].sum(axis=1), 1)  # so that each setting counts equally
            weighted = (np.tensordot(weights, counts[:, asked], axes=1) for counts in (theirs, ours))
            changes.append(_change(name, int(asked.sum()), *weighted))
    return changes


def _counts_by_sentence(scores: RelationScores, recall_only: bool) -> dict[str, dict[Hashable, tuple[int, int]]]:
    """Return each sentence's part of the numerator and of the denominator of each relation's figure.

    A right triple is listed twice, as true and as answered, so that F1 is the share of the listed that are right.
    """
    found: dict[str, dict[Hashable, tuple[int, int]]] = {}
    for pair, answer in zip(scores.pairs, scores.answers, strict=True):
        for relation in [*pair.true, answer] if answer and not recall_only else pair.true:
            right, listed = found.setdefault(relation, {}).get(pair.sentence, (0, 0))
            found[relation][pair.sentence] = right + (relation == answer and answer in pair.true), listed + 1
    return found


def _change(relation: str, examples: int, before: np.ndarray, now: np.ndarray) -> RelationChange:
    """Each array is (sentences, 2), and a model's figure is the sum of its first column over the sum of its second.

    The interval is the delta method's, with sentences as the sampled units. It counts two made-up sentences, each of
    which only one model answers rightly, so that a few sentences that agree do not give an interval of no width.
    """
    size = max(before[:, 1].mean(), now[:, 1].mean())
    right, wrong = (size, size), (0, size)
    theirs, ours = np.vstack([before, right, wrong]), np.vstack([now, wrong, right])
    centre, half = _percent(ours) - _percent(theirs), Z * math.hypot(*(_influence(ours) - _influence(theirs)))
    gain = _percent(now) - _percent(before)
    low, high = max(-100.0, min(gain, centre - half)), min(100.0, max(gain, centre + half))
    return RelationChange(relation, examples, _percent(before), _percent(now), low, high)


def _percent(counts: np.ndarray) -> float:
    right, total = counts.sum(axis=0).tolist()
    return 100 * right / total if total else 0.0


def _influence(counts: np.ndarray) -> np.ndarray:
    """(sentences,) the points by which each sentence moves the figure."""
    return (100 * counts[:, 0] - _percent(counts) * counts[:, 1]) / counts[:, 1].sum()


def gain_on_episodes(ours: list[Score], theirs: list[Score]) -> tuple[float, float, float]:
    """Give the gain and its 95% interval over relations, whose draw moves a result far more than that of episodes."""
    return paired_gain(parts_of_accuracy(ours), parts_of_accuracy(theirs))
