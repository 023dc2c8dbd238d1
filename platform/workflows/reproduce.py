"""Runs on Ray what a paper still lacks, and then writes its tables and figures."""

import contextlib
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
from filelock import FileLock, Timeout
from ray.exceptions import RayError

from platform.cli.output import others_to
from platform.execution.cluster import ray_session, trials_at_once
from platform.execution.executor import inside
from platform.papers.ledger import Ledger
from platform.papers.paper import Paper
from platform.papers.results import Results
from platform.papers.runs import Run
from platform.reports.tables import duration, markdown, write_table
from platform.tracking.reproductions import Logbook
from platform.tracking.store import Store
from trainables.config import Config
from trainables.errors import InputError, RunError
from trainables.launch.jobs import Pace, measure, train_and_score
from trainables.launch.worker import RESTARTS, Placement
from trainables.training.checkpoints import Checkpoints, check_storage

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Resources:
    gpus_per_worker: float
    concurrent: int | None
    storage: str | None


def run_paper(
    paper: Paper, runs: list[Run], only: set[str], resources: Resources, home: Path, out: Path, dry_run: bool
) -> tuple[dict[str, Any], list[str]]:
    """The JSON result and the lines for a person. The tables hold every finished run, whether or not in `only`."""
    ledger, asked = Ledger(home), [run for run in runs if run.model in only]
    if resources.storage:
        check_storage(resources.storage)
    for folder in (ledger.folder, out):
        folder.mkdir(parents=True, exist_ok=True)
    with _alone(ledger), others_to(home / "ray.log"):
        missing = [run for run in asked if not ledger.result(run)]
        log.info("reproduce %s: %d runs, of which %d are finished", paper.name, len(asked), len(asked) - len(missing))
        counts = {"runs": len(asked), "trained": 0 if dry_run else len(missing)}
        logbook = None if dry_run else Logbook(Store.open(home), paper.name, runs[0].plan.dataset)
        if missing:
            with ray_session(resources.storage):
                scheduler = _Scheduler(ledger, resources)
                estimate = scheduler.estimate(missing)
                if logbook:
                    scheduler.train(missing, logbook)
        if not logbook:
            return counts | {"seconds": estimate if missing else 0}, ["Nothing was trained: this was a dry run."]

        results = Results(ledger, runs)
        for run, result in results.finished.items():
            logbook.add(run, result)
        tables = list(paper.tables(results))
        files = [file for table in tables for file in write_table(table, out)]
        for name, figure in paper.figures(results):
            figure.savefig(out / f"{name}.png", dpi=130)
            files.append(out / f"{name}.png")
        logbook.finish(files)
    failed = {
        f"{run.name}, seed {run.seed}": result.failure for run, result in results.finished.items() if result.failure
    }
    summary = {"failed": failed, "tables": {table.name: table.records() for table in tables}}
    lines = [*(markdown(table) for table in tables[:1]), *(f"{name}: {cause}" for name, cause in failed.items())]
    return counts | summary | {"files": list(map(str, files))}, [*lines, f"The tables and figures are in {out}"]


@contextlib.contextmanager
def _alone(ledger: Ledger) -> Iterator[None]:
    try:
        lock = FileLock(ledger.folder / "reproduce.lock").acquire(timeout=0)
    except Timeout:
        raise InputError("Another `reproduce` is running with this --home.") from None
    with lock:
        try:
            yield
        except KeyboardInterrupt:
            log.info("Interrupted. Run the same command to go on.")
            raise


class _Scheduler:
    def __init__(self, ledger: Ledger, resources: Resources) -> None:
        self.ledger, self.storage = ledger, resources.storage or str(ledger.folder)
        self.placement = Placement(1, resources.gpus_per_worker)
        self.at_once = trials_at_once(self.placement, resources.concurrent)
        self.tasks: dict[int, ray.ObjectRef] = {}
        self.paces: dict[str, Pace] = {}

    def estimate(self, runs: Sequence[Run]) -> float:
        """Time a few steps of each config on the workers, and say what will be run."""
        families = {run.family: run for run in runs}
        self.paces = {family: pace for family, run in families.items() if (pace := self.ledger.pace(run))}
        if untimed := [run for family, run in families.items() if family not in self.paces]:
            log.info("Timing %d configs", len(untimed))
        for run, pace in self._map(untimed, lambda run: self._submit(measure, run, run.config)):
            self.ledger.add_pace(run, pace)
            self.paces[run.family] = pace
        for family, run in families.items():
            seeds, steps = sum(other.family == family for other in runs), self._config(run).training.steps
            log.info(f"  {run.name:24} {seeds} × {steps:,} steps, {duration(self._seconds(run))} each")
        seconds = max(sum(map(self._seconds, runs)) / self.at_once, *map(self._seconds, runs))
        log.info(f"That is about {duration(seconds)}, {min(self.at_once, len(runs))} at a time")
        return seconds

    def train(self, runs: Sequence[Run], logbook: Logbook) -> None:
        def submit(run: Run) -> ray.ObjectRef:
            return self._submit(train_and_score, run, self._config(run), inside(self.storage, run.key))

        for count, (run, (result, best)) in enumerate(self._map(runs, submit), start=1):
            self.ledger.add_result(run, result, best)
            Checkpoints(inside(self.storage, run.key)).delete()
            outcome = result.failure or result.scores[0].describe(run.plan.dataset.split.name)
            log.info(f"{count}/{len(runs)} {run.name}, seed {run.seed}: {outcome}")
            logbook.try_to_add(run, result)

    def _config(self, run: Run) -> Config:
        return run.capped(self.paces[run.family])

    def _seconds(self, run: Run) -> float:
        return run.seconds(self.paces[run.family])

    def _submit(self, function: Callable[..., Any], run: Run, config: Config, *more: str) -> ray.ObjectRef:
        if id(run.plan.task) not in self.tasks:
            self.tasks[id(run.plan.task)] = ray.put(run.plan.task)
        options = {"num_cpus": 1, "num_gpus": self.placement.gpus_per_worker, "max_retries": RESTARTS}
        remote = ray.remote(**options)(function)  # type: ignore[call-overload]
        return remote.remote(config, self.tasks[id(run.plan.task)], run.pool, run.settings, self.placement, *more)

    def _map(self, runs: Sequence[Run], submit: Callable[[Run], ray.ObjectRef]) -> Iterator[tuple[Run, Any]]:
        """Each run with its task's value, as they finish."""
        waiting = list(runs)
        running: dict[ray.ObjectRef, Run] = {}
        while waiting or running:
            while waiting and len(running) < self.at_once:
                running[submit(waiting[0])] = waiting[0]
                waiting.pop(0)
            for done in ray.wait(list(running), timeout=1)[0]:
                run = running.pop(done)
                try:
                    value = ray.get(done)
                except RayError as error:
                    cause = getattr(error, "cause", error)
                    raise RunError(f"{run.name} failed: {cause}\nRun the same command to go on.") from None
                yield run, value
