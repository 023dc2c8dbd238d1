"""Cross-validation as a run: each fold is one validation, and a checkpoint holds the answers so far."""

import time
from collections.abc import Callable
from typing import NamedTuple

from trainables.distributed import ProcessGroup
from trainables.evaluation.f1 import F1
from trainables.methods.base import Weights
from trainables.training.checkpoints import Checkpoint, Checkpoints
from trainables.training.history import FOLDS, Validation
from trainables.training.loop import OnValidation


class Fold(NamedTuple):
    """The `answers` and the `f1` are those of this fold and the earlier ones together."""

    answers: Weights
    f1: F1
    sentences: int  # that its run trained on
    metrics: dict[str, float]


def run_folds(
    folds: int,
    run_fold: Callable[[int, Checkpoint | None], Fold],
    report: OnValidation,
    checkpoints: Checkpoints | None,
    group: ProcessGroup,
) -> Checkpoint:
    """Goes on from the newest checkpoint, if there is one. `run_fold` gets a fold's number and that checkpoint."""
    if state := checkpoints.load() if checkpoints else None:
        report(state.history)
    history = state.history if state else []
    seconds, seen = (history[-1].seconds, history[-1].sentences) if history else (0.0, 0)
    started = time.perf_counter() - seconds
    for number in range(len(history), folds):
        answers, f1, sentences, metrics = run_fold(number, state)
        seen += sentences
        metrics = metrics | {FOLDS: number + 1.0, "precision": f1.precision, "recall": f1.recall}
        clock = number + 1, seen, time.perf_counter() - started, time.time()
        history = [*history, Validation(*clock, f1.f1, (f1.high - f1.low) / 2, metrics)]
        state = Checkpoint(history, answers, answers)
        if checkpoints and group.rank == 0:
            checkpoints.save(state)
        report(history)
    assert state is not None
    return state
