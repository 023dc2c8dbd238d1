"""One run with no search: in this process, or on Ray Train workers."""

import logging
import tempfile
import uuid
from pathlib import Path

import torch

from platform.cli.output import others_to
from platform.runs.plan import Plan
from trainables.errors import InputError
from trainables.launch.jobs import Training
from trainables.training.checkpoints import Checkpoint, Checkpoints, inside
from trainables.training.history import Validation
from trainables.training.loop import OnValidation, train

log = logging.getLogger(__name__)


def train_once(
    plan: Plan, workers: int, gpus_per_worker: float, threads: int | None, home: Path, storage: str | None
) -> Checkpoint:
    """Train the plan's defaults, logging each validation, and give the last checkpoint."""
    config = plan.space.defaults

    def report(history: list[Validation]) -> None:
        point = history[-1]
        log.info(
            f"step {point.step}/{config.training.steps}  {point.seconds:.0f} s  loss {point.metrics['loss']:.3f}  "
            f"{point.accuracy:.2f} ± {point.ci95:.2f}% ({plan.objective})"
        )

    if workers > 1:
        return _on_workers(plan, workers, gpus_per_worker, threads or 1, home, storage, report)
    if gpus_per_worker and not torch.cuda.is_available():
        raise InputError("--gpus-per-worker asks for a GPU, and PyTorch finds none on this machine.")
    if threads:
        torch.set_num_threads(threads)
    return train(config, plan.task, report, device=torch.device("cuda" if gpus_per_worker else "cpu"))


def _on_workers(
    plan: Plan, workers: int, gpus: float, threads: int, home: Path, storage: str | None, report: OnValidation
) -> Checkpoint:
    from platform.execution.cluster import Placement, ray_session, trials_at_once  # one process trains without Ray
    from platform.execution.executor import Executor, Submission

    def on_history(history: list[Validation]) -> bool:
        report(history)
        return True

    placement = Placement(workers, gpus, threads)
    if storage and "://" not in storage:
        storage = str(Path(storage).expanduser().resolve())
    home.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="train-", dir=home) as folder:
        checkpoints = Checkpoints(inside(storage or folder, f"train-{uuid.uuid4().hex[:8]}"))
        job = Training(plan.space.defaults.flat(), plan.space.source, checkpoints.location)
        with others_to(home / "ray.log"), ray_session(storage):
            executor = Executor(placement, trials_at_once(placement, 1), inside(checkpoints.location, "ray"))
            executor.run([plan.task], [Submission("train", job, plan.task, on_history)], 1)
        checkpoint = checkpoints.load()
        checkpoints.delete()
    assert checkpoint
    return checkpoint
