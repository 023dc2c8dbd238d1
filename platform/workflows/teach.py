"""Registers a taught model. It needs no gate: it is the one that its user asked for."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from platform.reports.review import Predictions, Review
from platform.reports.teaching import headline, measured_on
from platform.runs.records import RunRecord
from platform.tracking.champion import set_champion
from platform.tracking.run_log import PARENT, RunLog
from platform.tracking.store import Store
from platform.tracking.versions import check_name, register
from platform.workflows.cards import attach_review
from trainables.classifier import Classifier
from trainables.data.corpus import Corpus
from trainables.errors import InputError
from trainables.inference.report import Report


def register_taught(home: Path, name: str, model: Classifier, report: Report, command: Sequence[str]) -> int:
    """The new version, which has its own run and is made champion once all else is in place."""
    check_name(name)
    store = Store.open(home)
    client = store.client
    if any("search" in version.tags for version in client.search_model_versions(f"name = '{name}'")):
        raise InputError(
            f"The versions of {name} come from a search, and taught ones do not compete. Use another name."
        )
    tags = {"taught": measured_on(model, report)}
    sizes, metrics = {"relations": len(model.relations), "examples": len(model.examples.items)}, {}
    if overall := report.confusion.accuracy():
        metrics = {"accuracy": overall.accuracy, "accuracy_low": overall.low, "accuracy_high": overall.high}
        metrics["macro_f1"] = report.macro_f1 or 0.0
    record = RunRecord(settings=sizes, metrics=metrics)
    with RunLog(store, f"teach-{name}", tags | {"command": shlex.join(command)}, record) as run_log:
        version = int(register(store, name, model, run_log.run_ids[PARENT], tags).version)
        predictions = Predictions(
            Corpus.of((answer.example.instance for answer in report.verdicts), model.examples.labels),
            [answer.predicted for answer in report.verdicts],
            [answer.score for answer in report.verdicts],
            tags["taught"],
        )
        attach_review(store, name, version, model, Review(predictions, commands={"Teach it again": command}))
        set_champion(store, name, version, "teach", f"taught. {headline(model, report)}")
    return version
