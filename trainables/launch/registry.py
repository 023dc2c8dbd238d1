"""Reads models from MLflow's registry."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import mlflow
from mlflow.exceptions import MlflowException

from trainables.errors import InputError

CLASSIFIER_FOLDER, EXTRACTOR_FOLDER = "artifacts/classifier", "artifacts/extractor"  # inside an MLflow model


@contextmanager
def downloaded(uri: str, store: str) -> Iterator[Path]:
    """The saved model's own folder. `store` is the tracking URI."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            model = mlflow.artifacts.download_artifacts(uri, dst_path=folder, tracking_uri=store, registry_uri=store)
        except MlflowException as error:
            raise InputError(f"Cannot find {uri} in {store}: {error.message}") from None
        extractor = Path(model, EXTRACTOR_FOLDER)
        yield extractor if extractor.is_dir() else Path(model, CLASSIFIER_FOLDER)


def aliased_version(name: str, alias: str, store: str) -> str:
    """The number of the version that has the alias now."""
    try:
        return str(mlflow.MlflowClient(store, store).get_model_version_by_alias(name, alias).version)
    except MlflowException as error:
        raise InputError(f"Cannot find models:/{name}@{alias} in {store}: {error.message}") from None
