"""The user's cache folder: downloads, and arrays that are slow to compute. All of it may be deleted at any time."""

import contextlib
import hashlib
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

from trainables.support.checksums import CHECKSUM, array_checksum, is_intact
from trainables.support.files import write_file

FORMAT = 2
Arrays = dict[str, np.ndarray]


def cache_folder() -> Path:
    """Return `RELATUNE_CACHE`, or else `relatune` in the user's cache folder."""
    if chosen := os.environ.get("RELATUNE_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "relatune"


def cached(kind: str, key: str, compute: Callable[[], Arrays], most: int | None = None) -> Arrays:
    """Return what `compute` returns, kept under a key that covers everything it depends on."""
    if (arrays := recall(kind, key)) is None:
        keep(kind, key, arrays := compute(), most)
    return arrays


def recall(kind: str, key: str) -> Arrays | None:
    from safetensors import SafetensorError  # a training step needs only torch and NumPy
    from safetensors.numpy import load_file

    with contextlib.suppress(OSError, SafetensorError):
        if is_intact(arrays := load_file(path := _path(kind, key))):
            del arrays[CHECKSUM]
            with contextlib.suppress(OSError):
                os.utime(path)
            return arrays
    return None


def keep(kind: str, key: str, arrays: Arrays, most: int | None = None) -> None:
    """Past the `most` entries of a kind, those that were used longest ago are deleted."""
    from safetensors.numpy import save

    with contextlib.suppress(OSError):  # a cache that cannot be written only costs time
        (path := _path(kind, key)).parent.mkdir(0o700, parents=True, exist_ok=True)
        write_file(path, save(arrays | {CHECKSUM: array_checksum(arrays)}))
        for old in sorted(path.parent.glob("*.safetensors"), key=os.path.getmtime)[:-most] if most else ():
            old.unlink()


def can_keep() -> bool:
    with contextlib.suppress(OSError):
        cache_folder().mkdir(parents=True, exist_ok=True)
    return os.access(cache_folder(), os.W_OK)


def _path(kind: str, key: str) -> Path:
    return cache_folder() / f"{kind}-v{FORMAT}" / f"{hashlib.sha256(key.encode()).hexdigest()}.safetensors"
