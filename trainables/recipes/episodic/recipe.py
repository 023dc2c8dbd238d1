"""The episodic recipe, which fits a space's settings to a corpus and its split."""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from typing import Any, ClassVar, Self

from trainables.evaluation.paired import parts_of_accuracy
from trainables.features.backbones import Backbone
from trainables.models.classifier.calibration import calibrate
from trainables.models.classifier.on_torch import TorchClassifier
from trainables.recipes.choosing import Finished, Measured, averaged
from trainables.recipes.episodic.outcome import EpisodicOutcome, final_scores, with_embedder
from trainables.recipes.recipe import Contents, DataOptions, Recipe, Setup, Train
from trainables.recipes.space import Choice, Range, Space, on_transformer
from trainables.support.errors import InputError, some
from trainables.support.progress import clock
from trainables.training.checkpoints import Checkpoint
from trainables.training.config import Config
from trainables.training.dataset import Dataset
from trainables.training.history import Validation, best_validation
from trainables.training.loop import check_workers
from trainables.training.tasks import EpisodicTask

log = logging.getLogger(__name__)

MAX_PASSES = 100  # over the training sentences, in a run of the default length
SMALL_CORPUS = 20_000  # training sentences
BASE_SIZE = 12 * 768  # layers × width of BERT-base, for which a space's rates are given
MAX_RATE_GAIN = 15


@dataclass(frozen=True, eq=False)
class EpisodicRecipe(Recipe):
    kind: ClassVar = "episodic"
    searches_starts: ClassVar = False
    deciding_data: ClassVar = "val-gate"

    task: EpisodicTask
    dataset: Dataset

    @classmethod
    def prepare(cls, space: Space, setup: Setup) -> Self:
        _refuse_options(setup.options, space)
        starts, changes = {name: setup.load(name, "classifier", False) for name in setup.starts}, setup.changes
        if start := next(iter(starts.values()), None):
            if start.relations and setup.replaces_start:
                raise InputError(
                    f"Training on episodes keeps no taught examples, so those in {setup.starts[0]} would be lost. "
                    "Name another folder, or add --overwrite."
                )
            if (theirs := start.config.method.kind) != (ours := space.defaults.method.kind):
                raise InputError(f"The model in --from has the method {theirs}, and the space {space.name} has {ours}.")
            flat = start.config.flat()
            changes = {key: flat[key] for key in flat if key.startswith(("method.", "encoder."))} | dict(changes)
        space = starting_space(space, changes, setup.gpu)
        config = tied_together(space.defaults.set(changes), changes)
        if other := config.recipe:
            raise InputError(f"The space {space.name} trains on episodes. That setting needs --space {other.section}.")
        config.check()
        check_workers(config, setup.workers)
        dataset = read_dataset(setup.options, config, start)
        config = _adapted_to_data(config, dataset, given=changes)
        ranges = space.ranges_for(config, given=changes)
        if "episodes.way" in ranges:
            ranges["episodes.way"] = _capped(ranges["episodes.way"], len(dataset.split.train))
        task = dataset.task(config)
        if len(task.select.rows) == len(dataset.pool("val").rows):
            log.info("The validation relations have too few sentences to keep some for the gate, so it shares them.")
        return cls(replace(space, defaults=config, ranges=ranges), task, starts, None, dataset)

    @classmethod
    def restore(cls, space: Space, setup: Setup, check: Callable[[Space, Mapping[str, str]], None]) -> Self:
        _refuse_options(setup.options, space)
        check_workers(space.defaults, setup.workers)
        dataset = read_dataset(setup.options, space.defaults)
        check(space, dataset.hashes)  # before the features are built, which may take long
        return cls(space, dataset.task(space.defaults), {}, None, dataset)

    def pinned(self) -> Self:
        if (
            not isinstance(backbone := self.dataset.pretrained, Backbone)
            or self.space.defaults.flat()["encoder.revision"]
        ):
            return self
        return self.with_settings({"encoder.revision": backbone.revision})

    @property
    def model_name(self) -> str:
        return "-".join(filter(None, (self.dataset.name, self.dataset.split.name, self.space.defaults.limits.setting)))

    @property
    def objective(self) -> str:
        evaluation = self.space.defaults.evaluation
        settings = "/".join(f"{way}w{shot}s" for way, shot in evaluation.settings)
        return f"mean of {settings}, {self.dataset.split.name} split, val-select, {evaluation.episodes:,} episodes each"

    @property
    def hashes(self) -> dict[str, str]:
        return self.dataset.hashes

    @property
    def provenance(self) -> dict[str, str]:
        hashes = {"data_hash": self.dataset.corpus.hash, "vectors_hash": self.dataset.pretrained.hash}
        return {"space": self.space.name, "data": self.dataset.name, **hashes, "split": self.dataset.split.name}

    def contents(self) -> Contents:
        return Contents(self.dataset.corpus.relations, (row.tokens for row in self.dataset.corpus))

    def progress(self, history: list[Validation]) -> str:
        if not history:
            return ""
        point, steps = history[-1], self.space.defaults.training.steps
        left = f", about {clock(point.seconds * (steps / point.step - 1))} left" if point.step < steps else ""
        return (
            f"step {point.step}/{steps}  {point.seconds:.0f} s  loss {point.metrics['loss']:.3f}  "
            f"{point.score:.2f} ± {point.ci95:.2f}% ({self.objective}){left}"
        )

    def measure(self, trials: Sequence[Finished]) -> Measured:
        """A finalist gets the final number of episodes, which is more than a validation has."""
        config = trials[0].config
        method = self.task.build(config, averaged([trial.checkpoint.best for trial in trials]))
        select, gate = (
            parts_of_accuracy(with_embedder(method, final_scores, self.task.texts, pool, config.evaluation))
            for pool in self.dataset.validation_pools(config)
        )
        return Measured(select, [(select, gate)])

    def conclude_average(self, trials: Sequence[Finished], train: Train) -> EpisodicOutcome:
        config, checkpoint = trials[0]
        return self.conclude(config, replace(checkpoint, best=averaged([trial.checkpoint.best for trial in trials])))

    def conclude(self, config: Config, checkpoint: Checkpoint, train: Train | None = None) -> EpisodicOutcome:
        """Score and calibrate the best checkpoint, over the whole vocabulary. Only this sees test relations."""
        dataset, task, method = self.dataset, self.task, self.task.build(config, checkpoint.best)
        scores = {
            part: with_embedder(method, final_scores, task.texts, dataset.pool(part), config.evaluation)
            for part in (("val", "test") if dataset.split.test else ("val",))
        }
        origin = {
            "relatune": version("relatune"),
            **self.provenance,
            "split": asdict(dataset.split),
            "best_step": best_validation(checkpoint.history).step,
            "scores": {part: [*map(asdict, listed)] for part, listed in scores.items()},
        }
        model = TorchClassifier.from_weights(config, checkpoint.best, task.pretrained, dataset, origin)
        trained_on = {name: label for one in (*self.starts.values(), model) for name, label in one.trained_on.items()}
        calibration = with_embedder(method, calibrate, task.texts, dataset.pool("val"))
        model = replace(model, trained_on=trained_on, calibration=calibration)
        return EpisodicOutcome(model, dataset, scores, checkpoint.history[-1])


def read_dataset(options: DataOptions, config: Config, start: TorchClassifier | None = None) -> Dataset:
    """The vectors or the transformer are those of `start`, if there is one."""
    (name, corpus), split = options.corpus, options.chosen_split()
    if start:
        return Dataset(name, corpus, split, start.pretrained, start.method)
    vectors = options.vectors or ("random" if options.data == "sample" else "glove")
    return Dataset(name, corpus, split, config.encoder.fetch(vectors, corpus))


def _refuse_options(options: DataOptions, space: Space) -> None:
    names = ("val", "test", "none_label", "all_pairs")
    if given := [f"--{name.replace('_', '-')}" for name in names if getattr(options, name)]:
        raise InputError(
            f"The space {space.name} holds out whole relations, and takes no {some(given)}. "
            "To train on your own relations, use --space finetune or --space extractor."
        )


def starting_space(space: Space, changes: Mapping[str, Any], gpu: bool) -> Space:
    """Naming a transformer moves a space over word vectors onto it. A GPU may bring other defaults."""
    kind = changes.get("encoder.kind", "transformer" if "encoder.model" in changes else None)
    if (space.defaults.encoder.kind, kind) == ("cnn", "transformer"):
        space = on_transformer(space)
    if gpu and (larger := {key: value for key, value in space.on_gpu.items() if key not in changes}):
        log.info("With a GPU, %s takes %s.", space.name, ", ".join(f"{key}={value}" for key, value in larger.items()))
        space = replace(space, defaults=space.defaults.set(larger))
    return space


def tied_together(config: Config, given: Mapping[str, Any]) -> Config:
    """A method tied to its way or shot is evaluated at the one that it trains with. Either may be the one given."""
    for name in config.method.tied_to:
        trained, evaluated = f"episodes.{name}", f"evaluation.{name}s"
        if evaluated not in given:
            config = config.set({evaluated: [config.flat()[trained]]})
        elif trained not in given:
            config = config.set({trained: config.flat()[evaluated][0]})
    return config


def _adapted_to_data(config: Config, dataset: Dataset, given: Mapping[str, Any]) -> Config:
    def adapted(key: str, value: Any, reason: str) -> Config:
        if key in given or value == config.flat()[key]:
            return config
        log.info("%s is %s in place of %s: %s.", key, value, config.flat()[key], reason)
        return config.set({key: value})

    split = dataset.split
    if isinstance(dataset.pretrained, Backbone) and not dataset.pretrained.frozen:
        smaller = min(BASE_SIZE / math.prod(dataset.pretrained.shape), MAX_RATE_GAIN)
        factor = round(config.optimizer.backbone_factor * smaller, 4)
        config = adapted("optimizer.backbone_factor", factor, "the rate that suits a transformer falls with its size")
    config = adapted("episodes.way", min(config.episodes.way, len(split.train)), "there are no more training relations")
    held_out = min(len(split.val), len(split.test or split.val))
    ways = list(dict.fromkeys(min(way, held_out) for way in config.evaluation.ways))
    config = adapted("evaluation.ways", ways, "there are no more held-out relations")
    if config.limits.way:
        config = adapted("episodes.way", min(config.episodes.way, held_out), "the method is tied to its way")
        config = tied_together(config, {})
    if (sentences := len(dataset.pool("train").rows)) < SMALL_CORPUS:
        steps = min(config.training.steps, max(50, MAX_PASSES * sentences // config.episodes.sentences))
        config = adapted("training.steps", steps, f"there are only {sentences:,} training sentences")
    return config


def _capped(ways: Range | Choice, most: int) -> Range | Choice:
    if isinstance(ways, Range):
        return replace(ways, low=min(ways.low, most), high=min(ways.high, most))
    return Choice(tuple(dict.fromkeys(min(int(way), most) for way in ways.values)))
