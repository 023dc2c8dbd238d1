"""CTEG: a prototypical network with confusion-aware training (CAT). Its gates are in `encoders/gated.py`.

From "Learning to Decouple Relations: Few-Shot Relation Classification with Entity-Guided Attention and
Confusion-Aware Training" (Wang, Bao, Liu, Wu, He, Zhou and Zhao, 2020).
"""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from trainables.data.episodes import Episodes
from trainables.data.rng import EpisodeRng
from trainables.data.tensors import Features, Texts
from trainables.encoders.base import Encoder
from trainables.methods.base import MethodConfig, Parts, VectorMethod, query_loss
from trainables.methods.triplets import squared_distances


@dataclass(frozen=True)
class CtegConfig(MethodConfig):
    """CTEG's settings. `cat` turns confusion-aware training on."""

    kind: ClassVar[str] = "cteg"
    cat: bool = True

    def build(self, parts: Parts) -> "Cteg":
        return Cteg(parts.new_encoder(), parts.episodes.way if self.cat else None)


class Cteg(VectorMethod):
    """Prototypes, and in training a second head that learns which relation a query is mistaken for."""

    def __init__(self, encoder: Encoder, cat_way: int | None) -> None:
        super().__init__(encoder)
        self.confusion = nn.Linear(cat_way, cat_way) if cat_way else None  # plays no part in prediction
        if self.confusion:
            nn.init.eye_(self.confusion.weight)  # a class's slot is arbitrary, so any other start is noise
            nn.init.zeros_(self.confusion.bias)

    def summarise(self, support: Tensor, shots: Tensor, labels: Features) -> Tensor:
        return support.sum(dim=2) / shots[..., None]

    def compare(self, summary: Tensor, queries: Tensor) -> Tensor:
        return -squared_distances(queries, summary)

    def confusing(self, z: Tensor) -> Tensor:
        """z' = tanh(W z + b), of logits that are centred and scaled so that the tanh does not saturate."""
        assert self.confusion
        return self.confusion(layer_norm(z, z.shape[-1:])).tanh()

    def loss(self, texts: Texts, episodes: Episodes, noise: EpisodeRng) -> dict[str, Tensor]:
        support, queries = episodes.split(self.encode_episodes(texts, episodes, noise))
        z = self.compare(self.summarise(support, episodes.shots, texts.labels), queries)
        if not self.confusion:
            return {"loss": query_loss(z, episodes)}
        true, confusing, answers = z.log_softmax(dim=2), self.confusing(z).log_softmax(dim=2), z.argmax(dim=2)
        wrong = answers != episodes.targets
        confused = (-confusing.gather(2, answers[..., None]).squeeze(2) * wrong).mean()
        apart = (torch.sum(true.exp() * (true - confusing), dim=2) * wrong).mean()
        return {"loss": query_loss(z, episodes) + confused - apart, "confused": confused, "kl": apart}
