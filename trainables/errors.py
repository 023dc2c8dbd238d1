"""The errors that a command reports as one message, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A mistake in what the user gave. The message names the cause."""


class RunError(RuntimeError):
    """Valid input, but the work could not be finished: a diverged run, a full disk, a lost server."""


def as_run_error(error: Exception) -> RunError:
    """The error as one that any process can receive and show."""
    return error if isinstance(error, RunError) else RunError(f"{type(error).__name__}: {error}")


def check_threshold(threshold: float) -> float:
    """Refuse one that is no probability."""
    if not 0 <= threshold <= 1:
        raise InputError(f"The threshold must be from 0 to 1, not {threshold:g}.")
    return threshold


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, suggesting the nearest."""
    names = sorted(known)
    by_last_part = [other for other in names if other.rpartition(".")[2] == name]
    nearest = by_last_part or get_close_matches(name.lower().replace("-", "_"), names, n=1)
    advice = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(names)}."
    return InputError(f"Unknown {kind} {name!r}. {advice}")


def some(names: Iterable[str], most: int = 8) -> str:
    """A list for a message, cut short when it is long."""
    listed = list(names)
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if len(listed) > most else "")


class DivergedError(RunError):
    """Training gave NaN, collapsed, or stayed at chance."""


class StorageError(RunError):
    """A checkpoint could not be written. The run itself is sound, and can go on once there is room."""


class DeviceError(RunError):
    """A worker's GPU does not work. The run itself is sound, and can go on once that machine is mended or gone."""
