"""Runs jobs on Ray Tune: a search's trials, a paper's runs, or one training on several workers."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import ray
from ray import tune
from ray.train.v2.api.config import ScalingConfig
from ray.tune.experiment import Trial as TuneTrial
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from platform.execution.cluster import Placement
from platform.execution.internals import ON_THE_HEAD, never_restart
from platform.execution.waiting import Wait
from trainables.launch.jobs import Job
from trainables.launch.pool import RESTARTS, TrainerPool
from trainables.launch.trial import relay, run_here
from trainables.recipes.cross_validation import TaskOrFolds
from trainables.support.errors import RunError
from trainables.training.checkpoints import open_storage
from trainables.training.history import UNCAPTURED, Validation

log = logging.getLogger(__name__)

_DRAIN_SECONDS = 10  # that workers get to end by themselves


def _raise(error: RunError) -> None:
    raise error


@dataclass(frozen=True)
class Submission:
    """A job, and what the driver does about it. If one of the three functions raises, all jobs end."""

    name: str
    job: Job
    task: TaskOrFolds
    on_history: Callable[[list[Validation]], bool] = lambda history: True  # gives whether the job goes on
    on_outcome: Callable[[Any], None] = lambda outcome: None
    on_failure: Callable[[RunError], None] = _raise


@dataclass(frozen=True)
class Executor:
    """Its workers are kept from job to job, and a job whose worker is lost starts again. Ray writes in `storage`."""

    placement: Placement
    at_once: int
    storage: str
    deadline: float = math.inf  # on the monotonic clock; after it, no machine is waited for

    def run(self, tasks: Sequence[TaskOrFolds], submissions: Iterable[Submission], count: int) -> None:
        """Run up to `count` submissions, each of one of the `tasks`. The next is taken only when there is room."""
        placement, references = self.placement, [ray.put(task) for task in tasks]
        pool = self._pool(references) if placement.workers > 1 else None
        if pool:
            trainable, resources = tune.with_parameters(relay, pool=pool), ON_THE_HEAD
        else:
            options = {"threads": placement.threads, "device": placement.device}
            trainable = tune.with_parameters(run_here, tasks=references, **options)
            resources = placement.worker_resources
        dispatcher, (files, folder) = _Dispatcher(tasks, submissions, count, pool), open_storage(self.storage)
        tuner = tune.Tuner(
            tune.with_resources(trainable, tune.PlacementGroupFactory([resources])),
            tune_config=tune.TuneConfig(
                search_alg=dispatcher,
                scheduler=_Decisions(dispatcher),
                num_samples=count,
                max_concurrent_trials=self.at_once,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: f"{trial.config['name']}-{trial.trial_id}",
            ),
            run_config=tune.RunConfig(
                name=time.strftime("tune-%Y%m%d-%H%M%S"),
                storage_path=folder,
                storage_filesystem=files,
                failure_config=tune.FailureConfig(max_failures=RESTARTS),
                callbacks=[_Losses(dispatcher), _Waits(pool, self.deadline)],
                verbose=0,
            ),
        )
        try:
            tuner.fit()
            if pool:
                ray.get(pool.drain.remote(_DRAIN_SECONDS))
        except Exception as error:
            cause: BaseException = error
            while not isinstance(cause, RunError | OSError) and cause.__context__:  # Tune wraps what our parts raise
                cause = cause.__context__
            if isinstance(cause, RunError | OSError):
                raise cause from None
            if isinstance(cause, ray.exceptions.OutOfMemoryError):  # Tune restarts no trial that Ray itself has ended
                raise RunError("Ray ended a run, as its machine was out of memory. Run fewer at once.") from None
            raise
        finally:
            if pool:
                ray.kill(pool)
        if dispatcher.running:
            raise RunError(f"Ray Tune ended before {', '.join(dispatcher.running)} did.")

    def _pool(self, tasks: list[ray.ObjectRef]) -> Any:
        workers, resources = self.placement.workers, self.placement.worker_resources
        # PACK keeps a trial's workers on one machine where they fit.
        scaling = ScalingConfig(
            num_workers=workers, use_gpu="GPU" in resources, resources_per_worker=resources, placement_strategy="PACK"
        )
        # A trainer and its relay each keep a call waiting, and so do those that were killed.
        options = {"num_cpus": 0, "resources": ON_THE_HEAD, "max_concurrency": 4 * self.at_once + 16}
        return ray.remote(TrainerPool).options(**options).remote(tasks, scaling, self.at_once, self.storage)


class _Unsaved:
    """Tune pickles its parts into snapshots, which are never read. These hold open files and threads."""

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def __deepcopy__(self, memo: Any) -> "_Unsaved":
        return self


class _Dispatcher(_Unsaved, Searcher):
    """Gives Tune the next submission when it asks for a trial."""

    def __init__(self, tasks: Sequence[TaskOrFolds], submissions: Iterable[Submission], count: int, pool: Any) -> None:
        super().__init__("unused", "max")
        self.tasks, self.submissions, self.left, self.pool = tasks, iter(submissions), count, pool
        self.running: dict[str, Submission] = {}

    def suggest(self, trial_id: str) -> Any:
        submission, self.left = next(self.submissions, None), self.left - 1
        config: Any = Searcher.FINISHED
        if submission:
            self.running[submission.name] = submission
            config = {"name": submission.name, "job": submission.job, "task": self.tasks.index(submission.task)}
            if self.pool:
                ray.get(self.pool.submit.remote(**config))
                config = {"name": submission.name}
        if self.pool and not (submission and self.left):
            self.pool.drain.remote()
        return config

    def end(self, name: str) -> Submission:
        if self.pool:
            ray.get(self.pool.end.remote(name))
        return self.running.pop(name)

    def on_trial_complete(self, trial_id: str, result: dict | None = None, error: bool = False) -> None:
        """`_Decisions` has told the submission already."""

    def save(self, checkpoint_path: str) -> None:
        raise NotImplementedError  # Tune's way of hearing that there is nothing to save


class _Decisions(_Unsaved, FIFOScheduler):
    """Passes each event to its submission, and tells Tune whether the trial goes on."""

    def __init__(self, dispatcher: _Dispatcher) -> None:
        super().__init__()
        self.dispatcher = dispatcher

    def on_trial_result(self, tune_controller: Any, trial: TuneTrial, result: dict) -> str:
        name, dispatcher = trial.config["name"], self.dispatcher
        if name not in dispatcher.running:
            return self.STOP
        if "history" in result and UNCAPTURED in result["history"][-1].metrics:
            log.warning("A step could not be captured as a CUDA graph, so training is slower. ray.log has the cause.")
        if "history" in result and dispatcher.running[name].on_history(result["history"]):
            return self.CONTINUE
        submission = dispatcher.end(name)
        if "failure" in result:
            never_restart(trial)
            submission.on_failure(result["failure"])
            return self.CONTINUE  # only to raise its error
        if "outcome" in result:
            submission.on_outcome(result["outcome"])
        return self.STOP


class _Losses(_Unsaved, tune.Callback):
    """Fails a job that Tune has given up restarting."""

    def __init__(self, dispatcher: _Dispatcher) -> None:
        self.dispatcher = dispatcher

    def on_trial_error(self, iteration: int, trials: list[TuneTrial], trial: TuneTrial, **info: Any) -> None:
        if trial.config["name"] in self.dispatcher.running:
            cause = f"Its process died {trial.num_failures} times, perhaps out of memory: {trial.get_error()}"
            self.dispatcher.end(trial.config["name"]).on_failure(RunError(cause))


class _Waits(_Unsaved, tune.Callback):
    """Notices when no job has a worker. With a pool, a running trial may be only a relay that waits."""

    def __init__(self, pool: Any, deadline: float) -> None:
        self.pool, self.trials, self.wait = pool, list[TuneTrial](), Wait(self._has_workers, deadline)

    def _has_workers(self) -> bool:
        if self.pool:
            return ray.get(self.pool.is_working.remote())
        return any(trial.status == TuneTrial.RUNNING for trial in self.trials)

    def on_step_begin(self, iteration: int, trials: list[TuneTrial], **info: Any) -> None:
        self.trials = trials
        self.wait.look()
