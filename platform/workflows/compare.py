"""Scores two versions of a registered model on the same pairs."""

from collections.abc import Sequence
from pathlib import Path

from platform.runs.testing import check_taught, score_model, warn_of_unfair_test
from platform.tracking.catalog import find_entry
from platform.tracking.store import Store
from platform.tracking.testsets import load_test_set
from trainables.errors import InputError
from trainables.evaluation.labelled_pairs import LabelledPairs
from trainables.evaluation.pair_scores import PairScores
from trainables.formats.readers.columns import Columns


def compare_versions(
    store: Store,
    name: str,
    versions: Sequence[str],
    file: Path | None,
    columns: Columns,
    skip_bad_rows: bool,
    none_label: str | None,
    method_file: Path | None,
) -> tuple[list[int], list[PairScores]]:
    """The versions' numbers, and their scores on `file` or else on the test set that is stored with the name."""
    entries = [find_entry(store, name, version) for version in versions]
    models = [check_taught(store.load(e.uri, method_file), f"Version {e.version} of {name}") for e in entries]
    own = [model.examples.none_label for model in models if model.examples.none_label]
    if file:
        test = LabelledPairs.read(file, columns, skip_bad_rows, none_label, own[-1] if own else None)
    elif stored := load_test_set(store, name):
        test = stored.with_none(none_label)
    else:
        raise InputError(f"{name} has no test set. Give --test FILE here, or to `teach --name {name}` to store one.")
    test = test.with_none(*own)
    for entry, model in zip(entries, models, strict=True):
        warn_of_unfair_test(model, test, f"version {entry.version}")
    return [entry.version for entry in entries], [score_model(model, test) for model in models]
