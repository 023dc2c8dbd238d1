"""Registers a taught model. It meets the gate if its name has a test set, and otherwise becomes champion."""

import logging
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from platform.cli.options import home_option
from platform.reports.review import Predictions, Review
from platform.reports.teaching import f1_scores, headline, measured_on, run_metrics
from platform.runs.records import RunRecord
from platform.runs.registry import Promotion
from platform.runs.regression import find_regression, held_out_answers
from platform.runs.testing import score_model, warn_of_unfair_test
from platform.tracking.champion import set_champion
from platform.tracking.gate import contest_on_test_set, settle
from platform.tracking.run_log import PARENT, RunLog
from platform.tracking.store import Store
from platform.tracking.testsets import load_test_set, store_test_set
from platform.tracking.versions import aliased, check_name, register
from platform.workflows.cards import attach_review
from trainables.classifier import Classifier
from trainables.data.corpus import Corpus
from trainables.errors import InputError
from trainables.evaluation.labelled_pairs import LabelledPairs
from trainables.evaluation.pair_scores import PairScores
from trainables.formats.readers.problems import count
from trainables.inference.report import Report

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Taught:
    """A model with its report on its own examples."""

    model: Classifier
    report: Report


@dataclass(frozen=True, eq=False)
class Entry:
    """A version to be: its scores on the test set, if there is one, and the run that will hold it."""

    taught: Taught
    tested: PairScores | None
    review: Review
    run_id: str
    tags: Mapping[str, str] = field(default_factory=dict)
    for_review: bool = False  # moving `champion` is left to a person


def register_taught(
    home: Path,
    name: str,
    taught: Taught,
    test: LabelledPairs | None,
    command: Sequence[str],
    method_file: Path | None = None,
    champion: Taught | None = None,
) -> tuple[Promotion, PairScores | None]:
    """The new version, and its scores on `test` or else on the stored test set. `champion` saves loading that again.

    The version has its own run, and is made champion only once all else is in place.
    """
    check_name(name)
    store, model, report = Store.open(home), taught.model, taught.report
    with store.lock():
        check_lessons(store, name)
        tested = score_for_gate(store, name, model, test)
        sizes = {"relations": len(model.relations), "examples": len(model.examples.items)}
        record = RunRecord(settings=sizes, metrics=run_metrics(model, report, tested))
        tags = {"taught": measured_on(model, report), "command": shlex.join(command)}
        with RunLog(store, f"teach-{name}", tags, record) as run_log:
            review = replace(review_of(taught, tested), commands={"Teach it again": command})
            entry = Entry(taught, tested, review, run_log.run_ids[PARENT])
            return admit(store, name, entry, home, method_file, champion), tested


def check_lessons(store: Store, name: str) -> None:
    """Refuse a name whose versions compete on episodes."""
    if any("split_hash" in version.tags for version in store.client.search_model_versions(f"name = '{name}'")):
        raise InputError(
            f"The versions of {name} come from a search, and taught ones do not compete. Use another name."
        )


def score_for_gate(store: Store, name: str, model: Classifier, test: LabelledPairs | None) -> PairScores | None:
    """On `test`, or else on the name's stored test set."""
    if not (test := test or load_test_set(store, name)):
        return None
    test = test.with_none(model.examples.none_label)
    warn_of_unfair_test(model, test)
    return score_model(model, test)


def admit(
    store: Store, name: str, entry: Entry, home: Path, method_file: Path | None = None, champion: Taught | None = None
) -> Promotion:
    """Register it, review it and settle who is champion. Hold the store's lock. Safe to repeat."""
    model, report, tested = entry.taught.model, entry.taught.report, entry.tested
    previous, tags = aliased(store, name, "champion"), {"taught": measured_on(model, report), **entry.tags}
    registered = register(store, name, model, entry.run_id, tags)
    version, verdict = int(registered.version), registered.tags.get("verdict")
    if tested and not verdict:
        store_test_set(store, name, entry.run_id, tested.test)
        contest, theirs = contest_on_test_set(store, name, version, tested, method_file)
        attach_review(store, name, version, model, entry.review.after(contest, theirs.scores if theirs else None))
        verdict = settle(store, name, version, contest, entry.for_review)
    elif not verdict:
        attach_review(store, name, version, model, entry.review)
        if not entry.for_review:
            set_champion(store, name, version, "teach", f"taught. {headline(model, report)}")
        if "search" in tags:  # which may be resumed, and must then leave `champion` alone
            verdict = f"{'left for review' if entry.for_review else 'made champion'}: there is no test set"
            store.client.set_registered_model_alias(name, "challenger", str(version))
            store.client.set_model_version_tag(name, str(version), "verdict", verdict)
        if previous and previous != version and not entry.for_review:
            rollback = shlex.join(["relatune", "registry", "rollback", name, *home_option(home)])
            _warn_if_worse(entry.taught, champion or _load(store, name, previous, method_file), previous, rollback)
    return Promotion(name, version, sorted(store.client.get_model_version(name, str(version)).aliases), verdict)


def review_of(taught: Taught, tested: PairScores | None) -> Review:
    """From its held-out examples, and from the test set."""
    model, report = taught.model, taught.report
    predictions = Predictions(
        Corpus.of((answer.example.instance for answer in report.verdicts), model.examples.labels),
        [answer.predicted for answer in report.verdicts],
        [answer.score for answer in report.verdicts],
        measured_on(model, report),
    )
    return Review(
        predictions,
        f1_scores=f1_scores(model, report, tested),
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
