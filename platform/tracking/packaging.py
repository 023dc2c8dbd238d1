"""A `Classifier` as an MLflow model that `mlflow models serve` runs with no Relatune and no Ray installed."""

import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path

import mlflow.pyfunc

import search_spaces
import trainables
from trainables.classifier import Classifier
from trainables.features.parses import PARSER
from trainables.launch import model

SERVED_WITH = ("mlflow", "numba", "numpy", "pyarrow", "safetensors", "torch")
_SPACY_MODEL = "{0} @ https://github.com/explosion/spacy-models/releases/download/{0}-{1}/{0}-{1}-py3-none-any.whl"


def requirements(classifier: Classifier) -> list[str]:
    """The installed versions, less local parts such as `+cpu`, which no index carries."""
    versions = {name: version(name).partition("+")[0] for name in (*SERVED_WITH, *classifier.config.encoder.libraries)}
    return [(_SPACY_MODEL if name == PARSER else "{0}=={1}").format(name, number) for name, number in versions.items()]


def save_model(classifier: Classifier, folder: Path) -> None:
    """Write an MLflow model into a new or empty folder. The classifier's own folder is its `artifacts/classifier`."""
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        # MLflow would run an input example, and a model that has not been taught cannot answer one.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        saved = Path(scratch) / "classifier"
        classifier.save(saved)
        mlflow.pyfunc.save_model(
            str(folder),
            python_model=model.__file__,
            artifacts={"classifier": str(saved)},
            code_paths=[*trainables.__path__, *search_spaces.__path__],  # the file of an outside method imports both
            signature=model.signature_of(classifier),
            pip_requirements=requirements(classifier),
        )
