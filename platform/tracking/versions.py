"""Registered models and their versions."""

import re

from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException

from platform.tracking.store import Store
from trainables.errors import InputError

# Records for programs are tags of the registered model. MLflow's UI hides those of its tags that begin with `mlflow.`,
# but shows every tag of a version. Formats 1 and 2 kept a version's records among its own tags.
HIDDEN = "mlflow.relatune."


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


def tags_and_records(model: RegisteredModel, version: ModelVersion) -> dict[str, str]:
    """A version's own tags, and the records that its model keeps for it."""
    prefix = _record_key(int(version.version), "")
    records = {key.removeprefix(prefix): value for key, value in model.tags.items() if key.startswith(prefix)}
    return {**version.tags, **records}


def read_records(store: Store, name: str, version: int) -> dict[str, str]:
    """The same, as they are now."""
    return tags_and_records(store.client.get_registered_model(name), store.client.get_model_version(name, str(version)))


def write_record(store: Store, name: str, version: int, key: str, value: str) -> None:
    """Keep something about a version, out of sight in MLflow's UI."""
    store.client.set_registered_model_tag(name, _record_key(version, key), value)


def _record_key(version: int, key: str) -> str:
    return f"{HIDDEN}version.{version}.{key}"
