"""A run's state after a validation, kept on a local disk or in shared storage."""

import contextlib
import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pyarrow import fs
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import from_numpy, frombuffer, uint8

from trainables.data.documents import Document, document_from_json, document_to_json
from trainables.methods.base import Weights
from trainables.support.checksums import CHECKSUM, array_checksum, is_intact
from trainables.support.errors import InputError, RunError, StorageError
from trainables.support.files import write_file
from trainables.training.history import Validation

log = logging.getLogger(__name__)

FORMAT = 3  # format 1 has no checksum, and up to 2 there are no `halfway` and `folds`
_ANSWERS = ("found", "halfway")  # each is a tensor that holds JSON


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """All that a run needs to go on, and the weights of its best validation."""

    history: list[Validation]
    latest: Weights
    best: Weights
    moments: Weights = field(default_factory=dict)  # the optimizer's, while the run has steps left
    found: Sequence[Document] = ()  # what cross-validation has found so far in held-out documents
    halfway: Sequence[Document] = ()  # the same, by weights halfway between the start's and the trained ones
    folds: Sequence[Weights] = ()  # what the run of each fold has learnt, if a search may average it with others


def open_storage(location: str) -> tuple[fs.FileSystem, str]:
    if "://" in location:
        return fs.FileSystem.from_uri(location)
    return fs.LocalFileSystem(), str(Path(location).expanduser().resolve())


def inside(storage: str, name: str) -> str:
    """Return a place within a folder, or within a URI that may have a query."""
    path, mark, query = storage.partition("?") if "://" in storage else (storage, "", "")
    return f"{path.rstrip('/')}/{name}{mark}{query}"


def check_storage(location: str) -> None:
    """Refuse a place that cannot hold checkpoints."""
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
        record = json.dumps({"format": FORMAT, "history": [point.to_json() for point in checkpoint.history]})
        texts = {"record": record}
        for name in _ANSWERS:
            if documents := getattr(checkpoint, name):
                texts[f"latest/{name}"] = json.dumps([document_to_json(one._replace(text="")) for one in documents])
        tensors = {name: frombuffer(bytearray(text.encode()), dtype=uint8) for name, text in texts.items()}
        for part in ("latest", "moments") if checkpoint.best is checkpoint.latest else ("latest", "moments", "best"):
            tensors |= {f"{part}/{name}": tensor for name, tensor in getattr(checkpoint, part).items()}
        for number, weights in enumerate(checkpoint.folds):
            tensors |= {f"fold {number}/{name}": tensor for name, tensor in weights.items()}
        tensors[CHECKSUM] = from_numpy(array_checksum({name: tensor.numpy() for name, tensor in tensors.items()}))
        path = f"{self.folder}/{checkpoint.history[-1].step:09}.safetensors"
        try:
            self.files.create_dir(self.folder)
            if self.files.type_name == "local":
                write_file(Path(path), save(tensors))
            else:  # an object store shows a file only once it is whole
                with self.files.open_output_stream(path) as file:
                    file.write(save(tensors))
            for old in [saved for saved in self._paths() if saved <= path][2:]:
                self.files.delete_file(old)
        except OSError as error:
            raise StorageError(f"Cannot write a checkpoint to {self.location}: {error}") from None

    def load(self) -> Checkpoint | None:
        """Return the newest whole checkpoint."""
        for path in self._paths():
            try:
                with self.files.open_input_stream(path) as file:
                    tensors = load(file.read())
                record = json.loads(tensors["record"].numpy().tobytes())
                if record["format"] > FORMAT:
                    raise RunError(f"{path} has checkpoint format {record['format']}. Upgrade Relatune to read it.")
                checked = record["format"] > 1 or CHECKSUM in tensors
                if checked and not is_intact({name: tensor.numpy() for name, tensor in tensors.items()}):
                    raise ValueError("its checksum is wrong")
            except (SafetensorError, ValueError, KeyError) as error:
                log.warning("Passing over the damaged checkpoint %s: %s", path, error)
                continue
            stored = [tensors.pop(f"latest/{name}", None) for name in _ANSWERS]
            answers = (json.loads(b"[]" if one is None else one.numpy().tobytes()) for one in stored)
            folds = len({name.partition("/")[0] for name in tensors if name.startswith("fold ")})
            latest, best, moments, *each = (
                {name.removeprefix(part): tensor for name, tensor in tensors.items() if name.startswith(part)}
                for part in ("latest/", "best/", "moments/", *(f"fold {number}/" for number in range(folds)))
            )
            history = [*map(Validation.from_json, record["history"])]
            found, halfway = ([*map(document_from_json, one)] for one in answers)
            return Checkpoint(history, latest, best or latest, moments, found, halfway, each)
        return None

    def exists(self) -> bool:
        return bool(self._paths())

    def delete(self) -> None:
        with contextlib.suppress(OSError):  # it may be gone, or the workers of a stopped trial may still be writing
            self.files.delete_dir(self.folder)

    def _paths(self) -> list[str]:
        found = self.files.get_file_info(fs.FileSelector(self.folder, allow_not_found=True))
        return sorted((file.path for file in found if file.extension == "safetensors"), reverse=True)
