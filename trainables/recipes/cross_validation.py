"""The one cross-validation. Each fold is one validation of a run, and a checkpoint holds the answers so far."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch

from trainables.evaluation.paired import parts_of_f1
from trainables.evaluation.scores import Scores
from trainables.methods.base import Weights
from trainables.training.checkpoints import Checkpoint, Checkpoints
from trainables.training.config import Config
from trainables.training.history import FOLDS, Validation
from trainables.training.loop import Worker, train
from trainables.training.tasks import Task


class CrossValidation(ABC):
    """A user's data in folds, with the models to start from. It is plain data, which each worker is handed once."""

    folds: Sequence[Any]  # what each one holds out

    @abstractmethod
    def run(self, config: Config, held_out: Any = None) -> tuple[Config, Any]:
        """Give the loop's config and task for training on all but `held_out`. The task's `order` may be empty."""

    @abstractmethod
    def answer(
        self, config: Config, task: Any, learned: Weights | None, fold: int, earlier: Checkpoint, device: torch.device
    ) -> tuple[Checkpoint, Scores]:
        """Answer what a fold holds out. Give those answers after the `earlier` ones, and the scores of them all."""

    def cross_validate(
        self, config: Config, worker: Worker, checkpoints: Checkpoints | None = None, given: Sequence[Weights] = ()
    ) -> Checkpoint:
        """Run the folds that the newest checkpoint lacks. Where weights are `given`, nothing is trained."""
        state = (checkpoints and checkpoints.load()) or Checkpoint([], {}, {})
        if history := state.history:
            worker.report(history)
        seconds, seen = (history[-1].seconds, history[-1].sentences) if history else (0.0, 0)
        started = time.perf_counter() - seconds
        for fold in range(len(history), len(self.folds)):
            (run, task), learned, metrics = self.run(config, self.folds[fold]), None, {}
            if given:
                learned = given[fold]
            elif len(task.order):
                trained = train(run, task, lambda history: None, None, worker.group, worker.device)
                learned, metrics = trained.latest, trained.history[-1].metrics
            answers, scores = self.answer(run, task, learned, fold, state, worker.device)
            f1, seen = scores.summary, seen + len(task.order)
            metrics = metrics | {FOLDS: fold + 1.0, "precision": f1.precision, "recall": f1.recall}
            clock = fold + 1, seen, time.perf_counter() - started, time.time()
            history = [*history, Validation(*clock, f1.f1, (f1.high - f1.low) / 2, metrics, parts_of_f1(scores.scores))]
            has_all = checkpoints and len(state.folds) == fold
            kept = [*state.folds, {name: one.clone() for name, one in learned.items()}] if learned and has_all else []
            state = replace(answers, history=history, folds=kept)
            if checkpoints and worker.group.rank == 0:
                checkpoints.save(state)
            worker.report(history)
        return state


TaskOrFolds = Task | CrossValidation  # what a worker trains on


def fit(config: Config, task: TaskOrFolds, worker: Worker, checkpoints: Checkpoints | None = None) -> Checkpoint:
    """Run the loop on a task, or once for each fold. Give the last checkpoint."""
    if isinstance(task, CrossValidation):
        return task.cross_validate(config, worker, checkpoints)
    return train(config, task, worker.report, checkpoints, worker.group, worker.device)


def loop_config(config: Config, rows: int, validations: int = 1) -> Config:
    """Give the config as many steps as its recipe's batches need for that many rows. Each row is one "episode"."""
    assert config.recipe
    shape = {"episodes.batch": config.recipe.batch, "episodes.at_once": 0, "training.validations": validations}
    return config.set(shape | {"training.steps": max(1, math.ceil(rows / config.recipe.batch))})
