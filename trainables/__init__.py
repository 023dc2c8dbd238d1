"""Everything that a training worker or a served model imports."""

from typing import TYPE_CHECKING, Any

from trainables.errors import InputError

if TYPE_CHECKING:
    from trainables.classifier import Classifier

__all__ = ["Classifier", "InputError"]


def __getattr__(name: str) -> Any:
    """Import torch only when `Classifier` is asked for, so that `--help` stays quick."""
    if name == "Classifier":
        from trainables.classifier import Classifier

        return Classifier
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
