"""The function that Ray Tune runs for each trial."""

from typing import Any

import ray
from ray import tune

from trainables.errors import RunError
from trainables.launch.worker import Placement, config_of, train_team
from trainables.methods.outside import PythonFile
from trainables.training.checkpoints import Checkpoints, StorageError, Validation
from trainables.training.dataset import Task
from trainables.training.loop import train


def run_trial(
    trial: dict[str, Any],
    task: "list[ray.ObjectRef[Task]]",
    source: PythonFile | None,
    placement: Placement,
    ray_folder: str,
) -> None:
    """Train `trial["settings"]` from the checkpoints in `trial["checkpoints"]`, if there are any.

    Each report holds the whole `history`, so none is missed across a restart. An error is reported as `failure`
    before it is raised: Tune restarts a trial that ends without one, since then its process was lost.
    """
    settings, checkpoints = trial["settings"], Checkpoints(trial["checkpoints"])

    def report(history: list[Validation]) -> None:
        tune.report({"history": history})

    try:
        if placement.workers == 1:
            train(config_of(settings, source), ray.get(task[0]), report, checkpoints, device=placement.enter())
        else:
            train_team(settings, source, task[0], trial["checkpoints"], placement, ray_folder)
            if last := checkpoints.load():  # the workers' last report may still be on its way
                report(last.history)
    except Exception as error:
        cause = str(error) if isinstance(error, RunError) else f"{type(error).__name__}: {error}"
        tune.report({"failure": cause, "halts_search": isinstance(error, StorageError)})
        raise
