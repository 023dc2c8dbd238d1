"""One run with no search: in this process, or on Ray Train workers."""

import logging
from pathlib import Path

import torch

from platform.runs.plan import Plan
from trainables.errors import InputError
from trainables.training.checkpoints import Checkpoint, Validation
from trainables.training.loop import train

log = logging.getLogger(__name__)


def gpus_by_default(gpus_per_worker: float | None) -> float:
    return float(torch.cuda.is_available()) if gpus_per_worker is None else gpus_per_worker


def train_once(
    plan: Plan, workers: int, gpus_per_worker: float, threads: int | None, home: Path, storage: str | None
) -> Checkpoint:
    config = plan.space.defaults

    def report(history: list[Validation]) -> None:
        point = history[-1]
        log.info(
            f"step {point.step}/{config.training.steps}  {point.seconds:.0f} s  loss {point.metrics['loss']:.3f}  "
            f"{point.accuracy:.2f} ± {point.ci95:.2f}% ({plan.objective})"
        )

    if workers > 1:
        from platform.search.workers import train_on_workers
        from trainables.launch.worker import Placement

        return train_on_workers(plan, Placement(workers, gpus_per_worker, threads or 1), home, storage, report)
    if gpus_per_worker and not torch.cuda.is_available():
        raise InputError("--gpus-per-worker asks for a GPU, and PyTorch finds none on this machine.")
    if threads:
        torch.set_num_threads(threads)
    return train(config, plan.task, report, device=torch.device("cuda" if gpus_per_worker else "cpu"))
