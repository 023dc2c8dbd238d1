"""What decoding needs of a network, on torch or exported."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from trainables.models.extractor.passages import Pack, Reader
from trainables.models.extractor.schema import Schema

Step = Literal["relate", "link", "reason"]  # the methods of `Network` that run its scorers of pairs, links and facts


class Reading(NamedTuple):
    """What a network makes of N words that follow each other, with T entity types."""

    logs: np.ndarray  # (N, L, 1 + T) log-probabilities of the span of words n to n + l: "no entity", and each type
    words: Any  # (N, 3·W) vectors, which stay on the network's device
    spans: Any  # (N, L, W) likewise


class Scorer(Protocol):
    schema: Schema
    reader: Reader

    def read(self, runs: Sequence[Sequence[Pack]]) -> Iterable[Reading]:
        """Give one reading for each run of packs."""

    def score(self, step: Step, *inputs: Any) -> list[np.ndarray]: ...


class Runnable(Protocol):
    schema: Schema

    def scorer(self) -> Scorer: ...

    def move(self, device: Any) -> None: ...

    def write(self, folder: Path) -> None: ...
