"""What a run has measured so far. It is plain data, so reports read it without torch."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

FOLDS = "folds"  # the metric that counts them

UNCAPTURED = "uncaptured"  # a metric that tells the driver of a step that could not be captured as a CUDA graph


@dataclass(frozen=True)
class Validation:
    """One validation. `metrics` has each setting's accuracy, and the training values' means since the last one."""

    step: int
    sentences: int
    seconds: float  # of training and validation so far
    time: float  # on the clock
    score: float  # the objective in percent: accuracy on episodes, or F1 on folds
    ci95: float
    metrics: dict[str, float]
    parts: Sequence[Sequence[float]] = field(default_factory=list)  # of the score, for `paired_gain`

    def to_json(self) -> dict[str, Any]:
        """Stored runs call the score `accuracy`."""
        return {"accuracy" if name == "score" else name: value for name, value in asdict(self).items()}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Validation":
        return cls(**{"score" if name == "accuracy" else name: value for name, value in saved.items()})

    @property
    def pooled(self) -> bool:
        """In cross-validation, `score` is the F1 of this fold and the earlier ones together."""
        return FOLDS in self.metrics


def best_validation(history: list[Validation]) -> Validation:
    """Return the earliest of the best validations, or the last fold's, which includes the others."""
    return history[-1] if history[-1].pooled else max(history, key=lambda point: point.score)
