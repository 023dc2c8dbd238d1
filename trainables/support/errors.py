"""The errors that a command reports as one message with no traceback, and the wording of messages."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType
from typing import Any

_INSTALL = {
    "transformers": "pip install transformers",
    "tokenizers": "pip install transformers",
    "spacy": 'pip install ".[spacy]" in the checkout',
    "lemminflect": 'pip install ".[dev]" in the checkout',
    "en_core_web_sm": "python -m spacy download en_core_web_sm",
}
_QUOTING = ContextVar("quoting", default=True)


class InputError(ValueError):
    """A mistake in what the user gave. The message names the cause."""


class RunError(RuntimeError):
    """Valid input, but the work could not be finished: a diverged run, a full disk, a lost server."""


def as_run_error(error: Exception) -> RunError:
    return error if isinstance(error, RunError) else RunError(f"{type(error).__name__}: {error}")


def check_threshold(threshold: float) -> float:
    if not 0 <= threshold <= 1:
        raise InputError(f"The threshold must be from 0 to 1, not {threshold:g}.")
    return threshold


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """Return the error for a name that is not among `known`, suggesting the nearest."""
    names = sorted(known)
    by_last_part = [other for other in names if other.rpartition(".")[2] == name]
    nearest = by_last_part or get_close_matches(name.lower().replace("-", "_"), names, n=1)
    advice = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(names)}."
    return InputError(f"Unknown {kind} {name!r}. {advice}")


def some(names: Iterable[str], most: int = 8) -> str:
    """Return a list for a message, cut short when it is long."""
    listed = list(names)
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if len(listed) > most else "")


class DivergedError(RunError):
    """Training gave NaN, collapsed, or stayed at chance."""


class StorageError(RunError):
    """A checkpoint could not be written. The run itself is sound, and can go on once there is room."""


class DeviceError(RunError):
    """A worker's GPU does not work. The run itself is sound, and can go on once that machine is mended or gone."""


def require(module: str, needed_by: str) -> ModuleType:
    """Import an optional library, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(f"{needed_by} needs {module} ({error}). Run: {_INSTALL[module]}") from None


@contextmanager
def without_quotes() -> Iterator[None]:
    """Messages hold none of the user's values, which a server's callers may not want in their logs."""
    token = _QUOTING.set(False)
    try:
        yield
    finally:
        _QUOTING.reset(token)


def quote(value: Any) -> str:
    """Return a user's value for a message: short, and with no character that a terminal would act on."""
    shown = repr(value) if _QUOTING.get() else "(not shown)"
    return shown if len(shown) <= 60 else f"{shown[:57]}..."


def escaped(line: str) -> str:
    """Spell out line breaks, and whatever else does not print."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)


def count(number: int, noun: str) -> str:
    """Write a number with its noun, such as `1 row` or `2,000 rows`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class OutsideMethodError(InputError):
    """A saved model's method is not built in, and the user has not named the file that defines it."""
