"""Registers a taught model. It meets the gate if its name has a test set, and otherwise becomes champion."""

import logging
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from platform.cli.options import home_option
from platform.reports.review import Predictions, Review
from platform.reports.teaching import f1_scores, run_metrics
from platform.runs.records import RunRecord
from platform.runs.registry import Promotion
from platform.runs.regression import find_regression, held_out_answers
from platform.tracking.database import LESSONS
from platform.tracking.run_log import PARENT, RunLog
from platform.tracking.store import Store
from platform.tracking.versions import check_name
from platform.workflows.admission import Entry, admit, check_kind, score_for_gate
from trainables.classifier import Classifier
from trainables.data.corpus import Corpus
from trainables.errors import InputError
from trainables.evaluation.labelled_pairs import LabelledPairs
from trainables.evaluation.pair_scores import Scored
from trainables.formats.readers.problems import count
from trainables.inference.report import Report
from trainables.inference.report_text import headline, measured_on

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Taught:
    """A model with its report on its own examples."""

    model: Classifier
    report: Report


def register_taught(
    home: Path,
    name: str,
    taught: Taught,
    test: LabelledPairs | None,
    command: Sequence[str],
    method_file: Path | None = None,
    champion: Taught | None = None,
) -> tuple[Promotion, Scored | None]:
    """The new version, and its scores on `test` or else on the stored test set. `champion` saves loading that again.

    The version has its own run, and is made champion only once all else is in place.
    """
    check_name(name)
    store, model, report = Store.open(home), taught.model, taught.report
    with store.lock():
        check_kind(store, name, Classifier)
        tested = score_for_gate(store, name, model, test)
        sizes = {"relations": len(model.relations), "examples": len(model.examples.items)}
        record = RunRecord(settings=sizes, metrics=run_metrics(model, report, tested))
        tags = {"taught": measured_on(report), "command": shlex.join(command)}
        with RunLog(store, f"teach-{name}", tags, record, experiment_name=LESSONS) as run_log:
            entry = entry_of(store, name, taught, tested, run_log.run_ids[PARENT], home, method_file, champion)
            review = replace(entry.review, commands={"Teach it again": command})
            promotion = admit(store, name, replace(entry, review=review), method_file)
            store.client.update_run(entry.run_id, name=f"version {promotion.version} of {name}")
            return promotion, tested


def entry_of(
    store: Store,
    name: str,
    taught: Taught,
    tested: Scored | None,
    run_id: str,
    home: Path,
    method_file: Path | None = None,
    champion: Taught | None = None,
) -> Entry:
    """With no test set, it is compared with the version that it replaces on the examples that both tested."""

    def compare(previous: int) -> None:
        rollback = shlex.join(["relatune", "registry", "rollback", name, *home_option(home)])
        _warn_if_worse(taught, champion or _load(store, name, previous, method_file), previous, rollback)

    model, report = taught.model, taught.report
    tags, reason = {"taught": measured_on(report)}, f"taught. {headline(report)}"
    return Entry(model, tested, review_of(taught, tested), run_id, reason, tags, on_replacing=compare)


def review_of(taught: Taught, tested: Scored | None) -> Review:
    """From its held-out examples, and from the test set."""
    model, report = taught.model, taught.report
    predictions = Predictions(
        Corpus.of((answer.example.instance for answer in report.verdicts), model.examples.labels),
        [answer.predicted for answer in report.verdicts],
        [answer.score for answer in report.verdicts],
        measured_on(report),
    )
    return Review(
        predictions,
        f1_scores=f1_scores(report, tested),
        scores=tested.scores if tested else report.scores,
    )


def _load(store: Store, name: str, version: int, method_file: Path | None) -> Taught | None:
    try:
        model = store.load(f"models:/{name}/{version}", method_file)
        return Taught(model, model.report())
    except (InputError, OSError) as error:
        log.warning("Cannot compare it with version %d, which it replaces: %s", version, error)
        return None


def _warn_if_worse(taught: Taught, replaced: Taught | None, previous: int, rollback: str) -> None:
    if not replaced:
        return
    before, now = (held_out_answers(one.report, one.model.examples.none_label) for one in (replaced, taught))
    if fall := find_regression(before, now):
        log.warning(
            "It looks worse than version %d, which it replaces: %s fell from %.1f to %.1f on the %s that both tested. "
            "With --test FILE, a worse version does not become champion. To go back, run:\n  %s",
            *(previous, fall.metric, fall.before, fall.now, count(fall.examples, "example"), rollback),
        )
