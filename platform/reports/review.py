"""What a version's model card and review page are made from."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from trainables.data.corpus import Corpus

if TYPE_CHECKING:
    from platform.search.journal import Journal
    from platform.tracking.gate import Contest

Z = 1.96


@dataclass(frozen=True)
class Accuracy:
    """In percent, with the ends of its 95% interval. `measured_on` gives way, shot, split and episodes."""

    accuracy: float
    low: float
    high: float
    measured_on: str = ""

    @classmethod
    def around(cls, accuracy: float, ci95: float, measured_on: str = "") -> "Accuracy":
        return cls(accuracy, max(0.0, accuracy - ci95), min(100.0, accuracy + ci95), measured_on)

    @classmethod
    def counted(cls, right: int, asked: int, measured_on: str = "") -> "Accuracy":
        """With Wilson's interval, which holds for few sentences and near 100%."""
        centre = (right + Z**2 / 2) / (asked + Z**2)
        half = Z * math.sqrt(right * (asked - right) / asked + Z**2 / 4) / (asked + Z**2)
        return cls(100 * right / asked, max(0.0, 100 * (centre - half)), min(100.0, 100 * (centre + half)), measured_on)

    def __str__(self) -> str:
        return f"{self.accuracy:.2f}% ({self.low:.2f} to {self.high:.2f})"


@dataclass(frozen=True, eq=False)
class Predictions:
    """A relation and a confidence from 0 to 1 for each row of `sentences`, which hold the true relations.

    Leave out sentences that were not scored. A predicted relation need not be among the true ones.
    """

    sentences: Corpus
    predicted: Sequence[str]
    confidence: Sequence[float]
    measured_on: str  # such as "30-way, leave-one-out on the 600 taught examples"
    champion: Sequence[str] | None = None  # what the champion of the day predicted for the same rows

    def __post_init__(self) -> None:
        columns = (self.predicted, self.confidence, self.predicted if self.champion is None else self.champion)
        if any(len(column) != len(self.sentences) for column in columns):
            raise ValueError("Every sentence needs one prediction and one confidence.")


@dataclass(frozen=True, eq=False)
class Review:
    """Only `predictions` is needed. A section whose part is missing is left off the card and the page."""

    predictions: Predictions
    accuracies: Sequence[Accuracy] = ()  # the headline first; by default, the share of `predictions` that are right
    commands: Mapping[str, Sequence[str]] = field(default_factory=dict)  # what each does -> its unquoted arguments
    facts: Mapping[str, str] = field(default_factory=dict)  # more rows for the table about the model
    verdict: str = ""
    contest: "Contest | None" = None
    journal: "Journal | None" = None
    objective: str = ""  # what the journal's accuracies were measured on
