"""The training loop on Ray Train workers, data-parallel over episodes."""

import logging
import uuid
from dataclasses import dataclass
from typing import Any

import ray
import torch
from ray import train as ray_train
from ray.exceptions import RayError
from ray.train.torch import get_device
from ray.train.v2._internal.exceptions import WorkerHealthCheckFailedError
from ray.train.v2.api.config import FailureConfig, RunConfig, ScalingConfig
from ray.tune.integration.ray_train import TuneReportCallback

from trainables.config import Config
from trainables.distributed import ProcessGroup, ProcessGroupError
from trainables.errors import RunError
from trainables.launch.reservation import ReservingTrainer
from trainables.methods.outside import PythonFile
from trainables.training.checkpoints import Checkpoints, Validation, open_storage
from trainables.training.dataset import Task
from trainables.training.loop import train

log = logging.getLogger(__name__)

RESTARTS = 5  # of a trial whose process or machine was lost


@dataclass(frozen=True)
class Placement:
    """What one trial runs on."""

    workers: int = 1
    gpus_per_worker: float = 0
    threads: int = 1

    def enter(self) -> torch.device:
        """Set up a process that trains alone, and give its device."""
        torch.set_num_threads(self.threads)
        return torch.device("cuda" if self.gpus_per_worker else "cpu")

    @property
    def worker_resources(self) -> dict[str, float]:
        return {"CPU": self.threads} | ({"GPU": self.gpus_per_worker} if self.gpus_per_worker else {})

    @property
    def trial_resources(self) -> dict[str, float]:
        """Of the Tune actor. One that only drives workers takes no CPU, and stays on the head, which is never lost."""
        return self.worker_resources if self.workers == 1 else {"node:__internal_head__": 0.001}


def config_of(settings: dict[str, Any], source: PythonFile | None) -> Config:
    """Settings travel as plain values, with the text of the user's file that may define their method."""
    if source:
        source.run()
    return Config().set(settings)


def train_team(
    settings: dict[str, Any],
    source: PythonFile | None,
    task: "ray.ObjectRef[Task]",
    checkpoints: str,
    placement: Placement,
    ray_folder: str,
) -> None:
    """From a Tune trial, run a `TorchTrainer`. Lost workers are replaced; an error of the run itself is raised."""

    def work() -> None:
        def report(history: list[Validation]) -> None:
            ray_train.report({"history": history})

        torch.set_num_threads(placement.threads)
        train(
            config_of(settings, source),
            ray.get(task),
            report,
            Checkpoints(checkpoints),
            ProcessGroup.current(),
            get_device(),
        )

    files, folder = open_storage(ray_folder)
    scaling = ScalingConfig(
        num_workers=placement.workers,
        use_gpu=placement.gpus_per_worker > 0,  # and so NCCL
        resources_per_worker=placement.worker_resources,
    )
    for _ in range(RESTARTS + 1):
        run = RunConfig(
            name=f"train-{uuid.uuid4().hex[:8]}",
            storage_path=folder,
            storage_filesystem=files,
            # Train's own retries would reserve workers anew after the search has ended, and nothing would free them.
            failure_config=FailureConfig(controller_failure_limit=0),
            callbacks=[TuneReportCallback()],
        )
        try:
            ReservingTrainer(work, scaling_config=scaling, run_config=run).fit_as(checkpoints)
            return
        except ray_train.WorkerGroupError as failed:
            for error in failed.worker_failures.values():
                if not isinstance(error, ProcessGroupError | RayError | WorkerHealthCheckFailedError):
                    raise error from None
            log.warning("A worker was lost, so the trial goes back to its checkpoint: %s", failed)
        except ray_train.ControllerError as failed:
            log.warning("The workers did not start, so the trial asks for them again: %s", failed)
    raise RunError(f"Its workers were lost {RESTARTS + 1} times, perhaps for want of memory. See ray.log.")
