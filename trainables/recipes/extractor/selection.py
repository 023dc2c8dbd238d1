"""Chooses an extractor and its threshold on held-out texts, and scores that choice without flattering it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from trainables.data.documents import Document
from trainables.evaluation.f1 import Counts
from trainables.evaluation.labelled import LabelledTexts
from trainables.evaluation.scores import Scores, relation_scores

_THRESHOLDS = np.linspace(0.05, 0.9, 18).round(2)
_FOR_TRIPLES, _FOR_FACTS, _PENALTY = 0.2, 0.4, 600.0  # the default thresholds; see `_tune_threshold`
_HEAD_START = 300.0  # points of F1, divided by the number of true facts
_PARTS = 3


class Selection(NamedTuple):
    """The number of the best candidate, and the scores to expect. Their `threshold` is that candidate's."""

    best: int
    scores: Scores


def select(
    test: LabelledTexts, candidates: Sequence[Sequence[Document]], halfway: Sequence[Document] = ()
) -> Selection:
    """Each candidate is what one model found in the documents of `test`. The last one wins a tie at an F1 of 0.

    `halfway` has the number after the last. For facts it has a head start, since few documents are soon learnt by
    heart, and cannot show it either. On sentences the fully trained weights are usually far better.

    The choice that is kept is made on all documents. For the scores, each third of the documents is answered by the
    candidate and at the threshold that the other two thirds choose.
    """
    favoured, candidates = len(candidates), [*candidates, *filter(None, [halfway])]
    counts = np.array([[_counts(test, found, part) for found in candidates] for part in range(_PARTS)])
    default = _FOR_FACTS if test.has_facts else _FOR_TRIPLES
    choose = partial(_choose, default=default, favoured=favoured, head_start=_HEAD_START * test.has_facts)
    best, threshold = choose(total := counts.sum(axis=0))
    by_part = [choose(total - part_counts) for part_counts in counts]
    choices = [by_part[number % _PARTS] for number in range(len(test.documents))]
    found = [candidates[candidate][number] for number, (candidate, _) in enumerate(choices)]
    return Selection(best, Scores.of_documents(test, found, threshold, thresholds=[least for _, least in choices]))


def _counts(test: LabelledTexts, found: Sequence[Document], part: int) -> list[Counts]:
    texts = replace(test, documents=test.documents[part::_PARTS])
    return relation_scores(texts, found[part::_PARTS]).at(_THRESHOLDS.tolist())


def _choose(counts: np.ndarray, default: float, favoured: int, head_start: float) -> tuple[int, float]:
    """Return the best candidate and its threshold, from (candidates, thresholds, 3) `Counts`."""
    f1s = np.array([[Counts(*row).f1 for row in candidate] for candidate in counts])
    places = [_tune_threshold(f1, counts[0, 0, 2], default) for f1 in f1s]
    tuned = f1s[range(len(f1s)), places]
    tuned[favoured:] += (tuned[favoured:] > 0) * head_start / max(1, counts[0, 0, 2])
    best = int(tuned.argmax()) if tuned.any() else favoured - 1
    return best, float(_THRESHOLDS[places[best]])


def _tune_threshold(f1: np.ndarray, triples: int, default: float) -> int:
    """Give the place of the best F1. A penalty, which falls as the triples grow, pulls it to the default threshold."""
    smoothed = np.convolve(np.pad(f1, 1, "edge"), np.ones(3) / 3, "valid")
    penalty = _PENALTY * (_THRESHOLDS - default) ** 2 / max(1, triples) ** 0.5
    return int((smoothed - penalty).argmax())
