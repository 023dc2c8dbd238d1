"""Registered models and their versions."""

import re

from mlflow.entities.model_registry import RegisteredModel
from mlflow.exceptions import MlflowException

from platform.tracking.store import Store
from trainables.errors import InputError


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
