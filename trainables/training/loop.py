"""The training loop. A plain process, a Tune trial and a Ray Train worker differ only in what they report to."""

import math
import time
from collections.abc import Callable

import torch

from trainables.config import Config
from trainables.distributed import SINGLE_PROCESS, ProcessGroup
from trainables.errors import InputError, RunError
from trainables.evaluation.episodic import Evaluator, Score, mean_accuracy
from trainables.training.checkpoints import Checkpoint, Checkpoints, Validation, best_validation
from trainables.training.dataset import Task
from trainables.training.step import Step

CPU = torch.device("cpu")
Report = Callable[[list[Validation]], None]


class DivergedError(RunError):
    """Training gave NaN, collapsed, or stayed at chance."""


def check_workers(config: Config, workers: int) -> None:
    if config.episodes.batch % workers:
        fits = workers * math.ceil(config.episodes.batch / workers)
        raise InputError(
            f"A batch of {config.episodes.batch} episodes does not divide among {workers} workers. "
            f"Use a multiple, such as --set episodes.batch={fits}."
        )


def validation_steps(config: Config) -> list[int]:
    """Evenly spaced, and ending with the last step."""
    steps, count = config.training.steps, min(config.training.validations, config.training.steps)
    return [steps * number // count for number in range(1, count + 1)]


def train(
    config: Config,
    task: Task,
    report: Report,
    checkpoints: Checkpoints | None = None,
    group: ProcessGroup = SINGLE_PROCESS,
    device: torch.device = CPU,
) -> Checkpoint:
    """Train, going on from the newest checkpoint if there is one. Each validation is saved and then reported."""
    check_workers(config, group.size)
    task.train.check(config.episodes.way, config.episodes.shot, config.episodes.queries)
    task = task.to(device)
    method = config.build(task.pretrained).to(device)
    state = checkpoints.load() if checkpoints else None
    if state:
        method.restore(state.latest)
        report(state.history)
    history = state.history if state else []
    done, seconds = (history[-1].step, history[-1].seconds) if history else (0, 0.0)
    started = time.perf_counter() - seconds
    step = Step(method.train(), config, task.texts, task.train, group, done)
    for name, saved in state.moments.items() if state else ():
        step.optimizer.state[name].copy_(saved)
    take_step = step.captured() if device.type == "cuda" and method.fixed_shapes else step

    for stop in (stop for stop in validation_steps(config) if stop > done):
        method.train()
        for _ in range(stop - done):
            take_step()
        metrics, done = step.take_means(stop - done), stop
        scores = Evaluator(method, task.texts, task.select, group).scores(config.evaluation, config.evaluation.episodes)
        for score in scores:
            metrics |= {score.key: score.accuracy, f"{score.key}_ci95": score.ci95}
        sentences, seconds = done * config.episodes.sentences, time.perf_counter() - started
        history = [*history, Validation(done, sentences, seconds, time.time(), *mean_accuracy(scores), metrics)]
        _check_health(config, history, scores)

        latest = method.learned()
        best = state.best if state and best_validation(history).step < done else latest
        moments = step.optimizer.state if done < config.training.steps else {}
        state = Checkpoint(history, latest, best, {name: tensor.to(CPU) for name, tensor in moments.items()})
        if checkpoints and group.rank == 0:
            checkpoints.save(state)
        report(history)
    assert state is not None
    return state


def _check_health(config: Config, history: list[Validation], scores: list[Score]) -> None:
    now, best = history[-1], best_validation(history)
    if not all(math.isfinite(value) for value in (now.metrics["loss"], *(score.sameness for score in scores))):
        raise DivergedError(f"NaN: the loss or the scores stopped being finite by step {now.step}. Lower optimizer.lr.")
    if min(score.sameness for score in scores) > 0.95:
        raise DivergedError(f"Collapsed: nearly every query got the same answer by step {now.step}.")
    chance = sum(100 / score.way for score in scores) / len(scores)
    if 2 * now.step >= config.training.steps and best.accuracy < chance + max(2.0, 2 * best.ci95):
        raise DivergedError(f"Stuck at chance: validation accuracy had not left {chance:.1f}% by step {now.step}.")
