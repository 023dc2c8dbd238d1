"""Tells a file's format from its content, and goes through its rows: each gives an entry or a problem."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from trainables.data.corpus import Instance
from trainables.errors import InputError, some
from trainables.formats.readers.columns import Columns
from trainables.formats.readers.delimited import read_delimited
from trainables.formats.readers.entities import MARK
from trainables.formats.readers.fewrel import quick_instance
from trainables.formats.readers.json_rows import read_json
from trainables.formats.readers.problems import Problem, Rows, quote
from trainables.formats.readers.rows import parse_row
from trainables.formats.readers.semeval import RECORD, read_marked_lines, read_semeval
from trainables.formats.readers.source import MAX_ROW, Source
from trainables.formats.readers.workbook import read_workbook

_UNREAD = {
    b"\xd0\xcf\x11\xe0": "an old XLS workbook, or one with a password. Save it as XLSX with none",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
}
_JSON = re.compile(r'\s*(?:\{\s*(?:["\'}]|$)|\[\s*(?:[\[{"\]]|$))')
_MOST_BLANK_LINES = 10_000  # before the first that is not


class Entry(NamedTuple):
    """A good row: its number, its instance and its own columns."""

    row: int
    instance: Instance
    fields: dict[str, Any]
    text: str | None  # the sentence as it was written, less its marks; None where it came as tokens


def scan(source: Source, columns: Columns, labelled: bool) -> Iterator[Entry | Problem]:
    """Raises `InputError` only for what spoils the whole file."""
    for row in _rows(source, columns):
        if isinstance(row, Problem):
            yield row
            continue
        number, fields = row
        if not columns.chosen and (quick := quick_instance(fields)) and quick.relation:
            yield Entry(number, quick, fields, None)
            continue
        try:
            instance, text, label, warnings = parse_row(fields, columns)
        except InputError as error:
            yield Problem(number, str(error))
            continue
        if labelled and instance.relation is None:
            yield Problem(number, no_relation(fields, columns))
            continue
        for warning in warnings:
            yield Problem(number, warning, bad=False)
        if label and instance.relation:
            source.labels.setdefault(instance.relation, label)
        yield Entry(number, instance, fields, text)


def no_relation(fields: dict[str, Any], columns: Columns) -> str:
    """Why a row that must be labelled is bad."""
    if "relation" in columns.layout(fields):
        return "it has no relation"
    return (
        f"it has no relation, as no column is named relation or label (found: {some(map(quote, fields))}); "
        "name yours with --columns relation=NAME"
    )


def _rows(source: Source, columns: Columns) -> Rows:
    start = source.stream.peek(4)
    if start.startswith(b"PAR1"):
        from trainables.formats.readers.parquet import read_parquet  # PyArrow's Parquet library is slow to load

        return read_parquet(source, columns)
    if start.startswith(b"PK\x03\x04"):
        return read_workbook(source, columns)
    for signature, kind in _UNREAD.items():
        if start.startswith(signature):
            raise InputError(f"{source.name} is {kind}.")
    first = [source.text.readline(MAX_ROW + 1)]
    while first[-1].isspace() and len(first[-1]) <= MAX_ROW and len(first) < _MOST_BLANK_LINES:
        first.append(source.text.readline(MAX_ROW + 1))
    line = first[-1]
    if not line:
        raise InputError(f"{source.name} is empty.")
    if "\0" in line:
        raise InputError(f"{source.name} is not UTF-8 text, XLSX or Parquet: it holds NUL bytes.")
    if _JSON.match(line) or (source.suffix in (".json", ".jsonl", ".ndjson") and line.strip()):
        return read_json(source, first, columns)
    lines = source.lines(first)
    if source.suffix not in (".csv", ".tsv") and MARK.search(line):
        return read_semeval(lines) if RECORD.match(line) else read_marked_lines(lines)
    return read_delimited(lines, columns, source.name, source.suffix)
