"""The finished parts of a long `extract` or `predict`, from which the same command goes on after an interruption.

A part holds the answers to one batch. Its file is named by a hash of the model, the options and the batch, so a later
run reuses exactly what still holds.
"""

import hashlib
import json
import logging
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from trainables.launch.work import BatchFunction, Work, stored_form
from trainables.support.errors import count
from trainables.support.files import replacing
from trainables.support.messages import caught_messages

log = logging.getLogger(__name__)

FORMAT = 3  # of the files; it is part of their hash
FIRST_WRITE_SECONDS = 20.0  # hashing a model takes up to a second or two, which a shorter run is spared


@dataclass
class Parts:
    """A folder of parts. `here` answers a batch that has none, and that answer is kept if it took `min_seconds`."""

    folder: Path
    hash_model: Callable[[], str]
    work: Work
    here: BatchFunction
    min_seconds: float
    reused: int = 0
    _unwritten: dict[str, str] = field(default_factory=dict)  # results, by the hash of their batch
    _started: float = field(default_factory=time.monotonic)
    _announced: bool = False

    @cached_property
    def _about(self) -> str:
        return f"{FORMAT} {self.hash_model()} {self.work}"

    def _batch_hash(self, batch: Sequence[Any]) -> str:
        return hashlib.sha256(ascii([*map(self.work.content, batch)]).encode()).hexdigest()

    def _file(self, batch_hash: str) -> Path:
        return self.folder / hashlib.sha256(ascii([self._about, batch_hash]).encode()).hexdigest()

    def missing(self, batches: Iterable[Sequence[Any]]) -> Iterator[tuple[str, Sequence[Any]]]:
        """Yield each batch that has no part, after the hash to `keep` its result under."""
        for batch in batches:
            if self._file(batch_hash := self._batch_hash(batch)).exists():
                self.reused += 1
            else:
                yield batch_hash, batch
        if self.reused:
            log.info("Going on from %s in %s.", count(self.reused, "finished part"), self.folder)
        self._announced = True

    def keep(self, batch_hash: str, result: str) -> None:
        """Only this user can read a part, since it may quote their texts."""
        if result:
            file = self._file(batch_hash)
            self.folder.mkdir(0o700, exist_ok=True)
            with replacing(file) as partial:
                partial.chmod(0o600)
                partial.write_text(result, encoding="utf-8")

    def answer(self, batch: Sequence[Any]) -> list[Any]:
        """Return the batch's answers, from its part unless that is missing or damaged."""
        if self.folder.is_dir():
            with suppress(OSError, ValueError, KeyError, TypeError):
                return self._read(batch)
        started = time.monotonic()
        with caught_messages() as warnings:
            answers = self.here(batch)
        if time.monotonic() - started >= self.min_seconds:
            self._unwritten[self._batch_hash(batch)] = stored_form(self.work, answers, warnings)
        if time.monotonic() - self._started >= FIRST_WRITE_SECONDS:
            self.write()
        return answers

    def _read(self, batch: Sequence[Any]) -> list[Any]:
        saved = json.loads(self._file(self._batch_hash(batch)).read_bytes())
        answers = [self.work.from_json(*pair) for pair in zip(batch, saved["answers"], strict=True)]
        if not self._announced:
            log.info("Going on from the finished parts in %s.", self.folder)
            self._announced = True
        for warning in saved["warnings"]:
            log.warning("%s", warning)
        return answers

    def write(self) -> None:
        """Write the results that wait in memory. A run that cannot keep its parts can still finish."""
        unwritten, self._unwritten = self._unwritten, {}
        try:
            for batch_hash, result in unwritten.items():
                self.keep(batch_hash, result)
        except OSError as error:
            log.warning("Cannot keep the finished work for a later run: %s.", error.strerror or error)
            self.min_seconds = float("inf")

    def delete(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
