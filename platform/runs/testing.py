"""Scores a model as it was taught or trained, on a test set."""

import logging
from pathlib import Path
from typing import TypeVar

from trainables.classifier import Classifier
from trainables.errors import InputError, some
from trainables.evaluation.labelled_pairs import LabelledPairs
from trainables.evaluation.labelled_texts import LabelledTexts
from trainables.evaluation.pair_scores import Scored
from trainables.extraction.extractor import Extractor
from trainables.features.backbones import is_exported
from trainables.formats.readers.columns import Columns
from trainables.formats.readers.problems import count
from trainables.offload import offload
from trainables.scoring import score_model

log = logging.getLogger(__name__)

AnyModel = TypeVar("AnyModel", bound=Classifier | Extractor)
TestSet = LabelledPairs | LabelledTexts


def check_taught(model: AnyModel, called: str) -> AnyModel:
    """The model, if it has relations of its own to be scored on."""
    if not model.relations:
        raise InputError(
            f"{called} has not been taught any relations, so it has no F1. "
            "Teach it first, or measure it on episodes with `relatune evaluate`."
        )
    return model


def read_test_set(
    model: Classifier | Extractor, file: Path, columns: Columns, skip_bad_rows: bool, none_label: str | None
) -> TestSet:
    """As what the model can be scored on."""
    if isinstance(model, Extractor):
        return LabelledTexts.read(file, columns, skip_bad_rows, none_label)
    return LabelledPairs.read(file, columns, skip_bad_rows, none_label, model.examples.none_label)


def score_any(
    model: Classifier | Extractor, test: TestSet, threshold: float | None = None, given_entities: bool = False
) -> Scored:
    """A classifier is always given its entities."""
    if is_exported(model.pretrained):  # it is fast, and runs only on a CPU
        return _score("cpu", model, test, threshold, given_entities)
    return offload(_score, model, test, threshold, given_entities)


def _score(
    device: str, model: Classifier | Extractor, test: TestSet, threshold: float | None, given_entities: bool
) -> Scored:
    model = model if device == "cpu" else model.to(device)  # or it stays on the device that its caller chose
    if isinstance(model, Extractor) and isinstance(test, LabelledTexts):
        return model.score(test, threshold, given_entities)
    if isinstance(model, Classifier) and isinstance(test, LabelledPairs):
        return score_model(model, test, threshold)
    raise InputError("An extractor and a classifier cannot be compared.")


def warn_of_unfair_test(model: Classifier | Extractor, test: TestSet, called: str = "the model") -> None:
    """Of relations that the model cannot answer, and of sentences that it has seen."""
    if untaught := sorted(set(test.relations) - set(model.relations)):
        log.warning(
            "%s has %s that %s was not taught, whose pairs count as missed: %s. "
            "If one of them means no relation, name it with --none-label.",
            *(test.name, count(len(untaught), "relation"), called, some(untaught)),
        )
    own = model.texts.sentences if isinstance(model, Extractor) else [e.pair.tokens for e in model.examples.items]
    if seen := set(own).intersection(test.sentences):
        log.warning(
            "%s shares %s of its %s with the examples of %s, which flatters the score.",
            *(test.name, f"{len(seen):,}", count(len(test.sentences), "sentence"), called),
        )
