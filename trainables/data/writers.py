"""Writes rows for a spreadsheet."""

import csv
import json
import re
from collections.abc import Iterable
from typing import Any, TextIO

from trainables.data.readers.delimited import FORMULA

_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


class CsvWriter:
    """Writes rows in which no cell is a formula. Open the file with `newline=""`."""

    def __init__(self, file: TextIO, separator: str = ",") -> None:
        self._writer = csv.writer(file, delimiter=separator)

    def write(self, values: Iterable[Any]) -> None:
        self._writer.writerow([_guarded(as_cell(value)) for value in values])


def as_cell(value: Any) -> str | float:
    """None is an empty cell, and a list or an object is JSON."""
    if isinstance(value, str) or type(value) in (int, float):
        return value
    return "" if value is None else json.dumps(value, ensure_ascii=False)


def _guarded(cell: str | float) -> str | float:
    """An apostrophe makes a spreadsheet take the cell as text. The CSV reader takes it off again."""
    if isinstance(cell, str) and FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell
