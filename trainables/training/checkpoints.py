"""A run's state after a validation, kept on a local disk or in shared storage."""

import contextlib
import json
import logging
import uuid
from dataclasses import asdict, dataclass, field
from pathlib import Path

from pyarrow import fs
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import frombuffer, uint8

from trainables.errors import InputError, RunError
from trainables.methods.base import Weights

log = logging.getLogger(__name__)

FORMAT = 1


class StorageError(RunError):
    """A checkpoint could not be written. The run itself is sound, and can go on once there is room."""


@dataclass(frozen=True)
class Validation:
    """One validation. `metrics` has each setting's accuracy, and the training values' means since the last one."""

    step: int
    sentences: int
    seconds: float  # of training and validation so far
    time: float  # on the clock
    accuracy: float
    ci95: float
    metrics: dict[str, float]


def best_validation(history: list[Validation]) -> Validation:
    """The earliest of the most accurate."""
    return max(history, key=lambda point: point.accuracy)


@dataclass(frozen=True, eq=False)
class Checkpoint:
    history: list[Validation]
    latest: Weights
    best: Weights
    moments: Weights = field(default_factory=dict)  # the optimizer's, while the run has steps left


def open_storage(location: str) -> tuple[fs.FileSystem, str]:
    """The file system and path of a folder or of a URI such as `s3://bucket/prefix`."""
    if "://" in location:
        return fs.FileSystem.from_uri(location)
    return fs.LocalFileSystem(), str(Path(location).expanduser().resolve())


def check_storage(location: str) -> None:
    try:
        files, folder = open_storage(location)
        files.create_dir(folder)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot keep checkpoints in {location}: {error}") from None


class Checkpoints:
    """A folder that holds a run's two newest checkpoints, each one safetensors file."""

    def __init__(self, location: str) -> None:
        self.location = location
        self.files, self.folder = open_storage(location)

    def save(self, checkpoint: Checkpoint) -> None:
        record = json.dumps({"format": FORMAT, "history": [asdict(point) for point in checkpoint.history]})
        tensors = {"record": frombuffer(bytearray(record.encode()), dtype=uint8)}
        for part in ("latest", "moments") if checkpoint.best is checkpoint.latest else ("latest", "moments", "best"):
            tensors |= {f"{part}/{name}": tensor for name, tensor in getattr(checkpoint, part).items()}
        path = f"{self.folder}/{checkpoint.history[-1].step:09}.safetensors"
        # An object store shows a file only once it is whole. On a disk, a rename does that.
        partial = f"{path}.{uuid.uuid4().hex}" if self.files.type_name == "local" else path
        try:
            self.files.create_dir(self.folder)
            with self.files.open_output_stream(partial) as file:
                file.write(save(tensors))
            if partial != path:
                self.files.move(partial, path)
            for old in [saved for saved in self._paths() if saved <= path][2:]:
                self.files.delete_file(old)
        except OSError as error:
            with contextlib.suppress(OSError):
                self.files.delete_file(partial)
            raise StorageError(f"Cannot write a checkpoint to {self.location}: {error}") from None

    def load(self) -> Checkpoint | None:
        """The newest whole checkpoint."""
        for path in self._paths():
            try:
                with self.files.open_input_stream(path) as file:
                    tensors = load(file.read())
            except SafetensorError as error:
                log.warning("Passing over the damaged checkpoint %s: %s", path, error)
                continue
            record = json.loads(tensors.pop("record").numpy().tobytes())
            if record["format"] != FORMAT:
                raise RunError(f"{path} has checkpoint format {record['format']}. Upgrade Relatune to read it.")
            latest, best, moments = (
                {name.removeprefix(part): tensor for name, tensor in tensors.items() if name.startswith(part)}
                for part in ("latest/", "best/", "moments/")
            )
            return Checkpoint([Validation(**point) for point in record["history"]], latest, best or latest, moments)
        return None

    def delete(self) -> None:
        with contextlib.suppress(OSError):  # it may be gone, or the workers of a stopped trial may still be writing
            self.files.delete_dir(self.folder)

    def _paths(self) -> list[str]:
        found = self.files.get_file_info(fs.FileSelector(self.folder, allow_not_found=True))
        return sorted((file.path for file in found if file.extension == "safetensors"), reverse=True)
