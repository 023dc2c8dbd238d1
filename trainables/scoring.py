"""Scores a classifier on labelled pairs."""

from dataclasses import replace

from trainables.classifier import Classifier
from trainables.evaluation.labelled_pairs import LabelledPairs
from trainables.evaluation.pair_scores import PairScores


def score_model(model: Classifier, test: LabelledPairs, threshold: float | None = None) -> PairScores:
    """It may answer none if it has negative examples, if some pairs have no relation, or if `threshold` is given."""
    none_label = model.examples.none_label
    forced = threshold is None and not (model.predictor.knows_none and (none_label or test.unrelated))
    if threshold is None and not forced:
        threshold = model.threshold
    # At a threshold of 0 every pair gets its likeliest relation, from which any other threshold's answer follows.
    answers = model.predict(test.pairs, allow_none=not forced, threshold=None if threshold is None else 0.0)
    likeliest = ((None if answer.relation == none_label else answer.relation, answer.score) for answer in answers)
    return replace(PairScores.of(test, likeliest, threshold), forced=forced)
