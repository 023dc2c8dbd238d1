"""What a graph remembers of how it is read, and the names that it gives to documents."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from platform.workflows.loading import model_hash
from trainables.formats.outputs import real_path
from trainables.formats.readers.relations import read_relations, relation_rows
from trainables.graph.keys import digest
from trainables.graph.store import Reading, Store
from trainables.support.errors import InputError


@contextmanager
def opened_to_add(graph: Path) -> Iterator[Store]:
    """A new graph that a mistake in the input leaves empty is deleted again."""
    is_new = not (graph := graph.expanduser()).exists()
    with Store(graph, create=True) as store:
        try:
            yield store
        except InputError:
            if is_new and not store.database.one("select 1 from documents"):
                store.close()
                graph.unlink()
            raise


def graph_name(store: Store, path: str | Path) -> str:
    """A file in the graph's folder or below it is named from there, so that they can be moved together."""
    if "://" in str(path):
        return str(path)
    folder, given = real_path(store.database.path.parent), Path(os.path.abspath(Path(path).expanduser()))
    whole = real_path(given.parent) / given.name
    name = str(whole.relative_to(folder) if whole.is_relative_to(folder) else whole)
    return name.encode(errors="backslashreplace").decode()


@dataclass(frozen=True)
class ReadingOptions:
    """`extract`'s options that decide what is found. Paths are as `graph_name` gives them."""

    model: str | None = None
    relations: str | None = None
    threshold: float | None = None
    given_entities: bool | None = None
    spacy: str | None = None
    types: dict[str, str] | None = None
    rows: list[dict[str, Any]] | None = None  # of the table of relations, for when its file is gone

    def after(self, store: Store) -> Self:
        """Fill in what was not given from what the graph remembers, and read the table of relations again."""
        given = {name: value for name, value in vars(self).items() if value is not None}
        if self.model and Path(self.model).expanduser().is_dir():
            given["model"] = os.path.join(".", graph_name(store, self.model))
        if self.relations:
            given["relations"] = graph_name(store, self.relations)
        saved = store.setting("options", {"model": "starter"})
        if given.get("model", saved["model"]) != saved["model"]:
            saved.pop("threshold", None)  # it was chosen for the other model
        options = replace(self, **(saved | given))
        for table in (
            [Path(self.relations).expanduser()] if self.relations else filter(Path.is_file, options.table_at(store))
        ):
            options = replace(options, rows=relation_rows(read_relations(table)))
        return options

    def table_at(self, store: Store) -> list[Path]:
        return [store.database.path.parent / self.relations] if self.relations else []

    def model_at(self, store: Store) -> str:
        is_folder = str(self.model).startswith(("./", "/"))
        return str(store.database.path.parent.absolute() / str(self.model)) if is_folder else str(self.model)

    def reading(self, model_hash: str, threshold: float | None = None) -> Reading:
        key = digest(
            "r", model_hash, json.dumps([self.rows, self.threshold, self.given_entities, self.spacy, self.types])
        )
        return Reading(
            key, str(self.model).removeprefix("./"), (self.rows and json.dumps(self.rows)) or None, threshold
        )


def current_reading(store: Store) -> str | None:
    """Give the id of the reading that `graph add` would use now, where that can be told without loading a model."""
    try:
        options = ReadingOptions().after(store)
    except InputError:
        return None
    return options.reading(known).id if (known := model_hash(options.model_at(store))) else None
