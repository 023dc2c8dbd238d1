"""Where `predict` and `extract` answer their batches: in this process, or with `--workers` on Ray Data.

Ray Data answers every batch first, and keeps each result as a part. The command then runs as it does in one process,
but finds a part for each batch. So its rows and their order cannot differ.
"""

import logging
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from platform.cli.output import others_to
from platform.workflows.parts import Parts
from trainables.formats.outputs import hidden_beside, real_path
from trainables.launch.work import BatchFunction, Work
from trainables.models.base import Model
from trainables.models.storage import folder_hash
from trainables.support.errors import InputError
from trainables.support.files import scratch_folder
from trainables.support.progress import Progress

log = logging.getLogger(__name__)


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

    @cached_property
    def _gpus(self) -> float:
        """The driver's tool tells whether there can be a GPU, which spares most machines the import of torch."""
        if self.gpus is not None or not shutil.which("nvidia-smi"):
            return self.gpus or 0.0
        from platform.search.preparing import gpus_by_default

        return gpus_by_default(None)

    def device_for(self, device: str) -> str | None:
        """Give the device to load the model for, or None if that is the workers' GPUs."""
        return None if self.number and self._gpus else device

    @contextmanager
    def running(
        self, model: Model, work: Work, batches: Callable[[], Iterable[Sequence[Any]]]
    ) -> Iterator[BatchFunction]:
        """The finished parts are kept beside the output if the block fails or is interrupted."""
        here, out = work.over(model), self.out and real_path(self.out)
        if out and not (out.parent.is_dir() and (out.is_file() or not out.exists())):
            out = None  # a pipe or a device gets each row as it comes
        if not (self.number or out):
            yield here
            return
        with scratch_folder() as scratch:
            folder, saved = hidden_beside(out, "parts") if out else scratch / "parts", scratch / "model"
            hash_model = partial(folder_hash, saved) if self.number else model.content_hash
            parts = Parts(folder, hash_model, work, here, work.min_seconds)
            try:
                if self.number:
                    model.save(saved)
                    self._run(parts, batches(), saved, scratch / "ray.log")
                yield parts.answer
            except BaseException:
                if out:
                    parts.write()
                    if folder.is_dir():
                        log.info("The finished work is kept in %s. Run the command again to go on from there.", folder)
                raise
            parts.delete()

    def _run(self, parts: Parts, batches: Iterable[Sequence[Any]], model: Path, ray_log: Path) -> None:
        from platform.execution.cluster import check_resources, ray_session
        from trainables.launch import bulk

        assert self.number
        gpus = self._gpus
        with others_to(ray_log), ray_session():
            check_resources("--workers", self.number, gpus)
            blocks = bulk.stored(parts.missing(batches))
            progress = Progress("part", len(blocks))
            results = bulk.answered(blocks, model, self.method_file, parts.work, self.number, gpus) if blocks else ()
            for key, result in results:
                parts.keep(key, result)
                progress.update()
