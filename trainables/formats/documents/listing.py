"""Finds the files below a folder, and tells which of them are Relatune's own results."""

import logging
import re
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from trainables.formats.outputs import real_path, written_as
from trainables.formats.readers.columns import USUAL_COLUMNS
from trainables.formats.readers.detection import read_rows
from trainables.formats.readers.problems import Problem
from trainables.formats.readers.source import open_source
from trainables.support.errors import InputError

log = logging.getLogger(__name__)

# The first columns of `extract`'s tables of triples and of entities, and of a graph's tables of edges and evidence.
RESULT_COLUMNS = (
    "source head head_type head_start head_end relation tail tail_type tail_start tail_end score sentence".split(),  # noqa: SIM905
    "source entity type start end sentence".split(),  # noqa: SIM905
    "id head relation tail decision".split(),  # noqa: SIM905
)


def identity(path: Path) -> object:
    """Return a value that is equal for all the paths of one file, hard links included."""
    try:
        found = path.stat()
    except OSError:
        return real_path(path)
    return (found.st_dev, found.st_ino) if found.st_ino else real_path(path)


def visible_files(folder: Path) -> Iterator[Path]:
    """Yield all files below the folder but hidden ones and Word's lock files. Links are followed, to each folder once.

    Links come last, so that a file with several paths is first met under its own.
    """
    top, seen, waiting, links = real_path(folder), set[object](), deque([folder]), deque[Path]()
    while waiting or links:
        path = (waiting or links).popleft()
        try:
            if path.is_file():
                yield path
            elif not path.is_dir():
                log.warning("Passed over %s, which is no file or folder, and leads to none.", path)
            elif real_path(path) in top.parents:
                log.warning("Passed over %s, which leads to a folder that holds %s.", path, folder)
            elif identity(path) not in seen:
                seen.add(identity(path))
                for child in sorted(path.iterdir()):
                    if not child.name.startswith((".", "~$")):
                        (links if child.is_symlink() else waiting).append(child)
        except OSError as error:
            log.warning("Passed over a folder: %s", error)


def is_result(file: Path, tables: Collection[str], names: Collection[str]) -> bool:
    """Tell whether it holds a model's answers, or the saved text of a document that has one of the `names`.

    A table of `extract`'s is also known by its columns, so it may have been renamed or edited.
    """
    if kind := written_as(file):
        return kind == "results" or (kind == "text" and file.stem in names)
    return file.suffix.lower() in tables and file.is_file() and _has_result_columns(file)


def _has_result_columns(table: Path) -> bool:
    with suppress(InputError), open_source(table) as source:
        # A table with no rows has only its header, and a large JSON file is not parsed just to see its first row.
        if table.suffix.lower() not in (".xlsx", ".parquet", ".jsonl", ".ndjson"):
            return _begins_with_ours(re.findall(r"\w+", source.text.readline(1000)))
        first = next(iter(read_rows(source, USUAL_COLUMNS)), None)
        row = None if first is None or isinstance(first, Problem) else first[1]
        return isinstance(row, dict) and _begins_with_ours(list(row))
    return False


def _begins_with_ours(columns: list[str]) -> bool:
    return any(columns[: len(ours)] == ours for ours in RESULT_COLUMNS)
