"""Work on a trained classifier that is too slow for a cluster's head. It runs here, or is sent to a worker."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from logging.handlers import QueueHandler
from queue import SimpleQueue
from typing import Any, Protocol, TypeVar

import torch

from trainables.classifier import Classifier
from trainables.config import Config, EvaluationConfig
from trainables.data.episodes import Pool
from trainables.data.tensors import Texts
from trainables.embedder import CPU, Embedder
from trainables.errors import InputError, as_run_error
from trainables.evaluation.episodic import Evaluator
from trainables.evaluation.metrics import Score
from trainables.features.base import Pretrained
from trainables.launch.machine import try_device
from trainables.methods.base import Weights
from trainables.methods.outside import PythonFile, find_method

T = TypeVar("T")


class Where(Protocol):
    """Gives `function(the model's embedder, *arguments)`. The function must be one that a worker can import."""

    def __call__(self, model: Classifier, function: Callable[..., T], *arguments: Any) -> T: ...


def here(model: Classifier, function: Callable[..., T], *arguments: Any, device: torch.device = CPU) -> T:
    """In this process."""
    try:
        return function(Embedder(model.method, device, bulk=True), *arguments)
    finally:
        model.method.to(model.device)


@dataclass(frozen=True, eq=False)
class Errand:
    """The same call as plain data. `source` is the user's file that may define the method."""

    settings: dict[str, Any]
    source: PythonFile | None
    pretrained: Pretrained
    weights: Weights
    function: Callable[..., Any]
    arguments: tuple[Any, ...]

    def run(self, device: str) -> Any:
        try_device(device)
        if self.source:
            self.source.run()
        find_method(self.settings["method.kind"], None)
        method = Config().set(self.settings).build(self.pretrained)
        method.load_state_dict(self.weights)
        return self.function(Embedder(method, torch.device(device), bulk=True), *self.arguments)


def run_errand(errand: Errand, device: str) -> Iterator[tuple[str, Any]]:
    """Yields each line of its progress as ("log", line), and last ("result", value) or ("failure", error)."""
    records, logger = SimpleQueue[Any](), logging.getLogger("trainables")
    logger.addHandler(handler := QueueHandler(records))
    logger.setLevel(logging.INFO)
    with ThreadPoolExecutor(1) as thread:
        (work := thread.submit(errand.run, device)).add_done_callback(lambda _: records.put(None))
        yield from (("log", record.getMessage()) for record in iter(records.get, None))
    logger.removeHandler(handler)
    error: Any = work.exception()
    yield (
        ("failure", error if isinstance(error, InputError) else as_run_error(error))
        if error
        else ("result", work.result())
    )


def final_scores(embedder: Embedder, texts: Texts, pool: Pool, evaluation: EvaluationConfig) -> list[Score]:
    """At each way and shot."""
    return Evaluator(embedder, texts, pool).scores(evaluation, evaluation.final_episodes)


def answers(embedder: Embedder, texts: Texts, pool: Pool, shape: tuple[int, int, int, int]) -> list[torch.Tensor]:
    """For each query of those episodes: its row in the pool, the relation chosen, and that relation's probability."""
    parts = []
    for episodes, logits in Evaluator(embedder, texts, pool).logits(*shape):
        best = logits.softmax(dim=-1).max(dim=-1)
        parts.append((episodes.rows[..., episodes.shot :], episodes.relations.gather(1, best.indices), best.values))
    return [torch.cat(column).flatten().cpu() for column in zip(*parts, strict=True)]
