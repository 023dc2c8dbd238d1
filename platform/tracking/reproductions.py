"""A paper in MLflow: a parent run that holds the tables and figures, and a child for each training run."""

import logging
from collections.abc import Sequence
from pathlib import Path

from mlflow.entities import Metric
from mlflow.exceptions import MlflowException

from platform.papers.runs import Run
from platform.tracking.entries import curve, params, provenance, score_metrics
from platform.tracking.store import Store
from trainables.errors import RunError
from trainables.launch.jobs import Result
from trainables.training.dataset import Dataset

log = logging.getLogger(__name__)


class Logbook:
    """Adding a run twice does no harm, so whatever MLflow missed is added by the next `reproduce`."""

    def __init__(self, store: Store, paper: str, dataset: Dataset) -> None:
        self.store, self.client = store, store.client
        self.identity = f"{paper}-{dataset.corpus.hash[:16]}-{dataset.split.hash[:16]}"
        self.experiment = store.experiment()
        found = self.client.search_runs([self.experiment], f"tags.reproduction = '{self.identity}'", max_results=50_000)
        self.runs = {run.data.tags.get("run", ""): run.info for run in found}
        self.added = {key for key, info in self.runs.items() if info.status != "RUNNING"}
        self.parent = self._run("", f"reproduce-{paper}", {"data": dataset.name, "split": dataset.split.name})

    def add(self, run: Run, result: Result) -> None:
        if run.key in self.added:
            return
        tags = {"mlflow.parentRunId": self.parent, "run": run.key, "model": run.model, "note": result.failure}
        metrics: list[Metric] = []
        if result.scores:
            metrics = curve(result.history) + score_metrics(run.pool.name, result.scores, result.history[-1].time)
        try:
            run_id = self._run(run.key, f"{run.name}, seed {run.seed}", provenance(run.plan) | tags)
            self.client.log_batch(run_id, metrics, params(result.settings))
            self.client.set_terminated(run_id, "FAILED" if result.failure else "FINISHED")
        except MlflowException as error:
            raise RunError(f"Cannot write to MLflow at {self.store.uri}: {error.message}") from None
        self.added.add(run.key)

    def try_to_add(self, run: Run, result: Result) -> None:
        try:
            self.add(run, result)
        except RunError:
            log.warning("MLflow is not answering. The runs go on, and MLflow will catch up.")

    def finish(self, files: Sequence[Path]) -> None:
        for file in files:
            self.client.log_artifact(self.parent, str(file))
        self.client.set_terminated(self.parent)

    def _run(self, key: str, name: str, tags: dict[str, str]) -> str:
        if key not in self.runs:
            tags = {"reproduction": self.identity, **tags}
            self.runs[key] = self.client.create_run(self.experiment, tags=tags, run_name=name).info
        return self.runs[key].run_id
