"""Libraries that only some models need."""

from importlib import import_module
from types import ModuleType

from trainables.errors import InputError

_INSTALL = {
    "transformers": "pip install transformers",
    "tokenizers": "pip install transformers",
    "spacy": 'pip install ".[spacy]" in the checkout',
    "en_core_web_sm": "python -m spacy download en_core_web_sm",
}


def require(module: str, needed_by: str) -> ModuleType:
    """Import an optional library, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(f"{needed_by} needs {module} ({error}). Run: {_INSTALL[module]}") from None
