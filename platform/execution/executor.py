"""Runs a journal's remaining trials on Ray Tune."""

import math
import time
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Trial as TuneTrial
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from platform.search.journal import Journal, Trial
from platform.search.scheduler import Halving
from trainables.launch.reservation import release
from trainables.launch.trial import run_trial
from trainables.launch.worker import RESTARTS, Placement
from trainables.training.checkpoints import Checkpoints, StorageError, open_storage
from trainables.training.dataset import Task


def checkpoints_of(storage: str, number: int) -> Checkpoints:
    return Checkpoints(inside(storage, f"trials/{number}"))


def inside(storage: str, name: str) -> str:
    """A place within a folder, or within a URI that may have a query."""
    path, mark, query = storage.partition("?") if "://" in storage else (storage, "", "")
    return f"{path.rstrip('/')}/{name}{mark}{query}"


def run_trials(
    journal: Journal, task: Task, placement: Placement, at_once: int, storage: str, seconds: float = math.inf
) -> None:
    """After `seconds`, no trial starts and each running one ends at its next validation."""
    deadline = time.monotonic() + seconds
    ray_folder = inside(storage, "ray")
    files, folder = open_storage(ray_folder)
    # In a list, the task reaches a trial as a reference that it can pass on to its workers.
    trainable = tune.with_parameters(
        run_trial, task=[ray.put(task)], source=journal.space.source, placement=placement, ray_folder=ray_folder
    )
    tuner = tune.Tuner(
        tune.with_resources(trainable, tune.PlacementGroupFactory([placement.trial_resources])),
        tune_config=tune.TuneConfig(
            search_alg=_JournalSearcher(journal, storage, deadline),
            scheduler=_JournalScheduler(journal, storage, deadline),
            num_samples=journal.remaining,
            max_concurrent_trials=at_once,
            reuse_actors=placement.workers == 1,  # a reused driver would leave a stopped trial's workers alive
            trial_dirname_creator=lambda trial: f"trial-{trial.config['number']}-{trial.trial_id}",
        ),
        run_config=tune.RunConfig(
            name=time.strftime("tune-%Y%m%d-%H%M%S"),
            storage_path=folder,
            storage_filesystem=files,
            failure_config=tune.FailureConfig(max_failures=RESTARTS),
            callbacks=[_Endings(journal)],
            verbose=0,
        ),
    )
    tuner.fit()


class _Unsaved:
    """Tune pickles its parts into snapshots. These hold open files and threads, and are rebuilt from the journal."""

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def __deepcopy__(self, memo: Any) -> "_Unsaved":
        return self


class _JournalSearcher(_Unsaved, Searcher):
    def __init__(self, journal: Journal, storage: str, deadline: float) -> None:
        super().__init__("accuracy", "max")
        self.journal, self.storage, self.deadline = journal, storage, deadline

    def suggest(self, trial_id: str) -> Any:
        if self.journal.trials and not self.journal.interrupted and time.monotonic() > self.deadline:
            return Searcher.FINISHED
        trial = self.journal.start_next()
        settings = self.journal.space.trial(trial.params).flat()
        checkpoints = checkpoints_of(self.storage, trial.number).location
        return {"number": trial.number, "settings": settings, "checkpoints": checkpoints}

    def on_trial_complete(self, trial_id: str, result: dict | None = None, error: bool = False) -> None:
        """The scheduler has told the journal already."""

    def save(self, checkpoint_path: str) -> None:
        raise NotImplementedError  # Tune's way of hearing that there is nothing to save


class _JournalScheduler(_Unsaved, FIFOScheduler):
    """Writes each report to the journal, and decides whether the trial goes on."""

    def __init__(self, journal: Journal, storage: str, deadline: float) -> None:
        super().__init__()
        self.journal, self.storage, self.deadline = journal, storage, deadline
        self.halving = Halving(journal.space.trial({}).training.validations)
        self.kept: set[int] = set(journal.trials)
        for trial in journal.trials.values():
            self.halving.should_stop(trial)

    def on_trial_result(self, tune_controller: Any, trial: TuneTrial, result: dict) -> str:
        number = trial.config["number"]
        if self.journal.trials[number].state != "running":
            return self.STOP
        self.kept.add(number)
        if result.get("halts_search"):
            raise StorageError(result["failure"])
        if "failure" in result:
            trial.max_failures = 0  # it goes on only to raise its error, so that Tune marks it too
            self.journal.finish(number, "failed", result["failure"])
            return self.CONTINUE
        if not self._ends(self.journal.record(number, result["history"])):
            return self.CONTINUE
        self._drop_losers()
        return self.STOP

    def _ends(self, trial: Trial) -> bool:
        if self.halving.should_stop(trial):
            self.journal.finish(trial.number, "stopped", "behind at an ASHA rung")
        elif len(trial.history) == self.halving.validations:
            self.journal.finish(trial.number, "complete")
        elif time.monotonic() > self.deadline:
            self.journal.finish(trial.number, "complete", "cut short by --time")
        return self.journal.trials[trial.number].state != "running"

    def _drop_losers(self) -> None:
        winner = self.journal.winner
        for number in list(self.kept):
            if self.journal.trials[number].state != "running" and not (winner and winner.number == number):
                checkpoints_of(self.storage, number).delete()
                self.kept.remove(number)


class _Endings(_Unsaved, tune.Callback):
    """Frees the workers of a trial that has ended, and fails one that Tune has given up restarting."""

    def __init__(self, journal: Journal) -> None:
        self.journal = journal

    def on_trial_complete(self, iteration: int, trials: list[TuneTrial], trial: TuneTrial, **info: Any) -> None:
        release(trial.config["checkpoints"])

    def on_trial_error(self, iteration: int, trials: list[TuneTrial], trial: TuneTrial, **info: Any) -> None:
        release(trial.config["checkpoints"])
        if self.journal.trials[trial.config["number"]].state == "running":
            cause = f"Its process died {trial.num_failures} times, perhaps out of memory: {trial.get_error()}"
            self.journal.finish(trial.config["number"], "failed", cause)
