"""The parts of the documented interface that `matching.py` leaves out."""

from dataclasses import dataclass

import torch

from search_spaces import SPACES, Space
from trainables.methods import Method, MethodConfig


@dataclass(frozen=True)
class CentroidsConfig(MethodConfig):
    kind = "centroids"
    tied_to = ("way",)
    encoders = ("cnn",)

    def build(self, parts):
        assert parts.episodes.shot > 0
        return Centroids(parts.new_encoder(), parts.episodes.way)


class Centroids(Method):
    costly = True

    def __init__(self, encoder, way):
        super().__init__()
        self.encoder, self.way = encoder, way
        self.weights = torch.nn.Parameter(torch.ones(encoder.width))

    def prepare(self, support):
        assert len(support.labels) == self.way
        vectors = self.encoder(support.sentences)
        return torch.stack([vectors[support.classes == relation].mean(dim=0) for relation in range(self.way)])

    def score(self, prepared, queries):
        return -((self.encoder(queries)[:, None] - prepared).square() * self.weights).sum(dim=-1)

    def loss(self, texts, episodes, noise):
        penalty = self.weights.square().mean()
        return {"loss": super().loss(texts, episodes, noise)["loss"] + penalty, "penalty": penalty.detach()}


FIVE_WAY = {"method.kind": "centroids", "episodes.way": 5, "evaluation.ways": [5]}
SPACE = Space("centroids", SPACES["pronet"].defaults.set(FIVE_WAY), {})
