"""Gives a registered version its model card and its review page."""

import tempfile
from pathlib import Path

from platform.reports.model_card import accuracies_of, card_sections
from platform.reports.review import Review
from platform.reports.review_page import render_page
from platform.runs.own_data import Model
from platform.runs.registry import review_tag
from platform.tracking.catalog import CARD, PAGE, page_route
from platform.tracking.store import Store

LONGEST_DESCRIPTION = 5000  # characters in MLflow's column


def attach_review(store: Store, name: str, version: int, model: Model, review: Review) -> None:
    """Log the card and the page under the version's run, and make the card its description. Safe to repeat.

    Pass all text as it is: it is escaped here. The `review` tag is set last, and so says that all the rest is there.
    """
    client = store.client
    run_id = client.get_model_version(name, str(version)).run_id
    if not run_id:
        raise ValueError(f"Version {version} of {name} has no run to hold its review.")
    files = {
        PAGE: render_page(name, version, model, review),
        CARD: "\n\n".join(card_sections(name, version, model, review, PAGE)) + "\n",
    }
    with tempfile.TemporaryDirectory() as folder:
        for file, text in files.items():
            Path(folder, file).write_text(text, encoding="utf-8", errors="replace")
        client.log_artifacts(run_id, folder)
    description = ""
    for section in card_sections(name, version, model, review, page_route(store, run_id)):
        if len(description) + len(section) + 2 <= LONGEST_DESCRIPTION:  # whole sections only: a cut could free markup
            description += f"{section}\n\n"
    client.update_model_version(name, str(version), description.rstrip().encode(errors="replace").decode())
    client.set_model_version_tag(name, str(version), "review", review_tag(accuracies_of(review), review.f1_scores))
