"""What runs leave behind, as plain data. `RunLog` writes it to MLflow, and reports read it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from trainables.evaluation.metrics import Score
from trainables.recipes.choosing import FINALISTS
from trainables.recipes.space import Space
from trainables.training.history import Validation, best_validation

MIN_TRIALS_FOR_IMPORTANCES = 5  # trials
State = Literal["running", "complete", "stopped", "failed"]


@dataclass(frozen=True, kw_only=True)
class RunRecord:
    """A trial, a run of `reproduce`, or a lesson. `note` says why it was stopped or failed."""

    state: State = "running"
    note: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    history: list[Validation] = field(default_factory=list)
    scores: Sequence[Score] = ()  # of the best checkpoint
    metrics: Mapping[str, float] = field(default_factory=dict)  # any other final figures

    @property
    def best(self) -> Validation | None:
        return best_validation(self.history) if self.history else None


@dataclass(frozen=True)
class Trial(RunRecord):
    """A run of a search. `params` are the settings that were searched."""

    number: int
    params: dict[str, Any]


@dataclass(frozen=True)
class Payoff:
    """The gain in points of a search's best candidate over trial 0, the defaults, and its 95% interval."""

    gain: float
    interval: Sequence[float] | None
    measured_on: str

    def __str__(self) -> str:
        if not self.interval:
            return f"{self.gain:+.2f} points against the defaults ({self.measured_on})"
        low, high = self.interval
        verdict = (
            "it paid" if low > 0 else "within noise" if self.gain > 0 else "it did not pay, so they are the winner"
        )
        interval = f"95%: {low:+.2f} to {high:+.2f}"
        return f"{self.gain:+.2f} points against the defaults: {verdict} ({interval}; {self.measured_on})"


@dataclass(eq=False)
class SearchRecord:
    """A search's trials so far, by number, out of a `budget` of them."""

    space: Space
    budget: int
    trials: dict[int, Trial]
    chosen: Sequence[int] = ()  # once it has ended: the winner, and any trials that it is averaged with

    @property
    def validations(self) -> int:
        return min(self.space.defaults.training.validations, self.space.defaults.training.steps)

    @property
    def metric(self) -> str:
        return "F1" if self.space.defaults.recipe else "accuracy"

    @property
    def finalists(self) -> list[Trial]:
        """The complete trials with the best scores, the first of equals first, and trial 0 if it is complete."""
        complete = (trial for trial in self.trials.values() if trial.state == "complete")
        ranked = sorted(complete, key=lambda trial: (-best_validation(trial.history).score, trial.number))
        return [trial for place, trial in enumerate(ranked) if place < FINALISTS or trial.number == 0]

    @property
    def winner(self) -> Trial | None:
        return self.trials[self.chosen[0]] if self.chosen else next(iter(self.finalists), None)
