"""The one way into the registry: a model is registered, meets the gate if it can, and gets its review."""

import logging
import re
import shlex
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from platform.cli.options import home_option
from platform.cli.output import masked
from platform.reports.comparison import compare_answers, held_out_answers
from platform.reports.model_card import accuracies_of, card_sections
from platform.reports.review import Predecessor, Review, review_of
from platform.reports.review_page import render_page
from platform.tracking.champion import set_challenger, set_champion
from platform.tracking.descriptions import MAX_DESCRIPTION_LENGTH, link_runs
from platform.tracking.gate import apply_result, load_test_set, run_gate, store_test_set
from platform.tracking.packaging import register
from platform.tracking.records import RunRecord
from platform.tracking.run_log import PARENT, RunLog
from platform.tracking.store import CARD, LESSONS, PAGE, Store, page_route
from platform.tracking.tags import LEFT_FOR_REVIEW, MADE_CHAMPION, GateResult, Promotion, in_minutes, review_tag
from platform.tracking.versions import aliased, check_name, find_entry, write_record
from platform.workflows.naming import check_kind
from trainables.evaluation.labelled import TestSet
from trainables.models.base import Model
from trainables.models.classifier.report import Report
from trainables.recipes.outcome import GateScores, Outcome
from trainables.support.errors import InputError

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Entry:
    outcome: Outcome
    run_id: str
    about_run: Callable[[Review], Review] = lambda review: review  # adds what only the command knows
    tags: Mapping[str, str] = field(default_factory=dict)  # a search's winner has `search`
    for_review: bool = False  # moving `champion` is left to a person
    again: bool = False  # a version that is registered already meets the gate once more, unless it is the champion
    method_file: Path | None = None
    champion_report: Report | None = None  # saves loading the champion again


def with_test_scores(store: Store, name: str, outcome: Outcome, test: TestSet | None) -> Outcome:
    """Score a model that has relations on `test`, or else on the name's stored test set."""
    return outcome.tested_on(test or load_test_set(store, name, outcome.model)) if outcome.model.relations else outcome


def admit(store: Store, name: str, entry: Entry) -> Promotion:
    """Hold the store's lock. Each step is safe to repeat after a crash, and `champion` moves last."""
    outcome = entry.outcome
    registered = register(store, name, outcome.model, entry.run_id, outcome.tags | dict(entry.tags))
    version, verdict, is_champion = registered.version, registered.tags.get("verdict"), "champion" in registered.aliases
    undecided = not verdict or (entry.again and not is_champion)
    if (undecided or entry.again or "review" not in registered.tags) and (ours := outcome.gate_scores):
        if undecided and outcome.test:
            store_test_set(store, name, entry.run_id, outcome.test.test)
        result, theirs = GateResult.from_tags(registered.uri, registered.tags), None
        if not result or (undecided and not is_champion):
            result, theirs = run_gate(store, name, version, ours, entry.method_file)
        elif result.champion:
            with suppress(InputError):  # that version may have been deleted before the search was resumed
                theirs = ours.of_rival(store.load(f"models:/{name}/{result.champion_version}", entry.method_file))
        shown = result.verdict(entry.for_review) if undecided else str(verdict)
        _review(store, name, version, entry, theirs, verdict=shown, gate=result)
        if undecided and not is_champion and aliased(store, name, "champion") != result.champion_version:
            return admit(store, name, entry)  # a command with another home, and so another lock, has moved it meanwhile
        verdict = apply_result(store, name, version, result, entry.for_review) if undecided else verdict
    elif not verdict:
        verdict = _admit_untested(store, name, version, entry)
    return Promotion(name, version, sorted(store.client.get_model_version(name, str(version)).aliases), verdict)


def _review(store: Store, name: str, version: int, entry: Entry, theirs: GateScores | None, **parts: Any) -> None:
    try:
        review = replace(review_of(entry.outcome, theirs), **parts)
        attach_review(store, name, version, entry.outcome.model, entry.about_run(review))
    except Exception as error:
        if not (parts.get("gate") and (search := entry.tags.get("search"))):
            raise
        # A search's winner is worth more than its page.
        log.warning("Version %d has no review page: %r. `tune --resume %s` adds it.", version, error, search)


def _admit_untested(store: Store, name: str, version: int, entry: Entry) -> str | None:
    """Only a search's winner is given a verdict, which tells a resumed search to leave `champion` alone."""
    previous = aliased(store, name, "champion")
    predecessor = _predecessor(store, name, previous, version, entry) if previous and previous != version else None
    verdict = f"{LEFT_FOR_REVIEW if entry.for_review else MADE_CHAMPION}: there is no test set"
    _review(store, name, version, entry, None, verdict=verdict, predecessor=predecessor)
    if not entry.for_review:
        set_champion(store, name, version, "teach", entry.outcome.reason)
        if predecessor and (fall := predecessor.comparison) and fall.looks_worse:
            log.warning(
                "It looks worse than version %d, which it replaces: %s fell from %.1f to %.1f on %s. "
                "With --test FILE, a worse version does not become champion. To go back, run:\n  %s",
                *(previous, fall.metric, fall.before, fall.now, fall.measured_on),
                shlex.join(["relatune", "registry", "rollback", name, *home_option(store.home)]),
            )
    if "search" not in entry.tags:
        return None
    set_challenger(store, name, version)
    write_record(store, name, version, "verdict", verdict)
    return verdict


def _predecessor(store: Store, name: str, previous: int, version: int, entry: Entry) -> Predecessor:
    """With no test set, a classifier is compared with the version that it replaces on the examples that both tested."""
    if not (report := entry.outcome.report):
        compare = f"relatune registry compare {name} {previous} {version} --test FILE"
        return Predecessor(previous, why_not=f"that takes a test set: {compare}")
    try:
        earlier = entry.champion_report or store.load(f"models:/{name}/{previous}", entry.method_file).report()
    except (InputError, OSError) as error:
        log.warning("Cannot compare it with version %d, the champion: %s", previous, error)
        return Predecessor(previous, why_not=f"that version cannot be used ({masked(str(error))[:500].rstrip('.')})")
    if comparison := compare_answers(held_out_answers(earlier), held_out_answers(report)):
        return Predecessor(previous, comparison)
    return Predecessor(previous, why_not="no example was tested by both, and there is no test set")


def attach_review(store: Store, name: str, version: int, model: Model, review: Review) -> None:
    """Log the card and the page under the version's run, and make the card its description. Safe to repeat.

    Pass all text as it is: it is escaped here. The `review` record is written last, and so says that all is there.
    """
    client, entry = store.client, find_entry(store, name, str(version))
    if not (run_id := entry.run_id):
        raise ValueError(f"Version {version} of {name} has no run to hold its review.")
    review = replace(review, registered=in_minutes(entry.created), next_steps=_next_steps(store, name, version, review))
    # Without "./", MLflow's viewer of artifacts follows the link in the same tab, and goes on showing the card.
    link = f"./{page_route(client.get_run(run_id).info.experiment_id, run_id)}"
    sections = card_sections(name, version, model, review, link, store.registry_command("promote", name, str(version)))
    files = {PAGE: render_page(name, version, model, review), CARD: "\n\n".join(sections) + "\n"}
    with tempfile.TemporaryDirectory() as folder:
        for file, text in files.items():
            Path(folder, file).write_text(text, encoding="utf-8", errors="replace")
        client.log_artifacts(run_id, folder)
    description = ""
    for section in sections:  # whole ones only, since a cut could undo an escape
        if len(description) + len(section) + 2 <= MAX_DESCRIPTION_LENGTH:
            description += f"{section}\n\n"
    client.update_model_version(name, str(version), description.rstrip().encode(errors="replace").decode())
    link_runs(store, name, version, run_id)
    accuracies = accuracies_of(review)
    if review.f1_scores:
        client.set_model_version_tag(name, str(version), "f1", f"{review.f1_scores[0].f1:.1f}")
    elif accuracies:
        client.set_model_version_tag(name, str(version), "accuracy", f"{accuracies[0].accuracy:.2f}%")
    write_record(store, name, version, "review", review_tag(accuracies, review.f1_scores))


def _next_steps(store: Store, name: str, version: int, review: Review) -> dict[str, list[str]]:
    """Return how to overrule or complete the verdict. They name a version, and so mean the same after later moves."""
    if not review.verdict.startswith(MADE_CHAMPION):
        return {"To make it champion": store.registry_command("promote", name, str(version))}
    before = review.predecessor.version if review.predecessor else review.gate and review.gate.champion_version
    return {f"To go back to version {before}": store.registry_command("promote", name, str(before))} if before else {}


def register_lesson(
    home: Path, name: str, entry: Entry, test: TestSet | None, command: Sequence[str]
) -> tuple[Promotion, Outcome]:
    """Give the new version, and the outcome with its scores on `test` or else on the name's stored test set."""
    check_name(name)
    store, base = Store.open(home), command.index("--model") + 1
    with store.lock():
        check_kind(store, name, "classifier")
        outcome = with_test_scores(store, name, entry.outcome, test)
        command = [*command[:base], _pinned(store, command[base]), *command[base + 1 :]]
        sizes = {"relations": len(outcome.model.relations), "examples": len(outcome.model.sentences)}
        record = RunRecord(settings=sizes, metrics=outcome.metrics())
        tags = outcome.tags | {"command": shlex.join(command)}
        about = partial(replace, commands={"Teach it again": command}, facts={"Base model": command[base]})
        with RunLog(store, f"teach-{name}", tags, record, experiment_name=LESSONS) as run_log:
            entry = replace(entry, outcome=outcome, run_id=run_log.run_ids[PARENT], about_run=about)
            promotion = admit(store, name, entry)
            store.client.update_run(run_log.run_ids[PARENT], name=f"version {promotion.version} of {name}")
    return promotion, outcome


def _pinned(store: Store, base: str) -> str:
    """Name a registered model by its number, since an alias moves on. The lock has been held since it was loaded."""
    found = re.fullmatch(r"models:/([^/@]+)@([\w-]+)", base)
    version = aliased(store, found[1], found[2]) if found else None
    return f"models:/{found[1]}/{version}" if found and version else base
