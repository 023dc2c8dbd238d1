"""Where a command's rows go: standard output, or a file that is written whole or not at all."""

import io
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from platform.cli.output import printable
from trainables.formats.outputs import check_outputs, real_path, writing_output
from trainables.formats.writers import BINARY_FORMATS, BYTE_ORDER_MARK, TABLE_FORMATS, Rows, write_table
from trainables.support.errors import InputError

_ENDINGS = {".ndjson": "jsonl", ".htm": "html", ".cql": "cypher"}  # besides the formats' own names


@dataclass(frozen=True)
class Output:
    """A file, or standard output. It is opened before any work is done, and a file is replaced once all is."""

    path: Path | None
    format: str
    overwrite: bool

    @classmethod
    def of(
        cls,
        path: Path | None,
        format: str | None,
        overwrite: bool,
        formats: Sequence[str] = TABLE_FORMATS,
        advice: str = "For any other name, give --format.",
    ) -> "Output":
        """The format is the one given, or that of the file's ending. A pipe or a device gets JSON Lines by default."""
        ending = path.suffix.lower() if path else ""
        if not format and (format := _ENDINGS.get(ending, ending[1:])) not in formats:
            if path and not is_stream(path):
                known = " ".join(f".{name}" for name in formats)
                raise InputError(f"Cannot tell what to write to {path}: its name must end in one of {known}. {advice}")
            format = "jsonl"
        if not path and format in BINARY_FORMATS:
            raise InputError(f"--format {format} needs a file. Name one with --out.")
        return cls(path, str(format), overwrite)

    def opened(self, inputs: Sequence[Path | None]) -> AbstractContextManager[Any]:
        """Give a stream of text, or a path for a binary format."""
        if self.path and self.format in BINARY_FORMATS:
            return new_file(self.path, self.overwrite)
        return destination(self.path, inputs, self.overwrite)

    def write_table(self, target: Any, rows: Rows, columns: Sequence[str]) -> None:
        """`target` is what `opened` gave."""
        if self.path and self.format in ("csv", "tsv"):
            target.write(BYTE_ORDER_MARK)
        write_table(target, self.format, rows, columns)


def check_destinations(outs: Sequence[Path | None], inputs: Sequence[Path | None], overwrite: bool) -> None:
    """Refuse, before any work is done, what could not be written or would replace something of the user's."""
    files, read = [out for out in outs if out and not is_stream(out)], _identities(inputs)
    places = set[Path]()
    for out in files:
        if (place := real_path(out)) in places:
            raise InputError(f"Two outputs would be written to {out}. Give each a file of its own.")
        places.add(place)
        if place.is_dir():
            raise InputError(f"Cannot write {out}: it is a folder.")
        if place.exists() and _identity(place.stat()) in read:
            raise InputError(f"The output would replace {out}, which is an input. Name another file.")
    check_outputs(files, overwrite)


@contextmanager
def destination(out: Path | None, inputs: Sequence[Path | None], overwrite: bool) -> Iterator[TextIO]:
    """Yield standard output, or a file that is replaced only once all of it is written."""
    # A JSON input may hold half of a surrogate pair, which only an escape can spell.
    text: dict[str, Any] = {"encoding": "utf-8", "errors": "backslashreplace", "newline": ""}
    if out is None:
        sys.stdout.reconfigure(**text)  # type: ignore[union-attr]
        if stat.S_ISREG((target := os.fstat(1)).st_mode) and _identity(target) in _identities(inputs):
            raise InputError("Standard output goes to a file that is an input. Send it to another file.")
        yield _Terminal() if sys.stdout.isatty() else sys.stdout
        return
    if is_stream(out):  # it must not be replaced, nor cut short if it stands for a file that the shell appends to
        with out.expanduser().open("a", **text) as stream:
            yield stream
        return
    with new_file(out, overwrite) as partial, partial.open("w", **text) as stream:
        yield stream


@contextmanager
def new_file(out: Path, overwrite: bool) -> Iterator[Path]:
    """Yield a temporary file, which then takes the place of `out`."""
    if not real_path(out).parent.is_dir():
        raise InputError(f"Cannot write {out}: its folder does not exist.")
    if is_stream(out):
        raise InputError(f"Cannot write {out}: it is a pipe or a device.")
    with writing_output(out, "results", overwrite) as partial:
        yield partial


def is_stream(out: Path) -> bool:
    """Tell whether it is a pipe, a device, or a name for an open descriptor such as `/dev/stdout`."""
    out = out.expanduser()
    is_descriptor = str(out) in ("/dev/stdout", "/dev/stderr") or str(out.parent) in ("/dev/fd", "/proc/self/fd")
    return is_descriptor or (out.exists() and not (out.is_file() or out.is_dir()))


def _identities(inputs: Sequence[Path | None]) -> set[tuple[int, int]]:
    """Return the files that are read, under any name. The path `-` is standard input."""
    paths = [path.expanduser() for path in inputs if path]
    read = (os.fstat(0) if str(path) == "-" else path.stat() for path in paths if str(path) == "-" or path.exists())
    return set(map(_identity, read))


def _identity(file: os.stat_result) -> tuple[int, int]:
    return file.st_dev, file.st_ino


class _Terminal(io.StringIO):
    """Standard output, where users' text must not act on the screen."""

    def write(self, text: str) -> int:
        return sys.stdout.write(printable(text))
