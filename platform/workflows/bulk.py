"""`--workers` of `predict` and `extract`: Ray Data answers every batch first, and keeps each result in a file.

The command then runs as it does in one process, but looks its batches up. So its rows and their order cannot differ. A
file is named by a hash of the model, the options and the batch, so a later run reuses exactly what still holds.
"""

from __future__ import annotations

import hashlib
import json
import logging
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from platform.cli.output import others_to
from trainables.errors import InputError
from trainables.files import write_file
from trainables.formats.readers.problems import count
from trainables.launch.work import Answer, Work
from trainables.manifest import folder_hash
from trainables.progress import Progress

if TYPE_CHECKING:  # an exported model needs no torch
    from platform.runs.own_data import Model

log = logging.getLogger(__name__)

PARTS_FORMAT = 1  # of the files; it is part of their hash


@dataclass(frozen=True)
class Workers:
    """With a `number` of None, the work is done in this process."""

    number: int | None
    gpus: float | None
    method_file: Path | None
    out: Path | None

    def check(self, inputs: Sequence[Path], device: str) -> None:
        if self.number and any(
            str(file) == "-" or (file.exists() and not (file.is_file() or file.is_dir())) for file in inputs
        ):
            raise InputError("--workers reads its input twice, so it takes no pipe. Name a file or a folder.")
        if self.number and device != "cpu":
            raise InputError("With --workers, give --gpus-per-worker in place of --device.")

    @contextmanager
    def answering(self, model: Model, work: Work, batches: Callable[[], Iterable[Sequence[Any]]]) -> Iterator[Answer]:
        """The kept results are deleted once the block has ended well."""
        here = work.over(model)
        if not self.number:
            yield here
            return
        with tempfile.TemporaryDirectory() as scratch:
            model.save(saved := Path(scratch, "model"))
            out = self.out and self.out.expanduser()
            is_file = out and out.parent.is_dir() and (out.is_file() or not out.exists())
            folder = out.with_name(f".{out.name}.parts") if out and is_file else Path(scratch, "parts")
            parts = _Parts(folder, f"{PARTS_FORMAT} {folder_hash(saved)} {work}", work, here)
            self._run(parts, batches(), saved, Path(scratch, "ray.log"))
            yield parts.answer
            shutil.rmtree(folder, ignore_errors=True)

    def _run(self, parts: _Parts, batches: Iterable[Sequence[Any]], model: Path, ray_log: Path) -> None:
        from platform.execution.cluster import check_resources, ray_session
        from platform.runs.plan import gpus_by_default
        from trainables.launch import bulk

        assert self.number
        gpus = gpus_by_default(self.gpus)
        with others_to(ray_log), ray_session():
            check_resources("--workers", self.number, gpus)
            blocks = bulk.stored(parts.missing(batches))
            if parts.reused:
                log.info("Going on from %s in %s.", count(parts.reused, "finished part"), parts.folder)
            progress = Progress("part", len(blocks))
            results = bulk.answered(blocks, model, self.method_file, parts.work, self.number, gpus) if blocks else ()
            for done, (key, result) in enumerate(results, start=1):
                parts.keep(key, result)
                progress.reached(done)


@dataclass
class _Parts:
    folder: Path
    about: str  # the model and the options
    work: Work
    here: Answer
    reused: int = 0

    def _key(self, batch: Sequence[Any]) -> str:
        return hashlib.sha256(ascii([self.about, *map(self.work.content, batch)]).encode()).hexdigest()

    def missing(self, batches: Iterable[Sequence[Any]]) -> Iterator[tuple[str, Sequence[Any]]]:
        for batch in batches:
            if (self.folder / (key := self._key(batch))).exists():
                self.reused += 1
            else:
                yield key, batch

    def keep(self, key: str, result: str) -> None:
        if result:
            self.folder.mkdir(exist_ok=True)
            write_file(self.folder / key, result)

    def answer(self, batch: Sequence[Any]) -> list[Any]:
        """A batch whose file is missing or damaged is answered here."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            saved = json.loads((self.folder / self._key(batch)).read_bytes())
            for warning in saved["warnings"]:
                log.warning("%s", warning)
            return [self.work.from_json(*pair) for pair in zip(batch, saved["answers"], strict=True)]
        return self.here(batch)
