"""Goes through a file's rows: each gives entries or a problem."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from trainables.data.corpus import Instance
from trainables.errors import InputError, some
from trainables.formats.readers.columns import Columns
from trainables.formats.readers.detection import read_rows
from trainables.formats.readers.fewrel import quick_instance
from trainables.formats.readers.offsets import Evidence
from trainables.formats.readers.problems import Problem, quote
from trainables.formats.readers.rows import parse_relations
from trainables.formats.readers.source import Source

_ROWS_AHEAD = 1000


class Entry(NamedTuple):
    """A good row: its number, its instance and its own columns."""

    row: int
    instance: Instance
    fields: dict[str, Any]
    text: str | None  # the sentence as it was written, less its marks; None where it came as tokens


def scan(source: Source, columns: Columns, labelled: bool) -> Iterator[Entry | Problem]:
    """Raises `InputError` only for what spoils the whole file."""
    rows, evidence = read_rows(source, columns), Evidence()
    for row in rows:
        items = _items(row, source, columns, labelled, evidence)
        if not evidence.wanted:
            yield from items
            continue
        ahead = list(islice(rows, _ROWS_AHEAD))  # they may show how this row's offsets were counted
        for later in ahead:
            _items(later, source, columns, labelled, evidence)
        for again in (row, *ahead):
            yield from _items(again, source, columns, labelled, evidence)
        evidence.wanted = False


def _items(
    row: tuple[int, dict[str, Any]] | Problem, source: Source, columns: Columns, labelled: bool, evidence: Evidence
) -> list[Entry | Problem]:
    if isinstance(row, Problem):
        return [row]
    number, fields = row
    if not columns.chosen and (quick := quick_instance(fields)) and quick.relation:
        return [Entry(number, quick, fields, None)]
    try:
        parsed = parse_relations(fields, columns, evidence)
    except InputError as error:
        return [Problem(number, str(error))]
    instance, text, label, warnings = parsed[0]
    if labelled and instance.relation is None:
        return [Problem(number, _no_relation(fields, source, columns))]
    if label and instance.relation:
        source.labels.setdefault(instance.relation, label)
    items: list[Entry | Problem] = [Problem(number, warning, bad=False) for warning in warnings]
    wanted = parsed[:1] if columns.relation_optional else parsed  # a sentence to label is answered once
    return items + [Entry(number, each.instance, fields, text) for each in wanted]


def _no_relation(fields: dict[str, Any], source: Source, columns: Columns) -> str:
    if source.why_unlabelled or "relation" in columns.layout(fields):
        return source.no_relation
    return (
        f"it has no relation, as no column is named relation or label (found: {some(map(quote, fields))}); "
        "name yours with --columns relation=NAME"
    )
