"""A saved model as an MLflow model, which `mlflow models serve` runs with no Relatune and no Ray installed."""

import tempfile
import warnings
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

import mlflow.pyfunc
from mlflow.entities.model_registry import ModelVersion

import search_spaces
import trainables
from platform.runs.registry import RegisteredVersion
from platform.tracking.catalog import find_entry
from platform.tracking.store import Store
from platform.tracking.versions import check_name, find_model, read_records, write_record
from trainables.classifier import Classifier
from trainables.encoders.transformer import BackboneConfig
from trainables.extraction.extractor import Extractor
from trainables.features.backbones import is_exported
from trainables.features.parses import PARSER
from trainables.launch import extractor_model, model

SERVED_WITH = ("mlflow", "numba", "numpy", "pyarrow", "safetensors", "torch")
_SHOWN = ("search", "extractor")
_SPACY_MODEL = "{0} @ https://github.com/explosion/spacy-models/releases/download/{0}-{1}/{0}-{1}-py3-none-any.whl"


def requirements(saved: Classifier | Extractor) -> list[str]:
    """The installed versions, less local parts such as `+cpu`, which no index carries."""
    own = (*BackboneConfig.libraries, "syntok") if isinstance(saved, Extractor) else saved.config.encoder.libraries
    own += ("onnxruntime",) if is_exported(saved.pretrained) else ()
    versions = {name: version(name).partition("+")[0] for name in (*SERVED_WITH, *own)}
    return [(_SPACY_MODEL if name == PARSER else "{0}=={1}").format(name, number) for name, number in versions.items()]


def save_model(saved: Classifier | Extractor, folder: Path) -> None:
    """Write an MLflow model into a new or empty folder. The model's own folder is the one in its `artifacts`."""
    if isinstance(saved, Extractor):
        kind, code, signature = "extractor", extractor_model.__file__, extractor_model.SIGNATURE
    else:
        kind, code, signature = "classifier", model.__file__, model.signature_of(saved)
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        # MLflow would run an input example, and a model that has not been taught cannot answer one.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        saved.save(Path(scratch, kind))
        mlflow.pyfunc.save_model(
            str(folder),
            python_model=code,
            artifacts={kind: str(Path(scratch, kind))},
            code_paths=[*trainables.__path__, *search_spaces.__path__],  # the file of an outside method imports both
            signature=signature,
            pip_requirements=requirements(saved),
        )


def register(
    store: Store, name: str, model: Classifier | Extractor, run_id: str, facts: Mapping[str, str]
) -> RegisteredVersion:
    """Log the model under its run, and register it. A run that has a version already keeps that one.

    The `facts` that `_SHOWN` names become the version's tags, and the others its records.
    """
    check_name(name)
    known = [found for found in store.client.search_model_versions(f"run_id = '{run_id}'") if found.name == name]
    shown = {key: value for key, value in facts.items() if key in _SHOWN}
    number = int((known[0] if known else _new_version(store, name, model, run_id, shown)).version)
    for key in facts.keys() - read_records(store, name, number).keys():
        write_record(store, name, number, key, facts[key])
    return find_entry(store, name, str(number))


def _new_version(
    store: Store, name: str, model: Classifier | Extractor, run_id: str, tags: dict[str, str]
) -> ModelVersion:
    client = store.client
    with tempfile.TemporaryDirectory() as folder:
        save_model(model, Path(folder, "model"))
        client.log_artifacts(run_id, str(Path(folder, "model")), "model")
    source = f"{client.get_run(run_id).info.artifact_uri}/model"
    with store.lock():
        if not find_model(store, name):
            client.create_registered_model(name)
        return client.create_model_version(name, source, run_id, tags)
