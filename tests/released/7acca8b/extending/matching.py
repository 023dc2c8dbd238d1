from dataclasses import dataclass

import torch
from torch.nn.functional import normalize

from search_spaces import SPACES, Range, Space
from trainables.methods import MethodConfig, VectorMethod


@dataclass(frozen=True)
class MatchingConfig(MethodConfig):
    kind = "matching"  # its name in saved models
    scale: float = 10.0  # a field is a setting: method.scale

    def build(self, parts):
        return Matching(parts.new_encoder(), self.scale)


class Matching(VectorMethod):
    def __init__(self, encoder, scale):
        super().__init__(encoder, dropout=0.2)
        self.scale = scale

    def summarise(self, support, shots, labels):
        """E episodes of N relations: (E, N, K, H) vectors, of which the first (E, N) `shots` are real."""
        real = torch.arange(support.shape[2], device=shots.device) < shots[..., None]
        return normalize(support, dim=-1), real

    def compare(self, summary, queries):
        """(E, Q, H) vectors to (E, Q, N) logits."""
        examples, real = summary
        cosines = torch.einsum("eqh,enkh->eqnk", normalize(queries, dim=-1), examples)
        return (self.scale * cosines).masked_fill(~real[:, None], -torch.inf).logsumexp(dim=-1)


SPACE = Space(
    "matching",
    SPACES["pronet"].defaults.set({"method.kind": "matching"}),
    {"method.scale": Range(2.0, 40.0, log=True), "optimizer.lr": Range(0.02, 1.0, log=True)},
)
