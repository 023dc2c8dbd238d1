"""Checksums, by which damage to what was stored is found before it gives a wrong answer."""

import hashlib
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

CHECKSUM = "checksum"  # the name of the array that holds the checksum of the others


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def weights_hash(weights: Mapping[str, Any]) -> str:
    """Hash a network's tensors, with their names."""
    digest = hashlib.sha256()
    for name in sorted(weights):
        digest.update(name.encode())
        digest.update(np.ascontiguousarray(weights[name].detach().cpu().numpy()).data)
    return digest.hexdigest()


def array_checksum(arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    """Return a CRC-32 of the arrays' names, types, shapes and values, to store beside them as `CHECKSUM`."""
    total = 0
    for name in sorted(set(arrays) - {CHECKSUM}):
        total = zlib.crc32(f"{name} {arrays[name].dtype} {arrays[name].shape}".encode(), total)
        total = zlib.crc32(np.ascontiguousarray(arrays[name]).reshape(-1).view(np.uint8).data, total)
    return np.array([total], dtype=np.int64)


def is_intact(arrays: Mapping[str, np.ndarray]) -> bool:
    return CHECKSUM in arrays and np.array_equal(arrays[CHECKSUM], array_checksum(arrays))
