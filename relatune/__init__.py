"""Facts out of text, from a few examples. docs/reference/python.md describes what is here."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from relatune.commands import (
    data,
    doctor,
    evaluate,
    export,
    extract,
    graph,
    load,
    predict,
    registry,
    reproduce,
    score,
    serve,
    teach,
    train,
    tune,
)
from trainables.support.errors import InputError

if TYPE_CHECKING:
    from trainables.graph.graph import Graph
    from trainables.models.base import Model
    from trainables.models.classifier.classifier import Classifier
    from trainables.models.extractor.extractor import Extractor

__all__ = ["Classifier", "Extractor", "Graph", "InputError", "Model", "load"]
__all__ += ["data", "doctor", "evaluate", "export", "extract", "graph", "predict", "registry"]
__all__ += ["reproduce", "score", "serve", "teach", "train", "tune"]
_CLASSES = {"Model": "models.base", "Classifier": "models.classifier.classifier", "Graph": "graph.graph"}
_CLASSES["Extractor"] = "models.extractor.extractor"


def __getattr__(name: str) -> Any:
    """Import a class only when it is asked for, so that `import relatune` stays quick."""
    if name not in _CLASSES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"trainables.{_CLASSES[name]}"), name)
