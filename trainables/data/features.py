"""The arrays that a featurizer makes from text, what makes them, and a support set made of them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np
import torch
from torch import Tensor, nn

if TYPE_CHECKING:  # a training step needs no PyArrow
    from trainables.data.corpus import Corpus, Label


@dataclass(frozen=True, eq=False)
class Features:
    """Named arrays with a row per text. Selecting rows copies nothing until an array is read."""

    arrays: Mapping[str, Tensor]
    rows: Tensor | None = None

    @classmethod
    def from_numpy(cls, arrays: Mapping[str, np.ndarray]) -> "Features":
        return cls({name: torch.from_numpy(array) for name, array in arrays.items()})

    def __len__(self) -> int:
        return len(next(iter(self.arrays.values())) if self.rows is None else self.rows)

    def __getitem__(self, name: str) -> Tensor:
        return self.arrays[name] if self.rows is None else self.arrays[name].index_select(0, self.rows)

    @property
    def device(self) -> torch.device:
        return next(iter(self.arrays.values())).device

    def take(self, rows: Tensor) -> "Features":
        """The given rows, flattened in order."""
        rows = rows.flatten()
        return Features(self.arrays, rows if self.rows is None else self.rows[rows])

    def chunks(self, size: int) -> list["Features"]:
        return [self.take(rows) for rows in torch.arange(len(self), device=self.device).split(size)]

    def to(self, device: torch.device) -> "Features":
        return Features({name: self[name].to(device) for name in self.arrays})


@dataclass(frozen=True, eq=False)
class Support:
    """Examples of N relations, at least one of each: S sentences, their (S,) classes in [0, N), and N label texts."""

    sentences: Features
    classes: Tensor
    labels: Features

    def grouped(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """(S, …) values of the sentences as (N, K, …), zero beyond each relation's examples; and their (N,) counts."""
        shots = self.classes.bincount(minlength=len(self.labels))
        groups = values[self.classes.argsort(stable=True)].split(shots.tolist())
        return nn.utils.rnn.pad_sequence(list(groups), batch_first=True), shots


class Featurizer(Protocol):
    @property
    def hash(self) -> str:
        """Covers all that the features depend on but the text."""

    def sentences(self, corpus: "Corpus") -> Features: ...

    def labels(self, labels: Iterable["Label"]) -> Features:
        """Each as a sentence with no entity. `named` and `described` say whether it has a name and a text to read."""


class Pretrained(Protocol):
    """What an encoder starts from: word vectors, or a transformer. It is plain data, which Ray hands to workers."""

    @property
    def hash(self) -> str: ...

    @property
    def summary(self) -> str:
        """A few words for a model card."""

    def needed_for(self, corpus: "Corpus") -> "Pretrained":
        """The part that training on the corpus uses."""

    def write(self, folder: Path) -> None:
        """Save what a trained model needs besides its own weights."""
