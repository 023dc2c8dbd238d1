"""Registers a taught model. It needs no gate: it is the one that its user asked for."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from platform.reports.review import Predictions, Review
from platform.reports.teaching import headline, measured_on
from platform.tracking.cards import attach_review
from platform.tracking.gate import set_champion
from platform.tracking.store import Store
from platform.tracking.versions import check_name, register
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
    run = client.create_run(store.experiment(), run_name=f"teach-{name}", tags=tags | {"command": shlex.join(command)})
    run_id, status = run.info.run_id, "FAILED"
    try:
        client.log_param(run_id, "relations", len(model.relations))
        client.log_param(run_id, "examples", len(model.examples.items))
        if report.interval:
            figures = (report.accuracy, *report.interval, report.macro_f1)
            for key, value in zip(("accuracy", "accuracy_low", "accuracy_high", "macro_f1"), figures, strict=True):
                client.log_metric(run_id, key, value or 0.0)
        version = int(register(store, name, model, run_id, tags).version)
        predictions = Predictions(
            Corpus.of((verdict.example.instance for verdict in report.verdicts), model.examples.labels),
            [verdict.predicted for verdict in report.verdicts],
            [verdict.score for verdict in report.verdicts],
            tags["taught"],
        )
        attach_review(store, name, version, model, Review(predictions, commands={"Teach it again": command}))
        set_champion(store, name, version, f"taught. {headline(model, report)}")
        status = "FINISHED"
    finally:
        client.set_terminated(run_id, status)
    return version
