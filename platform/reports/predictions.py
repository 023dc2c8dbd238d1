"""What `predict` writes: each input row's own columns, and then the answer."""

import io
import json
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from platform.cli.output import printable
from trainables.classifier import Classifier
from trainables.errors import InputError, some
from trainables.files import replacing
from trainables.formats.readers import Record
from trainables.formats.readers.problems import quote
from trainables.formats.writers import CsvWriter
from trainables.inference.predictor import Prediction

_ROWS_AT_ONCE = 1024
_FORMATS = {".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".tsv": "tsv"}
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=str).encode


def choose_format(given: str | None, out: Path | None) -> str:
    """What `--format` says, or else the ending of `--out`."""
    suffix = out.suffix.lower() if out else ""
    if not given and suffix in (".xlsx", ".xls", ".parquet"):
        raise InputError(f"Predictions are written as .jsonl, .csv or .tsv, not {suffix}. Spreadsheets open .csv.")
    return given or _FORMATS.get(suffix, "jsonl")


@contextmanager
def destination(out: Path | None, inputs: Sequence[Path | None]) -> Iterator[TextIO]:
    """Standard output, or a file that is replaced only once all of it is written."""
    # A JSON input may hold half of a surrogate pair, which only an escape can spell.
    text: dict[str, Any] = {"encoding": "utf-8", "errors": "backslashreplace", "newline": ""}
    if out is None:
        sys.stdout.reconfigure(**text)  # type: ignore[union-attr]
        if _is_input(os.fstat(1), inputs):
            raise InputError("Standard output goes to a file that is an input. Send it to another file.")
        yield _Terminal() if sys.stdout.isatty() else sys.stdout
        return
    out = out.expanduser()
    if out.is_dir() or not out.parent.is_dir():
        raise InputError(f"Cannot write {out}: {'it is a folder' if out.is_dir() else 'its folder does not exist'}.")
    if out.exists() and not out.is_file():  # a pipe or a device, which must not be replaced
        with out.open("w", **text) as stream:
            yield stream
        return
    out = out.resolve()
    if out.exists() and _is_input(out.stat(), inputs):
        raise InputError(f"--out would replace {out}, which is an input. Name another file.")
    with replacing(out) as partial, partial.open("w", **text) as stream:
        yield stream


def _is_input(file: os.stat_result, inputs: Sequence[Path | None]) -> bool:
    """Under any name. The path `-` is standard input."""
    paths = [path.expanduser() for path in inputs if path]
    read = [os.fstat(0) if str(path) == "-" else path.stat() for path in paths if str(path) == "-" or path.exists()]
    return stat.S_ISREG(file.st_mode) and any(os.path.samestat(file, other) for other in read)


class _Terminal(io.StringIO):
    """Standard output, where users' text must not act on the screen."""

    def write(self, text: str) -> int:
        return sys.stdout.write(printable(text))


def write_predictions(
    classifier: Classifier, records: Iterator[Record], stream: TextIO, format: str, **options: Any
) -> int:
    """Holds one batch at a time, and gives the number of rows."""
    classifier.predict([], **options)  # a model that cannot answer says so before any input is awaited
    table = None if format == "jsonl" else _Table(stream, "," if format == "csv" else "\t")
    rows = 0
    while batch := list(islice(records, _ROWS_AT_ONCE)):
        predictions = classifier.predict([record.instance for record in batch], **options)
        for record, prediction in zip(batch, predictions, strict=True):
            if table:
                table.write(record, prediction)
            else:
                answer = prediction.as_json()
                own = dict(zip(_own_names(tuple(record.fields), tuple(answer)), record.fields.values(), strict=True))
                stream.write(_as_json(own | answer) + "\n")
        stream.flush()
        rows += len(batch)
    return rows


def _as_json(row: dict[str, Any]) -> str:
    try:
        return _encode(row)
    except ValueError:  # NaN, as data frames write a missing number, is not JSON
        return _encode(json.loads(json.dumps(row, default=str), parse_constant=lambda _: None))


class _Table:
    """The first row settles the columns. Runners-up get `relation_2`, `score_2` and so on."""

    def __init__(self, stream: TextIO, separator: str) -> None:
        self.writer = CsvWriter(stream, separator)
        self.columns: dict[str, None] = {}

    def write(self, record: Record, prediction: Prediction) -> None:
        answer = prediction.as_json()
        for rank, choice in enumerate(answer.pop("top", ())[1:], start=2):
            answer |= {f"{name}_{rank}": value for name, value in choice.items()}
        if "nearest" in answer:
            answer["nearest"] = answer.pop("nearest")  # the widest column goes last
        if not self.columns:
            self.columns = dict.fromkeys(record.fields)
            self.writer.write([*_own_names(tuple(self.columns), tuple(answer)), *answer])
        if not record.fields.keys() <= self.columns.keys():
            new = some(quote(name) for name in record.fields if name not in self.columns)
            raise InputError(f"Row {record.row} has columns that the first row lacks ({new}). Write JSON Lines.")
        self.writer.write([*map(record.fields.get, self.columns), *answer.values()])


@lru_cache(maxsize=256)
def _own_names(names: tuple[str, ...], ours: tuple[str, ...]) -> list[str]:
    """An input column that has the name of one of ours, such as `relation`, is kept as `input_relation`."""
    taken, renamed = {name.lower() for name in (*names, *ours)}, []
    for name in names:
        if name.lower() in ours:
            while name.lower() in taken:
                name = f"input_{name}"
            taken.add(name.lower())
        renamed.append(name)
    return renamed
