"""Scores a model as it was taught, on a test set."""

import logging
from dataclasses import replace

from trainables.classifier import Classifier
from trainables.errors import InputError, some
from trainables.evaluation.labelled_pairs import LabelledPairs
from trainables.evaluation.pair_scores import PairScores
from trainables.formats.readers.problems import count

log = logging.getLogger(__name__)


def check_taught(model: Classifier, called: str) -> Classifier:
    """The model, if it has relations of its own to be scored on."""
    if not model.relations:
        raise InputError(
            f"{called} has not been taught any relations, so it has no F1. "
            "Teach it first, or measure it on episodes with `relatune evaluate`."
        )
    return model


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


def warn_of_unfair_test(model: Classifier, test: LabelledPairs, called: str = "the model") -> None:
    """Of relations that the model cannot answer, and of sentences that it has seen."""
    if untaught := sorted(set(test.relations) - set(model.relations)):
        log.warning(
            "%s has %s that %s was not taught, whose pairs count as missed: %s. "
            "If one of them means no relation, name it with --none-label.",
            *(test.name, count(len(untaught), "relation"), called, some(untaught)),
        )
    if seen := {example.pair.tokens for example in model.examples.items}.intersection(test.sentences):
        log.warning(
            "%s shares %s of its %s with the examples of %s, which flatters the score.",
            *(test.name, f"{len(seen):,}", count(len(test.sentences), "sentence"), called),
        )
