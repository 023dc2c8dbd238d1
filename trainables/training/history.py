"""What a run has measured so far. It is plain data, so reports read it without torch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Validation:
    """One validation. `metrics` has each setting's accuracy, and the training values' means since the last one."""

    step: int
    sentences: int
    seconds: float  # of training and validation so far
    time: float  # on the clock
    accuracy: float
    ci95: float
    metrics: dict[str, float]


def best_validation(history: list[Validation]) -> Validation:
    """The earliest of the most accurate."""
    return max(history, key=lambda point: point.accuracy)
