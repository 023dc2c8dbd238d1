"""`train --workers N`: a search of one trial, which is thrown away once its checkpoint is read."""

import tempfile
import uuid
from dataclasses import replace
from pathlib import Path

from platform.cli.output import others_to
from platform.execution.cluster import check_placement, ray_session, trials_at_once
from platform.execution.executor import checkpoints_of, inside, run_trials
from platform.runs.plan import Plan
from platform.search.journal import Journal, Trial
from trainables.errors import RunError
from trainables.launch.worker import Placement
from trainables.training.checkpoints import Checkpoint, Checkpoints
from trainables.training.loop import Report


def train_on_workers(plan: Plan, placement: Placement, home: Path, storage: str | None, report: Report) -> Checkpoint:
    def on_change(trial: Trial) -> None:
        if trial.state == "running" and trial.history:
            report(trial.history)

    check_placement(placement)
    if storage and "://" not in storage:
        storage = str(Path(storage).expanduser().resolve())
    home.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="train-", dir=home) as folder:
        storage = inside(storage or folder, f"train-{uuid.uuid4().hex[:8]}")
        journal = Journal(Path(folder, "journal.log"), replace(plan.space, ranges={}), budget=1)
        journal.listeners.append(on_change)
        with others_to(home / "ray.log"), ray_session(storage):
            run_trials(journal, plan.task, placement, trials_at_once(placement, 1), storage)
        checkpoint = checkpoints_of(storage, 0).load()
        Checkpoints(storage).delete()
    if not (journal.winner and checkpoint):
        raise RunError(journal.trials[0].note)
    return checkpoint
