"""What every few-shot method offers, and the base of those that work on one vector per sentence."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor, nn

from trainables.data.episodes import Episodes, Texts
from trainables.data.features import Features, Support
from trainables.data.noise import Noise
from trainables.encoders.cnn import CnnConfig, CnnEncoder
from trainables.settings import Between, Settings


@dataclass(frozen=True)
class LossConfig(Settings):
    """Cross-entropy + alpha × a triplet term with the given margin."""

    section: ClassVar[str] = "loss"
    triplets: Literal["none", "sample", "prototype"] = "none"
    margin: Annotated[float, Between(0)] = 0.5
    alpha: Annotated[float, Between(0)] = 1.0
    triplet_distance: Literal["plain", "squared"] = "plain"
    reduction: Literal["mean", "sum"] = "mean"


@dataclass(frozen=True)
class MethodConfig(Settings, ABC):
    """A method's own settings. `kind` names the method in a saved config."""

    section: ClassVar[str] = "method"
    kind: ClassVar[str]

    @abstractmethod
    def build(self, encoder: CnnConfig, loss: LossConfig, vectors: np.ndarray) -> "Method": ...


class Method(nn.Module, ABC):
    """Scores queries against a support set. A query's scores never depend on the other queries."""

    @abstractmethod
    def prepare(self, support: Support) -> Any:
        """Whatever `score` needs to know of N relations."""

    @abstractmethod
    def score(self, prepared: Any, queries: Features) -> Tensor:
        """(Q, N) logits."""

    @abstractmethod
    def loss(self, texts: Texts, episodes: Episodes, noise: Noise) -> dict[str, Tensor]:
        """Scalars, each a mean over the episodes: `loss` to minimise, and any others to log."""

    @abstractmethod
    def precompute(self, sentences: Features) -> Features:
        """All that can be known of each sentence alone, so that evaluation works it out once."""

    @abstractmethod
    def precompute_labels(self, labels: Features) -> Features:
        """The same for each relation's label."""

    @abstractmethod
    def score_episodes(self, precomputed: Texts, episodes: Episodes) -> Tensor:
        """(E, N·Q, N) logits, equal to those of `prepare` and `score` on each episode."""


class VectorMethod(Method):
    """A method that sees each sentence as one vector of width H."""

    def __init__(self, encoder: CnnEncoder) -> None:
        super().__init__()
        self.encoder = encoder

    @abstractmethod
    def summarise(self, support: Tensor, shots: Tensor, labels: Features) -> Any:
        """From (E, N, K, H) vectors, zero beyond each relation's (E, N) `shots`, and E·N precomputed labels."""

    @abstractmethod
    def compare(self, summary: Any, queries: Tensor) -> Tensor:
        """(E, Q, H) vectors to (E, Q, N) logits."""

    def prepare(self, support: Support) -> Any:
        vectors = self.encoder(support.sentences)
        groups = [vectors[support.classes == relation] for relation in range(len(support.labels))]
        shots = torch.tensor([[len(group) for group in groups]], device=vectors.device)
        padded = nn.utils.rnn.pad_sequence(groups, batch_first=True)[None]
        return self.summarise(padded, shots, self.precompute_labels(support.labels))

    def score(self, prepared: Any, queries: Features) -> Tensor:
        return self.compare(prepared, self.encoder(queries)[None])[0]

    def precompute(self, sentences: Features) -> Features:
        return Features({"vector": self.encoder(sentences)})

    def score_episodes(self, precomputed: Texts, episodes: Episodes) -> Tensor:
        support, queries = (
            precomputed.sentences.take(rows)["vector"].unflatten(0, rows.shape)
            for rows in episodes.rows.tensor_split([episodes.shot], dim=2)
        )
        summary = self.summarise(support, episodes.shots, precomputed.labels.take(episodes.relations))
        return self.compare(summary, queries.flatten(1, 2))
