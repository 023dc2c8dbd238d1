"""From a finished run's best checkpoint to a scored `Classifier`."""

from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from platform.runs.own_data import OwnOutcome
from platform.runs.plan import Plan
from platform.runs.records import Trial
from platform.runs.registry import Promotion
from trainables.classifier import Classifier
from trainables.config import Config
from trainables.evaluation.metrics import Score
from trainables.inference.calibration import calibrate
from trainables.launch.scoring import final_scores, with_embedder
from trainables.training.checkpoints import Checkpoint
from trainables.training.history import best_validation


@dataclass(frozen=True, eq=False)
class Outcome:
    """A trained model with its final scores."""

    classifier: Classifier
    scores: dict[str, list[Score]]  # of `val`, and of `test` if the split has one
    split: str

    def result(self, part: str) -> dict[str, float] | None:
        return {score.key: score.accuracy for score in self.scores[part]} if part in self.scores else None

    def details(self) -> dict[str, Any]:
        """What every accuracy in a JSON result must come with."""
        ci95 = {part: {score.key: score.ci95 for score in scores} for part, scores in self.scores.items()}
        return {"split": self.split, "episodes": self.scores["val"][0].episodes, "ci95": ci95}

    def lines(self) -> list[str]:
        return [f"  {score.describe(self.split)}" for scores in self.scores.values() for score in scores]


def best_of(plan: Plan, config: Config, checkpoint: Checkpoint) -> Classifier:
    """A run's best weights, as a model that reads the task's texts."""
    return Classifier(config, plan.task.build(config, checkpoint.best), plan.task.pretrained, {}, {})


def conclude(plan: Plan, config: Config, checkpoint: Checkpoint) -> Outcome:
    """Score and calibrate the best checkpoint, over the whole vocabulary. Only here are test relations looked at."""
    dataset, task, split = plan.dataset, plan.task, plan.dataset.split
    trained = best_of(plan, config, checkpoint)
    scores = {
        part: with_embedder(trained, final_scores, task.texts, dataset.pool(part), config.evaluation)
        for part in (("val", "test") if split.test else ("val",))
    }
    origin = {
        "relatune": version("relatune"),
        "space": plan.space.name,
        "data": dataset.name,
        "data_hash": dataset.corpus.hash,
        "vectors_hash": dataset.pretrained.hash,
        "split": asdict(split),
        "best_step": best_validation(checkpoint.history).step,
        "scores": {part: [asdict(score) for score in listed] for part, listed in scores.items()},
    }
    classifier = Classifier.from_weights(config, checkpoint.best, task.pretrained, dataset, origin)
    calibration = with_embedder(trained, calibrate, task.texts, dataset.pool("val"))
    trained_on = {**(plan.start.trained_on if plan.start else {}), **classifier.trained_on}
    return Outcome(replace(classifier, trained_on=trained_on, calibration=calibration), scores, split.name)


@dataclass(frozen=True)
class Payoff:
    """The winner's gain in points over trial 0, which ran the defaults, with its 95% interval if it has one."""

    gain: float
    interval: tuple[float, float] | None
    measured_on: str

    def __str__(self) -> str:
        if not self.interval:
            return f"{self.gain:+.2f} points against the defaults ({self.measured_on})"
        low, high = self.interval
        verdict = "it paid" if low > 0 else "the defaults are better" if high < 0 else "within noise"
        interval = f"95%: {low:+.2f} to {high:+.2f}"
        return f"{self.gain:+.2f} points against the defaults: {verdict} ({interval}; {self.measured_on})"


@dataclass(frozen=True, eq=False)
class Finished:
    """How a search ended."""

    name: str
    trials: list[Trial]
    winner: Trial
    outcome: Outcome | OwnOutcome
    promotion: Promotion
    config_file: Path
    ui_command: str
    payoff: Payoff | None  # None if trial 0 cannot be scored
