"""Runs a journal's remaining trials on the executor."""

import math
import time
from collections.abc import Iterator
from functools import partial

from platform.execution.cluster import Placement
from platform.execution.executor import Executor, Submission
from platform.search.journal import Journal
from trainables.launch.jobs import Training
from trainables.recipes.cross_validation import TaskOrFolds
from trainables.support.errors import DeviceError, RunError, StorageError
from trainables.training.checkpoints import Checkpoints, inside
from trainables.training.history import Validation


def checkpoints_of(storage: str, number: int) -> Checkpoints:
    return Checkpoints(inside(storage, f"trials/{number}"))


def run_trials(
    journal: Journal, task: TaskOrFolds, placement: Placement, at_once: int, storage: str, seconds: float = math.inf
) -> None:
    """After `seconds`, no trial starts and each running one ends at its next validation.

    A result on some of the folds cannot win. So such a trial is stopped, but trial 0 runs to its end.
    """
    deadline, kept = time.monotonic() + seconds, set(journal.trials)

    def on_history(number: int, history: list[Validation]) -> bool:
        if journal.record(number, history).state == "running" and time.monotonic() > deadline:
            if not history[-1].pooled:
                journal.finish(number, "complete", "cut short by --time")
            elif number > 0:
                journal.finish(number, "stopped", "cut short by --time")
        losers = kept - {0, *(trial.number for trial in journal.finalists)}
        for other in [n for n in losers if journal.trials[n].state != "running"]:
            checkpoints_of(storage, other).delete()
            kept.remove(other)
        return journal.trials[number].state == "running"

    def on_failure(number: int, error: RunError) -> None:
        if isinstance(error, StorageError | DeviceError):  # the trial is sound, and goes on when the search is resumed
            raise error
        journal.finish(number, "failed", str(error))

    def submissions() -> Iterator[Submission]:
        while not journal.trials or journal.interrupted or time.monotonic() <= deadline:
            trial, space = journal.start_next(), journal.space
            kept.add(number := trial.number)
            job = Training(space.trial(trial.params).flat(), space.source, checkpoints_of(storage, number).location)
            reported, failed = partial(on_history, number), partial(on_failure, number)
            yield Submission(f"trial-{number}", job, task, reported, on_failure=failed)

    Executor(placement, at_once, inside(storage, "ray"), deadline).run([task], submissions(), journal.remaining)
