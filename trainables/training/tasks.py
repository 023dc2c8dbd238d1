"""What the loop trains on. A task draws each step's batch, and validates the model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import torch
from torch import Tensor

from trainables.data.episodes import Episodes, Pool
from trainables.data.rng import EpisodeRng
from trainables.data.tensors import Texts
from trainables.evaluation.episodic import Evaluator
from trainables.evaluation.metrics import mean_accuracy
from trainables.evaluation.paired import Parts, parts_of_accuracy
from trainables.features.base import Pretrained
from trainables.methods.base import Method, Trainable, Weights
from trainables.methods.embedder import Embedder
from trainables.support.distributed import ProcessGroup
from trainables.support.initialisation import with_weights
from trainables.training.config import Config


@dataclass(frozen=True)
class Measurement:
    """One validation of a model: the objective in percent, and what tells the loop that a run has gone wrong."""

    score: float
    ci95: float
    metrics: dict[str, float]  # more figures to log
    chance: float  # the objective of a model that guesses
    sameness: float  # the share of answers that are alike: 1 after a collapse, NaN after a NaN
    parts: Parts = field(default_factory=list)


class Task(ABC):
    """Plain data, built once and handed to every worker."""

    @property
    @abstractmethod
    def device(self) -> torch.device: ...

    @abstractmethod
    def to(self, device: torch.device) -> Self:
        """Return the task with its tensors on the device."""

    @abstractmethod
    def build(self, config: Config, learned: Weights | None = None) -> Trainable:
        """Return the network as a run starts with it, or with the weights that a run has learned."""

    def check(self, config: Config) -> None:  # noqa: B027
        """Refuse a config whose batches the data cannot fill."""

    @abstractmethod
    def loss(self, network: Any, config: Config, rng: EpisodeRng) -> dict[str, Tensor]:
        """Return means over these episode numbers: `loss` to minimise, and any others to log."""

    @abstractmethod
    def validate(self, network: Any, config: Config, group: ProcessGroup) -> Measurement:
        """Score the network. Every worker of the group gets the same result."""


@dataclass(frozen=True, eq=False)
class MethodTask(Task):
    """Trains a few-shot method on marked pairs."""

    pretrained: Pretrained  # only as much as the corpus needs
    texts: Texts
    initial: Weights = field(default_factory=dict, kw_only=True)  # of a saved model that the run starts from

    @property
    def device(self) -> torch.device:
        return self.texts.sentences.device

    def build(self, config: Config, learned: Weights | None = None) -> Method:
        build = partial(config.build, self.pretrained)
        method = with_weights(build, self.initial) if self.initial else build()
        if learned:
            method.restore(learned)
        return method

    def loss(self, network: Method, config: Config, rng: EpisodeRng) -> dict[str, Tensor]:
        return network.loss(self.texts, self.batch(config, rng), rng)

    @abstractmethod
    def batch(self, config: Config, rng: EpisodeRng) -> Any:
        """Return what the method's `loss` takes for these episode numbers. It depends on nothing else."""


@dataclass(frozen=True, eq=False)
class EpisodicTask(MethodTask):
    """Episodes of the training relations. Checkpoints and trials are chosen on those of `select`."""

    train: Pool
    select: Pool

    def to(self, device: torch.device) -> Self:
        return replace(self, texts=self.texts.to(device), train=self.train.to(device), select=self.select.to(device))

    def check(self, config: Config) -> None:
        self.train.check(config.episodes.way, config.episodes.shot, config.episodes.queries)

    def batch(self, config: Config, rng: EpisodeRng) -> Episodes:
        return self.train.draw(rng, config.episodes.way, config.episodes.shot, config.episodes.queries)

    def validate(self, network: Method, config: Config, group: ProcessGroup) -> Measurement:
        embedder, evaluation = Embedder(network, self.device, bulk=True), config.evaluation
        scores = Evaluator(embedder, self.texts, self.select, group).scores(evaluation, evaluation.episodes)
        metrics = {score.key: score.accuracy for score in scores} | {f"{s.key}_ci95": s.ci95 for s in scores}
        chance, sameness = sum(100 / s.way for s in scores) / len(scores), torch.tensor([s.sameness for s in scores])
        return Measurement(*mean_accuracy(scores), metrics, chance, float(sameness.min()), parts_of_accuracy(scores))
