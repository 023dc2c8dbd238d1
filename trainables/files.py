"""The one way to write a file or a folder: whole or not at all, whenever the process is killed."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from trainables.errors import InputError

UNFINISHED = ".relatune-"  # begins the name of whatever is still being written
_STAGED = f"{UNFINISHED}staged"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary file to write, which takes the place of `path` if the block ends without an error."""
    partial = path.with_name(f"{UNFINISHED}{uuid.uuid4().hex}")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_file(path: Path, content: bytes | str) -> None:
    """Write bytes, or text as UTF-8."""
    with replacing(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def replacing_folder(folder: Path) -> Iterator[Path]:
    """A temporary folder to fill, whose files then replace those of `folder`. Read them through `current`.

    An existing folder may be a mount point, which cannot be renamed. So the new files are staged inside it by one
    rename, and readers use that copy until all of them have been copied out.
    """
    exists = folder.exists()
    partial = (folder if exists else folder.parent) / f"{UNFINISHED}{uuid.uuid4().hex}"
    try:
        _unstage(folder, partial)  # finishes a write that was killed
        partial.mkdir(parents=True)
        yield partial
        partial.replace(folder / _STAGED if exists else folder)
        _unstage(folder, partial)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def current(folder: Path) -> Path:
    """Where the files of the last `replacing_folder` are all to be found."""
    return folder / _STAGED if (folder / _STAGED).is_dir() else folder


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Within the block, a file that is not as we wrote it gives one line that names it."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged ({type(error).__name__}: {error}). Restore it from a backup.") from None


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    """A JSON object of ours, less its `format`, which must not be a later release's."""
    with reading(path):
        content = json.loads(path.read_bytes())
        if (version := content.pop("format")) > newest:
            raise InputError(f"{path} has format {version}, and this release reads {newest}. Upgrade Relatune.")
        return content


def _unstage(folder: Path, scratch: Path) -> None:
    if (staged := current(folder)) != folder:
        for file in staged.iterdir():
            with replacing(folder / file.name) as partial:
                shutil.copyfile(file, partial)
        shutil.rmtree(staged.replace(scratch))
