"""What decoding needs of a network, on torch or exported."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from trainables.models.extractor.passages import Pack, Reader
from trainables.models.extractor.schema import Schema

_FAVOUR = 3.0  # added to the log-odds of a table's types, as LinkedIn is a company where companies are asked for
Step = Literal["relate", "link", "reason"]  # the methods of `Network` that run its scorers of pairs, links and facts


class Reading(NamedTuple):
    """What a network makes of N words that follow each other, with T entity types."""

    logs: np.ndarray  # (N, L, 1 + T) log-probabilities of the span of words n to n + l: "no entity", and each type
    words: Any  # (N, 3·W) vectors, which stay on the network's device
    spans: Any  # (N, L, W) likewise

    def cells(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Index `logs` and `spans` by the (M, 2) places of mentions. A longer one is known by its first L words."""
        starts, ends = places.T
        return starts, (ends - starts).clip(max=self.logs.shape[1]) - 1


def type_probabilities(logs: np.ndarray, schema: Schema) -> np.ndarray:
    """(M, T) from the (M, 1 + T) `logs` of mentions, given that each is one."""
    odds = logs[:, 1:].clip(min=-1e4) + _FAVOUR * schema.favoured
    return np.exp(odds - np.logaddexp.reduce(odds, 1, keepdims=True))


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
