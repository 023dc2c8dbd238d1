"""Registers the winner of a search of `finetune`. It follows the rules for a taught model."""

from dataclasses import replace

from platform.runs.finetuning import FinetuneOutcome, FinetunePlan
from platform.runs.registry import Promotion
from platform.search.commands import commands
from platform.search.definition import Search, search_folder
from platform.search.journal import Journal
from platform.tracking.store import Store
from platform.workflows.review import importances_or_none
from platform.workflows.teach import Entry, Taught, admit, review_of, score_for_gate


def promote_finetuned(
    store: Store,
    name: str,
    search: Search,
    plan: FinetunePlan,
    journal: Journal,
    outcome: FinetuneOutcome,
    run_id: str,
    for_review: bool,
) -> tuple[Promotion, FinetuneOutcome]:
    """The outcome comes back with its scores on the test set, which is read only here."""
    assert journal.winner
    taught = Taught(outcome.classifier, outcome.classifier.report())
    with store.lock():
        tested = score_for_gate(store, name, taught.model, plan.test)
        review = replace(
            review_of(taught, tested),
            commands=commands(search, len(journal.trials), search_folder(store.home, search.name) / "best.json"),
            facts={
                "Search": f"{search.name}, trial {journal.winner.number}",
                "Started from": f"{taught.model.origin['start']}, with F1 {outcome.before.summary.f1:.1f} untrained",
                "Fine-tuned": "yes" if outcome.trained else "no, since that did not raise F1",
            },
            search=journal,
            objective=plan.objective,
            importances=importances_or_none(journal),
        )
        entry = Entry(taught, tested, review, run_id, {"search": search.name, "space": plan.space.name}, for_review)
        return admit(store, name, entry, store.home), replace(outcome, test=tested)
