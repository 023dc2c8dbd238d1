"""The Ray tasks of `reproduce`: time a config, or train and score it."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from trainables.config import Config
from trainables.data.episodes import Pool
from trainables.evaluation.episodic import Evaluator, Score
from trainables.launch.worker import Placement
from trainables.methods.base import Weights
from trainables.training.checkpoints import Checkpoints, Validation
from trainables.training.dataset import Task
from trainables.training.loop import DivergedError, train
from trainables.training.step import Step

_TIMED_FOR = 0.5  # seconds
_TIMED_SENTENCES = 32  # of each relation, at most


@dataclass(frozen=True)
class Pace:
    """Seconds to take a step, to encode a sentence, and to score an episode of an average setting."""

    step: float
    sentence: float
    episode: float


@dataclass(frozen=True)
class Result:
    """A run that diverged has a `failure` and no scores."""

    settings: dict[str, object]
    history: list[Validation]
    scores: list[Score]
    failure: str = ""


def measure(config: Config, task: Task, pool: Pool, settings: Sequence[tuple[int, int]], placement: Placement) -> Pace:
    device = placement.enter()
    task, queries = task.to(device), config.evaluation.queries
    method = config.build(task.pretrained).to(device)
    step = Step(method.train(), config, task.texts, task.train)

    def take_step() -> None:
        step()
        step.take_means(1)  # waits for a GPU

    seconds = _seconds(take_step)
    few = pool.first(max(_TIMED_SENTENCES, max(shot for _, shot in settings) + queries)).to(device)
    started = time.perf_counter()
    evaluator = Evaluator(method, task.texts, few)
    sentence, count = (time.perf_counter() - started) / len(few.rows), 2 if method.costly else 64
    episodes = _seconds(lambda: [evaluator.score(way, shot, queries, count) for way, shot in settings])
    return Pace(seconds, sentence, episodes / (count * len(settings)))


def train_and_score(
    config: Config, task: Task, pool: Pool, settings: Sequence[tuple[int, int]], placement: Placement, checkpoints: str
) -> tuple[Result, Weights]:
    """Goes on from the run's checkpoint, if it has one. Only the best checkpoint is scored on the pool."""
    device, result = placement.enter(), Result(config.flat(), [], [])
    try:
        run = train(config, task, lambda history: None, Checkpoints(checkpoints), device=device)
    except DivergedError as error:
        return replace(result, failure=str(error)), {}
    method, evaluation = config.build(task.pretrained), config.evaluation
    method.restore(run.best)
    evaluator = Evaluator(method.to(device), task.texts.to(device), pool.to(device))
    scores = [evaluator.score(way, shot, evaluation.queries, evaluation.final_episodes) for way, shot in settings]
    return replace(result, history=run.history, scores=scores), run.best


def _seconds(work: Callable[[], object]) -> float:
    """Of one call. The first is not counted, since it may load or compile code."""
    work()
    started, calls = time.perf_counter(), 0
    while not calls or time.perf_counter() - started < _TIMED_FOR:
        work()
        calls += 1
    return (time.perf_counter() - started) / calls
