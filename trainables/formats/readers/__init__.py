"""Readers turn a user's file, in any format of docs/reference/formats.md, into instances."""

import gc
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from trainables.data.corpus import Corpus, Instance
from trainables.errors import InputError
from trainables.formats.readers.columns import USUAL_COLUMNS, ColumnError, Columns
from trainables.formats.readers.offsets import Evidence
from trainables.formats.readers.problems import quote, without_problems
from trainables.formats.readers.rows import Parsed, parse_relations
from trainables.formats.readers.scan import scan
from trainables.formats.readers.source import open_source
from trainables.formats.readers.warnings import with_warnings

log = logging.getLogger(__name__)


class Record(NamedTuple):
    """An instance, the number of its row in the user's file, and that row's own columns."""

    row: int
    instance: Instance
    fields: dict[str, Any]


def read_records(
    source: Path | BinaryIO, columns: Columns = USUAL_COLUMNS, skip_bad_rows: bool = False, labelled: bool = False
) -> Iterator[Record]:
    """Stream a file's instances in order. If they must be `labelled`, a row with no relation is bad."""
    columns = replace(columns, relation_optional=not labelled)
    with open_source(source) as opened:
        for entry in without_problems(scan(opened, columns, labelled), opened.name, skip_bad_rows):
            yield Record(entry.row, entry.instance, entry.fields)


def read_labelled(
    path: Path, columns: Columns = USUAL_COLUMNS, skip_bad_rows: bool = False
) -> tuple[list[Record], Corpus]:
    """The labelled instances of a file, as records and, in the same order, as a corpus."""
    with _collector_paused(), open_source(path, whole=True) as source:
        items = with_warnings(scan(source, columns, labelled=True))
        entries = without_problems(items, source.name, skip_bad_rows)
        records = [Record(entry.row, entry.instance, entry.fields) for entry in entries]
        return records, Corpus.of((record.instance for record in records), source.labels)


def read_corpus(path: Path, columns: Columns = USUAL_COLUMNS, skip_bad_rows: bool = False) -> Corpus:
    """The labelled instances of a file. Published data sets come as tokens, and their repeats pass unremarked."""
    with _collector_paused(), open_source(path, whole=True) as source:
        items = with_warnings(scan(source, columns, labelled=True), raw_text_only=True)
        entries = without_problems(items, source.name, skip_bad_rows)
        return Corpus.of([entry.instance for entry in entries], source.labels)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Rows hold no cycles, and searching them for some takes longer than reading them."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


def parse_given(row: str | Mapping[str, Any], relation: str | None = None) -> list[Parsed]:
    """A row that a program gave, once for each relation that it lists. `relation` takes the place of those."""
    if not isinstance(row, str | Mapping):
        raise InputError(f"An instance is a marked sentence or a mapping, not {quote(row)}.")
    try:
        found = parse_relations({"text": row} if isinstance(row, str) else row, USUAL_COLUMNS, Evidence(), relation)
    except InputError as error:
        message = error.fault if isinstance(error, ColumnError) else str(error)
        raise InputError(f"{message[0].upper()}{message[1:]}.") from None
    for warning in found[0].warnings:
        log.warning("%s%s.", warning[0].upper(), warning[1:])
    return found
