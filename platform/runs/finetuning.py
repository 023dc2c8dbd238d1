"""From a command's options to a plan for training on a user's own relations, and from its result to a model."""

import hashlib
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar

from platform.runs.plan import DataOptions, library_versions
from search_spaces import Choice, Space
from trainables.classifier import Classifier
from trainables.config import Config
from trainables.errors import InputError, some
from trainables.evaluation.labelled_pairs import LabelledPairs
from trainables.evaluation.pair_scores import PairScores
from trainables.finetuning.cross_validation import answers_in, cross_validate, final_model, scores_of
from trainables.finetuning.data import FinetuneData
from trainables.formats.readers.columns import Columns
from trainables.inference.examples import Examples, read_examples
from trainables.inference.head import Validated
from trainables.inference.held_out import validation_name
from trainables.inference.support_file import examples_to_json
from trainables.launch.jobs import CrossValidation
from trainables.methods.base import Weights
from trainables.training.checkpoints import Checkpoint
from trainables.training.tasks import Task

log = logging.getLogger(__name__)

MOST_PAIRS = 40_000  # that a run sees at the defaults, unless two passes are more
FULL_RATE = 0.02  # `optimizer.backbone_factor` for a transformer's own weights, which need smaller steps than adapters

LoadStart = Callable[[str], Classifier]


@dataclass(frozen=True)
class OwnData:
    """The options that only fine-tuning takes, each under its own name."""

    val: str | None = None
    test: str | None = None
    none_label: str | None = None
    all_pairs: bool | None = None

    def refuse(self, space: str) -> None:
        """For a space that trains on episodes."""
        if given := [f"--{name.replace('_', '-')}" for name, value in vars(self).items() if value]:
            raise InputError(
                f"The space {space} holds out whole relations, and takes no {some(given)}. "
                "To train on your own relations, use --space finetune."
            )


@dataclass(frozen=True, eq=False)
class FinetuneOutcome:
    """A fine-tuned model, with its scores and those of the model that it started from."""

    classifier: Classifier
    val: PairScores
    before: PairScores  # on the same folds
    measured_on: str
    trained: bool  # or else it is the starting model, taught
    test: PairScores | None = None

    def result(self, part: str) -> dict[str, Any] | None:
        return scores.as_json() if (scores := getattr(self, part)) else None

    def details(self) -> dict[str, Any]:
        return {"measured_on": self.measured_on, "start_f1": self.before.summary.f1, "fine_tuned": self.trained}

    def lines(self) -> list[str]:
        gain, low, high = self.val.scores.gain_over(self.before.scores)
        effect = (
            f"  Taught without training, it had {self.before.summary.f1:.1f}: a gain of {gain:.1f} "
            f"(95% interval {low:+.1f} to {high:+.1f})."
            if self.trained
            else "  Training did not raise that, so this is the starting model, taught your examples."
        )
        tested = [f"  Test F1: {self.test.summary} ({self.test.test.description})"] if self.test else []
        return [f"  Validation F1: {self.val.summary} ({self.measured_on})", effect, *tested]


@dataclass(frozen=True, eq=False)
class FinetunePlan:
    """A space fitted to a user's examples, and the models that its trials may start from."""

    job: ClassVar = CrossValidation

    space: Space
    task: FinetuneData
    starts: Mapping[str, Classifier]
    name: str  # of the data
    test: LabelledPairs | None

    @property
    def model_name(self) -> str:
        return self.name

    @property
    def objective(self) -> str:
        """What the F1 that chooses trials is measured on."""
        held_out = sum(int(fold[: len(self.task.examples.items)].sum()) for fold in self.task.folds)
        return f"{validation_name(len(self.task.folds))} on {held_out:,} examples"

    @cached_property
    def hashes(self) -> dict[str, str]:
        """Of all that decides what a trial learns, besides its settings."""
        data, starts = self.task, hashlib.sha256()
        for start in data.starts.values():
            for _, tensor in sorted(start.weights.items()):
                starts.update(tensor.contiguous().numpy().data)
        unplaced = replace(data.examples, items=tuple(item._replace(source="") for item in data.examples.items))
        return {
            "the data's hash": hashlib.sha256(examples_to_json(unplaced).encode()).hexdigest(),
            "the split's hash": hashlib.sha256(b"".join(fold.numpy().tobytes() for fold in data.folds)).hexdigest(),
            "the starting models' hash": starts.hexdigest(),
        }

    @property
    def provenance(self) -> dict[str, str]:
        """The tags that say what a run learned from, and with which libraries."""
        data = {"data": self.name, "data_hash": self.hashes["the data's hash"]}
        return {"space": self.space.name, **data, "objective": self.objective, **library_versions()}

    def conclude(
        self, config: Config, checkpoint: Checkpoint, train: Callable[[Config, Task], Weights]
    ) -> FinetuneOutcome:
        """Trains on all examples, unless that validated no better than one of the starting models does untrained."""
        data, tuned = self.task, answers_in(checkpoint)
        untrained = [config.set({"finetune.start": name, "finetune.passes": 0}) for name in self.starts]
        answers = [(own, answers_in(cross_validate(own, data, lambda history: None))) for own in untrained]
        lesson = data.start_of(config).lesson(data.examples)  # what is scored depends on the answers alone
        start, baseline = max(answers, key=lambda pair: scores_of(lesson, pair[1]).scores.micro.f1)
        before, after = scores_of(lesson, baseline), scores_of(lesson, tuned)
        if after.scores.micro.f1 <= before.scores.micro.f1:
            return FinetuneOutcome(self._model(start, baseline, None), before, before, self.objective, trained=False)
        log.info("Training on all %s examples", f"{len(data.examples.items):,}")
        model = self._model(config, tuned, train(*data.run(config)))
        return FinetuneOutcome(model, after, before, self.objective, trained=True)

    def _model(self, config: Config, validated: Validated, learned: Weights | None) -> Classifier:
        assert config.finetune
        origin = {"relatune": version("relatune"), "space": self.space.name, "start": config.finetune.start}
        origin |= {"data": self.name, "data_hash": self.hashes["the data's hash"]}
        start = replace(self.starts[config.finetune.start], origin=origin)
        return final_model(start, config, self.task, validated, learned)


def plan_finetuning(
    space: Space,
    changes: Mapping[str, Any],
    sources: DataOptions,
    own: OwnData,
    load: LoadStart,
    workers: int,
    starts: Sequence[str] = (),
) -> FinetunePlan:
    """A setting that the user gives is kept as given and is not searched. The search chooses among the `starts`."""
    changes = {**changes, **({"finetune.start": starts[0]} if starts else {})}
    config = space.defaults.set(changes)
    if idle := sorted(set(changes) - set(config.in_effect())):
        raise InputError(
            f"Fine-tuning does not use {some(idle)}. Name its model with --from, and its length with "
            "--set finetune.passes=N. Its other settings begin with finetune. or optimizer."
        )
    ranges = space.ranges_for(config, given=changes)
    if len(set(starts)) > 1:
        ranges["finetune.start"] = Choice(tuple(dict.fromkeys(starts)))
    plan = load_plan(replace(space, defaults=config, ranges=ranges), sources, own, load, workers)
    return replace(plan, space=replace(plan.space, defaults=_fitted(plan, given=changes)))


def load_plan(space: Space, sources: DataOptions, own: OwnData, load: LoadStart, workers: int) -> FinetunePlan:
    """With the space as it is. Every file is read before any model is."""
    settings, path = space.defaults.finetune, Path(sources.data).expanduser()
    assert settings
    if sources.data in ("sample", "fewrel") and not path.exists():
        raise InputError(f"The space {space.name} trains on your own examples. Name their file with --data FILE.")
    if sources.split:
        raise InputError("Fine-tuning holds out sentences, not relations, so it takes no --split. Use --val FILE.")
    if settings.batch % workers:
        raise InputError(
            f"{workers} workers cannot share batches of {settings.batch}. Set finetune.batch to a multiple."
        )
    columns, skip = Columns.parse(sources.columns), sources.skip_bad_rows
    files = [path, *([Path(own.val).expanduser()] if own.val else [])]
    read = [read_examples(file, columns, skip, own.none_label, bool(own.all_pairs)) for file in files]
    none_label = next((label for _, label in read if label), None)
    test = (
        LabelledPairs.read(Path(own.test).expanduser(), columns, skip, usual_none_label=none_label)
        if own.test
        else None
    )

    choice = space.ranges.get("finetune.start")
    starts = {name: load(name) for name in dict.fromkeys([settings.start, *map(str, choice.values if choice else ())])}
    labels = {name: label for examples, _ in read for name, label in examples.labels.items()}
    added = Examples(tuple(item for examples, _ in read for item in examples.items), labels)
    examples = starts[settings.start].examples.changed(added, (), none_label)
    validation = {item.pair.tokens for examples, _ in read[1:] for item in examples.items}
    data = FinetuneData.of(examples, starts, validation)
    space = replace(space, defaults=space.defaults.set({"training.validations": len(data.folds)}))
    return FinetunePlan(space, data, starts, path.stem, test)


def _fitted(plan: FinetunePlan, given: Mapping[str, Any]) -> Config:
    config = plan.space.defaults
    settings = config.finetune
    assert settings
    if not settings.rank and "optimizer.backbone_factor" not in given:
        config = config.set({"optimizer.backbone_factor": FULL_RATE})
    passes = max(2, MOST_PAIRS // len(plan.task.run(config.set({"finetune.passes": 1}))[1].order))
    if passes < settings.passes and "finetune.passes" not in given:
        log.info("finetune.passes is %d in place of %d: there are many examples.", passes, settings.passes)
        config = config.set({"finetune.passes": passes})
    return config
