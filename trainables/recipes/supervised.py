"""What the recipes on a user's data share: folds, starting models, and validation by F1."""

import hashlib
import logging
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar, Self

import torch

from trainables.evaluation.scores import Scores
from trainables.methods.base import Weights
from trainables.methods.embedder import CPU
from trainables.models.storage import ModelKind
from trainables.recipes.choosing import Finished, Measured, averaged
from trainables.recipes.cross_validation import CrossValidation
from trainables.recipes.outcome import Outcome
from trainables.recipes.recipe import DataOptions, Recipe, Setup, Train
from trainables.recipes.space import Choice, Range, Space
from trainables.support.errors import InputError, some
from trainables.support.offload import offload
from trainables.support.progress import clock
from trainables.training.checkpoints import Checkpoint
from trainables.training.config import Config
from trainables.training.history import Validation
from trainables.training.loop import Worker

log = logging.getLogger(__name__)

FULL_RATE = 0.02  # `optimizer.backbone_factor` for a transformer's own weights, which need smaller steps than adapters
_PASSES_FACTOR = 2  # by which a trial's passes may differ from the default for this data


@dataclass(frozen=True, eq=False)
class ValidatedOutcome(Outcome):
    val: Scores
    measured_on: str
    before: Scores | None  # the starting model's, on the same folds
    trained: bool = True  # if not, the model is the starting one, given the user's labels

    def facts(self) -> dict[str, str]:
        assert self.before
        return {
            "Started from": f"{self.model.origin['start']}, with F1 {self.before.summary.f1:.1f} untrained",
            "Fine-tuned": "yes" if self.trained else "no, since that did not raise F1",
        }

    def as_json(self) -> dict[str, Any]:
        validated = {"val": self.val.as_json(), "measured_on": self.measured_on}
        return validated | super().as_json() | self._against_start()

    def lines(self) -> list[str]:
        return [f"Validation F1: {self.val.summary} ({self.measured_on})", self._effect(), *super().lines()]

    def _against_start(self) -> dict[str, Any]:
        return {"start_f1": self.before and self.before.summary.f1, "fine_tuned": self.trained}

    def _effect(self) -> str:
        if not (self.trained and self.before):
            return "Training did not raise that, so this is the starting model for your labels."
        gain, low, high = self.val.scores.gain_over(self.before.scores)
        interval = f"95% interval {low:+.1f} to {high:+.1f}"
        return f"Without training, it had {self.before.summary.f1:.1f}: a gain of {gain:.1f} ({interval})."


@dataclass(frozen=True, eq=False)
class SupervisedRecipe(Recipe):
    """`conclude` trains on all the data, unless that validated no better than a starting model does untrained."""

    kind: ClassVar[ModelKind]
    final_run: ClassVar = 1.5
    deciding_data: ClassVar = "each half of the held-out data, for the best on the other half"

    name: str  # of the data

    @classmethod
    @abstractmethod
    def read(cls, space: Space, options: DataOptions, load_starts: Callable[[], dict[str, Any]]) -> Self:
        """Read every file before any model is loaded."""

    def fitted(self, setup: Setup) -> Self:
        """Change the defaults that depend on the data, other than the passes."""
        return self

    @property
    @abstractmethod
    def max_passes(self) -> int:
        """The passes over this data that a run at the defaults has time for."""

    @abstractmethod
    def _hashed(self) -> tuple[str, bytes, Iterable[Weights]]:
        """Give the data, the folds and the starting models, in the forms that `hashes` takes."""

    @classmethod
    def prepare(cls, space: Space, setup: Setup) -> Self:
        assert space.defaults.recipe
        section, starts = space.defaults.recipe.section, tuple(dict.fromkeys(setup.starts))
        changes = {**setup.changes, **({f"{section}.start": starts[0]} if starts else {})}
        config = space.defaults.set(changes)
        if idle := sorted(set(changes) - set(config.in_effect())):
            raise InputError(
                f"The space {space.name} does not use {some(idle)}. Name its model with --from, and its length with "
                f"--set {section}.passes=N. Its other settings begin with {section}. or optimizer."
            )
        ranges = space.ranges_for(config, given=changes) | ({f"{section}.start": Choice(starts)} if starts[1:] else {})
        recipe = cls._read_for(replace(space, defaults=config, ranges=ranges), setup).fitted(setup)
        if config.flat().get(f"{section}.rank") == 0 and "optimizer.backbone_factor" not in changes:
            recipe = recipe.with_settings({"optimizer.backbone_factor": FULL_RATE})
        passes, usual = max(2, recipe.max_passes), config.flat()[key := f"{section}.passes"]
        if passes < usual and key not in changes:
            log.info("%s is %d in place of %d: there are many examples.", key, passes, usual)
            recipe = recipe.with_settings({key: passes})
        if isinstance(span := recipe.space.ranges.get(key), Range):
            default = recipe.space.defaults.flat()[key]
            low, high = max(span.low, default // _PASSES_FACTOR), min(span.high, default * _PASSES_FACTOR)
            ranges = {**recipe.space.ranges, key: replace(span, low=low, high=high)}
            recipe = replace(recipe, space=replace(recipe.space, ranges=ranges))
        return recipe

    @classmethod
    def restore(cls, space: Space, setup: Setup, check: Callable[[Space, Mapping[str, str]], None]) -> Self:
        recipe = cls._read_for(space, setup)
        check(recipe.space, recipe.hashes)
        return recipe

    @classmethod
    def _read_for(cls, space: Space, setup: Setup) -> Self:
        settings, options = space.defaults.recipe, setup.options
        assert settings
        if options.data in ("sample", "fewrel") and not Path(options.data).exists():
            raise InputError(f"The space {space.name} trains on your own examples. Name their file with --data FILE.")
        if options.split:
            raise InputError(
                f"The space {space.name} holds out text, not relations, so it takes no --split. Use --val FILE."
            )
        if settings.batch % (workers := setup.workers):
            raise InputError(
                f"{workers} workers cannot share batches of {settings.batch}. "
                f"Set {settings.section}.batch to a multiple."
            )
        choice = space.ranges.get(f"{settings.section}.start")
        names = dict.fromkeys([settings.start, *map(str, choice.values if choice else ())])
        recipe = cls.read(space, options, lambda: {name: setup.load(name, cls.kind, True) for name in names})
        return recipe.with_settings({"training.validations": len(recipe.task.folds)})

    @property
    def model_name(self) -> str:
        return self.name

    @cached_property
    def hashes(self) -> dict[str, str]:
        (data, split, starts), weights = self._hashed(), hashlib.sha256()
        for start in starts:
            for _, tensor in sorted(start.items()):
                weights.update(tensor.contiguous().numpy().data)
        digests = {"data's": hashlib.sha256(data.encode()), "split's": hashlib.sha256(split)}
        digests["starting models'"] = weights
        return {f"the {name} hash": digest.hexdigest() for name, digest in digests.items()}

    @property
    def provenance(self) -> dict[str, str]:
        return {"space": self.space.name, "data": self.name, "data_hash": self.hashes["the data's hash"]}

    def origin(self, config: Config) -> dict[str, Any]:
        assert config.recipe
        return {"relatune": version("relatune"), "start": config.recipe.start, **self.provenance}

    def progress(self, history: list[Validation]) -> str:
        if not history:
            return f"Training, with {self.objective}"
        point, folds = history[-1], len(self.task.folds)
        left = point.seconds / point.step * (folds - point.step + self.final_run)
        return f"fold {point.step} of {folds}: F1 {point.score:.1f} so far, about {clock(left)} left in all"

    def measure(self, trials: Sequence[Finished]) -> Measured:
        parts = (self._averaged(trials) if trials[1:] else trials[0].checkpoint).history[-1].parts
        return Measured(parts, [(parts[::2], parts[1::2]), (parts[1::2], parts[::2])])

    def conclude_average(self, trials: Sequence[Finished], train: Train) -> Outcome:
        """Each trial's settings train on all the data, and those weights are averaged as the folds' were."""
        if len(trials) == 1:
            return self.conclude(*trials[0], train)
        runs = (train(*self.task.run(trial.config)) for trial in trials)
        return self.conclude(trials[0].config, self._averaged(trials), lambda *_: averaged([*runs]))

    def _averaged(self, trials: Sequence[Finished]) -> Checkpoint:
        each_fold = zip(*(trial.checkpoint.folds for trial in trials), strict=True)
        return offload(_validate, trials[0].config, self.task, [*map(averaged, each_fold)])

    def fallbacks(self, config: Config) -> Sequence[Finished]:
        return self.untrained(config) if self.final_run else ()

    def untrained(self, config: Config) -> list[Finished]:
        """Validate each starting model on the same folds, with no training."""
        assert config.recipe
        section = config.recipe.section
        configs = [config.set({f"{section}.start": name, f"{section}.passes": 0}) for name in self.starts]
        return [Finished(one, offload(_validate, one, self.task)) for one in configs]


def _validate(device: str | None, config: Config, folds: CrossValidation, given: Sequence[Weights] = ()) -> Checkpoint:
    return folds.cross_validate(config, Worker(lambda history: None, torch.device(device or CPU)), given=given)
