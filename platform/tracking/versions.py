"""Registered models and their versions."""

import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException

from platform.tracking.packaging import save_model
from platform.tracking.store import Store
from trainables.classifier import Classifier
from trainables.errors import InputError
from trainables.extraction.extractor import Extractor


def check_name(name: str) -> str:
    """A name that is safe in a `models:/` URI, a filter and a shell."""
    if not re.fullmatch(r"\w[\w.-]{0,199}", name):
        raise InputError(f"A model's name takes up to 200 letters, digits, '_', '-' and '.', and {name!r} does not.")
    return name


def find_model(store: Store, name: str) -> RegisteredModel | None:
    """The registered model of that name, if there is one."""
    try:
        return store.client.get_registered_model(name)
    except MlflowException as error:
        if error.error_code == "RESOURCE_DOES_NOT_EXIST":
            return None
        raise


def aliased(store: Store, name: str, alias: str) -> int | None:
    """The version that has the alias."""
    model = find_model(store, name)
    return int(model.aliases[alias]) if model and alias in model.aliases else None


def register(
    store: Store, name: str, model: Classifier | Extractor, run_id: str, tags: Mapping[str, str] | None = None
) -> ModelVersion:
    """Log the model under its run, and register it. A run that has a version already keeps that one."""
    client = store.client
    check_name(name)
    for version in client.search_model_versions(f"run_id = '{run_id}'"):
        if version.name == name:
            return client.get_model_version(name, version.version)
    with tempfile.TemporaryDirectory() as folder:
        save_model(model, Path(folder, "model"))
        client.log_artifacts(run_id, str(Path(folder, "model")), "model")
    source = f"{client.get_run(run_id).info.artifact_uri}/model"
    with store.lock():
        if not find_model(store, name):
            client.create_registered_model(name)
        return client.create_model_version(name, source, run_id, dict(tags or {}))
