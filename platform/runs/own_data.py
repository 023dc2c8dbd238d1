"""What runs on a user's own data share, whether they make a classifier or an extractor."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar, Self

import torch

from platform.runs.plan import DataOptions, library_versions
from search_spaces import Choice, Space
from trainables.classifier import Classifier
from trainables.config import Config
from trainables.errors import InputError, some
from trainables.evaluation.pair_scores import Scored
from trainables.extraction.extractor import Extractor
from trainables.launch.jobs import CrossValidation, Worker
from trainables.methods.base import Weights
from trainables.offload import offload
from trainables.training.checkpoints import Checkpoint
from trainables.training.tasks import Task

FULL_RATE = 0.02  # `optimizer.backbone_factor` for a transformer's own weights, which need smaller steps than adapters

Model = Classifier | Extractor
LoadStart = Callable[[str, type[Model]], Any]  # from a name, and the kind of model that is wanted
Train = Callable[[Config, Task], Weights]


@dataclass(frozen=True)
class OwnData:
    """The options that only such runs take, each under its own name."""

    val: str | None = None
    test: str | None = None
    none_label: str | None = None
    all_pairs: bool | None = None

    def refuse(self, space: str) -> None:
        """For a space that trains on episodes."""
        if given := [f"--{name.replace('_', '-')}" for name, value in vars(self).items() if value]:
            raise InputError(
                f"The space {space} holds out whole relations, and takes no {some(given)}. "
                "To train on your own relations, use --space finetune or --space extractor."
            )


@dataclass(frozen=True, eq=False)
class OwnOutcome:
    """A trained model, with its scores and those of the model that it started from."""

    model: Model
    val: Scored
    before: Scored | None  # on the same folds
    measured_on: str
    trained: bool  # or else it is the starting model, given the user's labels
    test: Scored | None = None

    def result(self, part: str) -> dict[str, Any] | None:
        return scores.as_json() if (scores := getattr(self, part)) else None

    def details(self) -> dict[str, Any]:
        assert self.before
        return {"measured_on": self.measured_on, "start_f1": self.before.summary.f1, "fine_tuned": self.trained}

    @property
    def effect(self) -> str:
        """What training did, in a sentence."""
        assert self.before
        if not self.trained:
            return "Training did not raise that, so this is the starting model for your labels."
        gain, low, high = self.val.scores.gain_over(self.before.scores)
        return (
            f"Without training, it had {self.before.summary.f1:.1f}: a gain of {gain:.1f} "
            f"(95% interval {low:+.1f} to {high:+.1f})."
        )

    def facts(self) -> dict[str, str]:
        """The same, for the review page."""
        assert self.before
        return {
            "Started from": f"{self.model.origin['start']}, with F1 {self.before.summary.f1:.1f} untrained",
            "Fine-tuned": "yes" if self.trained else "no, since that did not raise F1",
        }

    def lines(self) -> list[str]:
        tested = [f"  Test F1: {self.test.summary} ({self.test.test.description})"] if self.test else []
        return [f"  Validation F1: {self.val.summary} ({self.measured_on})", f"  {self.effect}", *tested]


@dataclass(frozen=True, eq=False)
class OwnPlan(ABC):
    """A space fitted to a user's data, and the models that its trials may start from."""

    job: ClassVar = CrossValidation
    makes: ClassVar[type[Model]]
    final_run: ClassVar = 1.5  # its length, as a multiple of a fold's

    space: Space
    task: Any
    starts: Mapping[str, Any]
    name: str  # of the data
    test: Any

    @classmethod
    @abstractmethod
    def load(cls, space: Space, sources: DataOptions, own: OwnData, load: LoadStart) -> Self:
        """With the space as it is. Every file is read before any model is."""

    @classmethod
    def load_starts(cls, space: Space, load: LoadStart) -> dict[str, Any]:
        """The default start first."""
        settings = space.defaults.own
        assert settings
        choice = space.ranges.get(f"{settings.section}.start")
        names = [settings.start, *map(str, choice.values if isinstance(choice, Choice) else ())]
        return {name: load(name, cls.makes) for name in dict.fromkeys(names)}

    @property
    def model_name(self) -> str:
        return self.name

    @property
    @abstractmethod
    def objective(self) -> str:
        """What the F1 that chooses trials is measured on."""

    @property
    @abstractmethod
    def hashes(self) -> dict[str, str]:
        """Of all that decides what a trial learns, besides its settings."""

    @property
    @abstractmethod
    def most_passes(self) -> int:
        """That the defaults can afford."""

    @property
    def provenance(self) -> dict[str, str]:
        """The tags that say what a run learned from, and with which libraries."""
        data = {"data": self.name, "data_hash": self.hashes["the data's hash"]}
        return {"space": self.space.name, **data, "objective": self.objective, **library_versions()}

    def origin(self, config: Config) -> dict[str, Any]:
        """What a model records of the run that made it."""
        assert config.own
        data = {"data": self.name, "data_hash": self.hashes["the data's hash"]}
        return {"relatune": version("relatune"), "space": self.space.name, "start": config.own.start, **data}

    def untrained(self, config: Config) -> list[tuple[Config, Checkpoint]]:
        """Each starting model's validation, on the same folds and with no training."""
        assert config.own
        section = config.own.section
        configs = [config.set({f"{section}.start": name, f"{section}.passes": 0}) for name in self.starts]
        return [(own, offload(_validate, own, self.task)) for own in configs]

    @abstractmethod
    def conclude(self, config: Config, checkpoint: Checkpoint, train: Train) -> OwnOutcome:
        """Trains on all the data, unless that validated no better than one of the starting models does untrained."""


def _validate(device: str, config: Config, data: Any) -> Checkpoint:
    return CrossValidation.fit(config, data, Worker(lambda history: None, torch.device(device)), None)


def data_files(sources: DataOptions, own: OwnData) -> list[Path]:
    """That of `--data`, and then any of `--val`."""
    return [Path(file).expanduser() for file in (sources.data, own.val) if file]


def own_hashes(data: str, split: bytes, starts: Iterable[Weights]) -> dict[str, str]:
    """For `OwnPlan.hashes`."""
    digest = hashlib.sha256()
    for weights in starts:
        for _, tensor in sorted(weights.items()):
            digest.update(tensor.contiguous().numpy().data)
    return {
        "the data's hash": hashlib.sha256(data.encode()).hexdigest(),
        "the split's hash": hashlib.sha256(split).hexdigest(),
        "the starting models' hash": digest.hexdigest(),
    }
