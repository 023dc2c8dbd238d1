"""Copies a search's journal to MLflow: a parent run, and a child run for each trial.

The copying is done in a thread and can be repeated without harm. So training never waits for MLflow, an absent
server loses nothing, and a resumed search finds its old runs.
"""

import logging
import threading
import time
from dataclasses import asdict
from pathlib import Path

from mlflow.entities import RunTag

from platform.runs.outcome import Outcome
from platform.runs.plan import Plan
from platform.search.definition import Search
from platform.search.journal import Journal, Trial
from platform.tracking.entries import curve, params, provenance, score_metrics
from platform.tracking.store import Store
from trainables.errors import RunError
from trainables.training.checkpoints import best_validation

log = logging.getLogger(__name__)

PATIENCE = 600  # seconds that a finished search waits for a server
PARENT = -1  # in place of a trial's number
_STATUSES = {"running": "RUNNING", "complete": "FINISHED", "stopped": "FINISHED", "failed": "FAILED"}


class Mirror:
    def __init__(self, store: Store, search: Search, plan: Plan, journal: Journal) -> None:
        self.store, self.client, self.search, self.plan, self.journal = store, store.client, search, plan, journal
        self.tags = {"search": search.name, "search_id": search.id, **provenance(plan)}
        self.run_ids: dict[int, str] = {}
        self._copied: dict[int, Trial] = {}
        self._pending = set(journal.trials)
        self._changed = threading.Condition()
        self._error: Exception | None = None
        self._closing: str | None = None  # the parent's final status
        self._thread = threading.Thread(target=self._work, daemon=True)

    def __enter__(self) -> "Mirror":
        self.experiment = self.store.experiment()
        self._find_runs()
        parent = self._run(PARENT, self.search.name, {})
        ranges = {f"range.{key}": asdict(span) for key, span in self.plan.space.ranges.items()}
        fixed = {
            key: value for key, value in self.plan.space.defaults.flat().items() if key not in self.plan.space.ranges
        }
        self.client.log_batch(parent, params=params({"trials": self.journal.budget, **ranges, **fixed}))
        self.client.update_run(parent, "RUNNING")
        self.journal.listeners.append(self._mark)
        self._thread.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        with self._changed:
            self._closing = "FINISHED" if kind is None else "KILLED" if kind is KeyboardInterrupt else "FAILED"
            self._changed.notify_all()
        self._thread.join(3 if kind is KeyboardInterrupt else 30)

    def flush(self) -> None:
        """Wait until MLflow has everything. Only a server is waited for: a file that fails does not come back."""
        deadline = time.monotonic() + PATIENCE
        with self._changed:
            while self._pending:
                if self._error and (not self.store.is_server or time.monotonic() > deadline):
                    raise RunError(f"Cannot write to MLflow at {self.store.uri}: {self._error}")
                self._changed.wait(0.5)

    def log_winner(self, winner: Trial, outcome: Outcome, config_file: Path) -> None:
        now = best_validation(winner.history).time
        metrics = [metric for part, scores in outcome.scores.items() for metric in score_metrics(part, scores, now)]
        for run in (self.run_ids[PARENT], self.run_ids[winner.number]):
            self.client.log_batch(run, metrics, tags=[RunTag("winner", str(winner.number))])
            self.client.log_artifact(run, str(config_file))

    def _mark(self, trial: Trial) -> None:
        with self._changed:
            self._pending.add(trial.number)
            self._changed.notify_all()

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._pending or self._closing)
                trial = self.journal.trials[min(self._pending)] if self._pending else None
            try:
                if self._error:
                    self._find_runs()  # a run may have been created even though its answer was lost
                if trial is None:
                    return self._close()
                self._copy(trial)
            except Exception as error:
                if not self._error:
                    log.warning("MLflow is not answering. The search goes on, and MLflow will catch up.")
                self._error = error
                if self._closing:
                    return None
                time.sleep(2)
                continue
            with self._changed:
                self._error = None
                if self.journal.trials[trial.number] is trial:
                    self._pending.discard(trial.number)
                self._changed.notify_all()

    def _copy(self, trial: Trial) -> None:
        if set(trial.params) != set(self.plan.space.ranges):
            return  # cut off while it was being proposed; it is copied when it starts again
        tags = {"mlflow.parentRunId": self.run_ids[PARENT], "trial": str(trial.number)}
        run, before = self._run(trial.number, f"trial-{trial.number}", tags), self._copied.get(trial.number)
        metrics = curve(trial.history, len(before.history) if before else 0)
        settings = [] if before else params(self.plan.space.trial(trial.params).flat())
        changed = not before or before.state != trial.state
        notes = [RunTag("state", trial.state), RunTag("note", trial.note[:5000])] if changed else []
        self.client.log_batch(run, metrics, settings, notes)
        if changed and trial.state == "running":
            self.client.update_run(run, "RUNNING")
        elif changed:
            ended = int(trial.history[-1].time * 1000) if trial.history else None
            self.client.set_terminated(run, _STATUSES[trial.state], ended)
        self._copied[trial.number] = trial

    def _close(self) -> None:
        for trial in self._copied.values():
            if trial.state == "running":
                self.client.set_terminated(self.run_ids[trial.number], "KILLED")
        self.client.set_terminated(self.run_ids[PARENT], self._closing)

    def _run(self, number: int, name: str, tags: dict[str, str]) -> str:
        if number not in self.run_ids:
            self.run_ids[number] = self.client.create_run(
                self.experiment, tags=self.tags | tags, run_name=name
            ).info.run_id
        return self.run_ids[number]

    def _find_runs(self) -> None:
        token = None
        while True:
            page = self.client.search_runs([self.experiment], f"tags.search_id = '{self.search.id}'", page_token=token)
            self.run_ids |= {int(run.data.tags.get("trial", PARENT)): run.info.run_id for run in page}
            if not (token := page.token):
                return
