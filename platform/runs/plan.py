"""From a command's options to a space that fits the data. Every mistake in the input is found here."""

import logging
import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar

import torch

from search_spaces import Choice, Range, Space, find_space
from search_spaces.pretrained import on_transformer
from trainables.classifier import Classifier
from trainables.config import Config
from trainables.data.corpus import Corpus
from trainables.data.splits import Split, choose_split
from trainables.errors import InputError
from trainables.features.backbones import Backbone
from trainables.formats.readers.columns import Columns
from trainables.formats.sources import load_corpus
from trainables.launch.jobs import Training
from trainables.training.dataset import Dataset
from trainables.training.loop import check_workers
from trainables.training.tasks import EpisodicTask

log = logging.getLogger(__name__)

MOST_PASSES = 100  # over the training sentences, in a run of the default length
SMALL_CORPUS = 20_000  # training sentences
BASE_SIZE = 12 * 768  # layers × width of BERT-base, for which a space's rates are given
MOST_RATE_GAIN = 15


@dataclass(frozen=True)
class DataOptions:
    """The options that say what to learn from."""

    data: str
    vectors: str | None = None
    split: str | None = None
    columns: str | None = None
    skip_bad_rows: bool = False

    @cached_property
    def corpus(self) -> tuple[str, Corpus]:
        """Its short name, and the corpus."""
        return load_corpus(self.data, Columns.parse(self.columns), self.skip_bad_rows)

    def chosen_split(self) -> Split:
        return choose_split(self.split, self.corpus[1].relations)

    def load(self, config: Config, start: Classifier | None = None) -> Dataset:
        """With the vectors or the transformer of `start`, if there is one."""
        (name, corpus), split = self.corpus, self.chosen_split()
        if start:
            return Dataset(name, corpus, split, start.pretrained, start.method)
        vectors = self.vectors or ("random" if self.data == "sample" else "glove")
        return Dataset(name, corpus, split, config.encoder.fetch(vectors, corpus))


@dataclass(frozen=True, eq=False)
class Plan:
    """A space fitted to a dataset, and the task that its runs train on."""

    job: ClassVar = Training

    space: Space
    dataset: Dataset
    task: EpisodicTask
    start: Classifier | None = None  # the saved model that training goes on from

    @property
    def model_name(self) -> str:
        """What a search's winner is registered under by default."""
        return "-".join(filter(None, (self.dataset.name, self.dataset.split.name, self.space.defaults.limits.setting)))

    @property
    def hashes(self) -> dict[str, str]:
        return hashes_of(self.dataset)

    @property
    def provenance(self) -> dict[str, str]:
        """The tags that say what a run learned from, and with which libraries."""
        dataset = self.dataset
        return {
            "space": self.space.name,
            "data": dataset.name,
            "data_hash": dataset.corpus.hash,
            "vectors_hash": dataset.pretrained.hash,
            "split": dataset.split.name,
            "objective": self.objective,
            **library_versions(),
        }

    @property
    def objective(self) -> str:
        """What the accuracy that chooses checkpoints and trials is measured on."""
        evaluation = self.space.defaults.evaluation
        settings = "/".join(f"{way}w{shot}s" for way, shot in evaluation.settings)
        return f"mean of {settings}, {self.dataset.split.name} split, val-select, {evaluation.episodes:,} episodes each"


def hashes_of(dataset: Dataset) -> dict[str, str]:
    """Of all that decides what a trial learns, besides its settings."""
    parts = {"data's": dataset.corpus.hash, "split's": dataset.split.hash, "vectors'": dataset.pretrained.hash}
    return {f"the {name} hash": digest for name, digest in parts.items()}


def library_versions() -> dict[str, str]:
    """As tags."""
    libraries = {name: version(name) for name in ("relatune", "torch", "ray", "optuna", "mlflow", "numba")}
    return {f"version.{name}": number for name, number in {"python": sys.version.split()[0], **libraries}.items()}


def parse_changes(pairs: Sequence[str] | None, options: Mapping[str, Any]) -> dict[str, Any]:
    """The settings from `--set`, and from those `options` that were given."""
    changes: dict[str, Any] = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, such as loss.margin=0.8, not {pair!r}.")
        changes[key.strip()] = value.strip()
    changes |= {key: value for key, value in options.items() if value is not None}
    if changes.get("encoder.model") and (folder := Path(changes["encoder.model"]).expanduser()).is_dir():
        changes["encoder.model"] = str(folder.resolve())  # so that a search can be resumed from elsewhere
    return changes


def make_plan(
    space_name: str,
    changes: Mapping[str, Any],
    sources: DataOptions,
    workers: int,
    gpu: bool = False,
    start: Classifier | None = None,
) -> Plan:
    """A setting that the user gives is kept as given and is not searched. The others are fitted to the data."""
    changes = {**_inherited(start, space_name), **changes} if start else changes
    space = starting_space(space_name, changes, gpu)
    config = tied_together(space.defaults.set(changes), changes)
    if own := config.own:
        raise InputError(f"The space {space.name} trains on episodes. That setting needs --space {own.section}.")
    config.check()
    check_workers(config, workers)
    dataset = sources.load(config, start)
    config = _fitted(config, dataset, given=changes)
    ranges = space.ranges_for(config, given=changes)
    if "episodes.way" in ranges:
        ranges["episodes.way"] = _capped(ranges["episodes.way"], len(dataset.split.train))
    task = dataset.task(config)
    if len(task.select.rows) == len(dataset.pool("val").rows):
        log.info("The validation relations have too few sentences to keep some for the gate, so it shares them.")
    return Plan(replace(space, defaults=config, ranges=ranges), dataset, task, start)


def _inherited(start: Classifier, space_name: str) -> dict[str, Any]:
    """The settings that make a saved model what it is."""
    theirs, ours = start.config.method.kind, find_space(space_name).defaults.method.kind
    if theirs != ours:
        raise InputError(f"The model in --from has the method {theirs}, and the space {space_name} has {ours}.")
    return {key: value for key, value in start.config.flat().items() if key.startswith(("method.", "encoder."))}


def starting_space(name: str, changes: Mapping[str, Any], gpu: bool) -> Space:
    """Naming a transformer moves a space over word vectors onto it. A GPU may bring other defaults."""
    space = find_space(name)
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


def _fitted(config: Config, dataset: Dataset, given: Mapping[str, Any]) -> Config:
    def fitted(key: str, value: Any, reason: str) -> Config:
        if key in given or value == config.flat()[key]:
            return config
        log.info("%s is %s in place of %s: %s.", key, value, config.flat()[key], reason)
        return config.set({key: value})

    split = dataset.split
    if isinstance(dataset.pretrained, Backbone) and not dataset.pretrained.frozen:
        smaller = min(BASE_SIZE / math.prod(dataset.pretrained.shape), MOST_RATE_GAIN)
        factor = round(config.optimizer.backbone_factor * smaller, 4)
        config = fitted("optimizer.backbone_factor", factor, "the rate that suits a transformer falls with its size")
    config = fitted("episodes.way", min(config.episodes.way, len(split.train)), "there are no more training relations")
    held_out = min(len(split.val), len(split.test or split.val))
    ways = list(dict.fromkeys(min(way, held_out) for way in config.evaluation.ways))
    config = fitted("evaluation.ways", ways, "there are no more held-out relations")
    if config.limits.way:
        config = fitted("episodes.way", min(config.episodes.way, held_out), "the method is tied to its way")
        config = tied_together(config, {})
    if (sentences := len(dataset.pool("train").rows)) < SMALL_CORPUS:
        steps = min(config.training.steps, max(50, MOST_PASSES * sentences // config.episodes.sentences))
        config = fitted("training.steps", steps, f"there are only {sentences:,} training sentences")
    return config


def _capped(ways: Range | Choice, most: int) -> Range | Choice:
    if isinstance(ways, Range):
        return replace(ways, low=min(ways.low, most), high=min(ways.high, most))
    return Choice(tuple(dict.fromkeys(min(int(way), most) for way in ways.values)))


def gpus_by_default(gpus_per_worker: float | None) -> float:
    """What was asked for, or else 1 if this machine has a GPU."""
    return float(torch.cuda.is_available()) if gpus_per_worker is None else gpus_per_worker
