"""The training loop. A plain process, a Tune trial and a Ray Train worker differ only in what they report to."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import torch

from trainables.methods.embedder import CPU
from trainables.support.distributed import SINGLE_PROCESS, ProcessGroup
from trainables.support.errors import DivergedError, InputError
from trainables.support.progress import Progress
from trainables.training.checkpoints import Checkpoint, Checkpoints
from trainables.training.config import Config
from trainables.training.history import UNCAPTURED, Validation, best_validation
from trainables.training.step import Step
from trainables.training.tasks import Measurement, Task

log = logging.getLogger(__name__)

MIN_JUDGED_STEPS = 50  # steps; a shorter run that has learned nothing has not failed
OnValidation = Callable[[list[Validation]], None]  # hears a run's whole history each time that it grows


def check_workers(config: Config, workers: int) -> None:
    if config.episodes.batch % workers:
        fits = workers * math.ceil(config.episodes.batch / workers)
        raise InputError(
            f"A batch of {config.episodes.batch} episodes does not divide among {workers} workers. "
            f"Use a multiple, such as --set episodes.batch={fits}."
        )


def validation_steps(config: Config) -> list[int]:
    """Space the validations evenly, ending with the last step."""
    steps, count = config.training.steps, min(config.training.validations, config.training.steps)
    return [steps * number // count for number in range(1, count + 1)]


def train(
    config: Config,
    task: Task,
    report: OnValidation,
    checkpoints: Checkpoints | None = None,
    group: ProcessGroup = SINGLE_PROCESS,
    device: torch.device = CPU,
) -> Checkpoint:
    """Train, going on from the newest checkpoint if there is one. Each validation is saved and then reported."""
    check_workers(config, group.size)
    task.check(config)
    task = task.to(device)
    state = checkpoints.load() if checkpoints else None
    method = task.build(config, state.latest if state else None).to(device)
    if state:
        report(state.history)
    history = state.history if state else []
    done, seconds = (history[-1].step, history[-1].seconds) if history else (0, 0.0)
    started = time.perf_counter() - seconds
    step = Step(method.train(), config, task, group, done)
    for name, saved in state.moments.items() if state else ():
        step.optimizer.state[name].copy_(saved)
    take_step = step.captured() if (graphed := device.type == "cuda" and method.fixed_shapes) else step
    faults = {UNCAPTURED: 1.0} if graphed and take_step is step else {}
    progress = Progress("step", config.training.steps, done)

    for stop in (stop for stop in validation_steps(config) if stop > done):
        method.train()
        for _ in range(done, stop):
            take_step()
            if group.rank == 0:
                progress.update()
        means, done = step.take_means(stop - done), stop
        measured = task.validate(method, config, group)
        clock = done, done * config.episodes.sentences, time.perf_counter() - started, time.time()
        metrics = means | measured.metrics | faults
        history = [*history, Validation(*clock, measured.score, measured.ci95, metrics, measured.parts)]
        _check_health(config, history, measured)
        latest = method.learned()
        best = state.best if state and best_validation(history).step < done else latest
        moments = step.optimizer.state if done < config.training.steps else {}
        state = Checkpoint(history, latest, best, {name: tensor.to(CPU) for name, tensor in moments.items()})
        if checkpoints and group.rank == 0:
            checkpoints.save(state)
        report(history)
    assert state is not None
    return state


def _check_health(config: Config, history: list[Validation], measured: Measurement) -> None:
    now, best = history[-1], best_validation(history)
    if not math.isfinite(now.metrics["loss"] + measured.sameness):
        raise DivergedError(f"NaN: the loss or the scores stopped being finite by step {now.step}. Lower optimizer.lr.")
    fault = ""
    if measured.sameness > 0.95:
        fault = f"Collapsed: nearly every query got the same answer by step {now.step}."
    elif 2 * now.step >= config.training.steps and best.score < measured.chance + max(2.0, 2 * best.ci95):
        fault = f"Stuck at chance: validation accuracy had not left {measured.chance:.1f}% by step {now.step}."
    if fault and config.training.steps >= MIN_JUDGED_STEPS:
        raise DivergedError(fault)
    if fault and now.step == config.training.steps:
        log.warning("A run of %d steps is too short for this model to learn anything. Raise --steps.", now.step)


@dataclass(frozen=True)
class Worker:
    """Where a job runs. `report` raises if the job is to stop."""

    report: OnValidation
    device: torch.device
    group: ProcessGroup = SINGLE_PROCESS
