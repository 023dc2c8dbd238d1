"""Relations out of text, from a few examples. docs/reference/python.md describes what is here."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from relatune.commands import train, tune
from relatune.loading import load
from trainables.errors import InputError

if TYPE_CHECKING:
    from trainables.classifier import Classifier
    from trainables.extraction.extractor import Extractor

__all__ = ["Classifier", "Extractor", "InputError", "load", "train", "tune"]
_MODELS = {"Classifier": "trainables.classifier", "Extractor": "trainables.extraction.extractor"}


def __getattr__(name: str) -> Any:
    """Import torch only when a model's class is asked for, so that `import relatune` stays quick."""
    if name not in _MODELS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODELS[name]), name)
