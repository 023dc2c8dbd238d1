"""Where a command's rows go: standard output, or a file that is written whole or not at all."""

import io
import json
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from platform.cli.output import printable
from trainables.errors import InputError
from trainables.files import replacing

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=str).encode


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
    if out.exists() and not (out.is_file() or out.is_dir()):  # a pipe or a device, which must not be replaced
        with out.open("w", **text) as stream:
            yield stream
        return
    with new_file(out, inputs) as partial, partial.open("w", **text) as stream:
        yield stream


@contextmanager
def new_file(out: Path, inputs: Sequence[Path | None]) -> Iterator[Path]:
    """A temporary file, which then takes the place of `out`."""
    out = out.expanduser().resolve()
    if not out.parent.is_dir():
        raise InputError(f"Cannot write {out}: its folder does not exist.")
    if out.exists() and not out.is_file():
        raise InputError(f"Cannot write {out}: it is a {'folder' if out.is_dir() else 'pipe or a device'}.")
    if out.exists() and _is_input(out.stat(), inputs):
        raise InputError(f"--out would replace {out}, which is an input. Name another file.")
    with replacing(out) as partial:
        yield partial


def _is_input(file: os.stat_result, inputs: Sequence[Path | None]) -> bool:
    """Under any name. The path `-` is standard input."""
    paths = [path.expanduser() for path in inputs if path]
    read = [os.fstat(0) if str(path) == "-" else path.stat() for path in paths if str(path) == "-" or path.exists()]
    return stat.S_ISREG(file.st_mode) and any(os.path.samestat(file, other) for other in read)


class _Terminal(io.StringIO):
    """Standard output, where users' text must not act on the screen."""

    def write(self, text: str) -> int:
        return sys.stdout.write(printable(text))


def json_line(row: dict[str, Any]) -> str:
    """A row of JSON Lines, without its line break."""
    try:
        return _encode(row)
    except ValueError:  # NaN, as data frames write a missing number, is not JSON
        return _encode(json.loads(json.dumps(row, default=str), parse_constant=lambda _: None))
