"""The small networks that look at many sentences: one links mentions, and one scores facts between entities."""

from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, gelu, normalize, relu

from trainables.models.extractor.entity_pairs import FACT_FEATURES
from trainables.models.extractor.linking import LINK_FEATURES
from trainables.models.extractor.scorers import WIDTH, both_ways, normed

_MENTION_WIDTH, _LINK_WIDTH, _FACT_WIDTH = 4 * WIDTH, 64, 128
_HOPS = 2
_UNSTATED = 3e-4  # the probability that a fact starts from if no sentence states it


class FeatureVectors(nn.Module):
    """The sum of one vector for the value of each feature."""

    def __init__(self, sizes: Sequence[int], width: int) -> None:
        super().__init__()
        self.firsts, self.table = [0, *accumulate(sizes[:-1])], nn.Parameter(0.3 * torch.randn(sum(sizes), width))

    def forward(self, features: Tensor) -> Tensor:
        total = embedding(features[0], self.table)
        for number, first in enumerate(self.firsts[1:], start=1):
            total = total + embedding(features[number] + first, self.table)
        return total


def _zero(layer: nn.Linear) -> nn.Linear:
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class LinkScorer(nn.Module):
    """Corrects the priors of `linking`. Untrained, it adds nothing to them."""

    def __init__(self) -> None:
        super().__init__()
        self.features, self.roles = (
            FeatureVectors(LINK_FEATURES, _LINK_WIDTH),
            nn.Linear(_MENTION_WIDTH, 4 * _LINK_WIDTH),
        )
        self.alike = nn.Parameter(torch.randn(_LINK_WIDTH))
        self.deeper, self.logit = nn.Linear(_LINK_WIDTH, _LINK_WIDTH), _zero(nn.Linear(_LINK_WIDTH, 1))

    def forward(self, mentions: Tensor, features: Tensor) -> Tensor:
        """(M, M) logits of mention i having the antecedent j, from (M, 4·W) vectors and (F, M, M) features."""
        later, earlier, left, right = self.roles(mentions).chunk(4, dim=1)
        cosines = normalize(mentions) @ normalize(mentions).T
        pairs = later[:, None] + earlier + left[:, None] * right + cosines[..., None] * self.alike
        pairs = gelu(normed(pairs + self.features(features)))
        return 2 * self.logit(pairs + gelu(self.deeper(pairs)))[..., 0]


class Hop(nn.Module):
    """A pair (h, t) learns from its reverse, and from related pairs (h, k) and (k, t), as in town, state, country."""

    def __init__(self) -> None:
        super().__init__()
        self.reverse, self.legs = nn.Linear(_FACT_WIDTH, _FACT_WIDTH), nn.Linear(_FACT_WIDTH, 2 * _FACT_WIDTH + 1)
        self.out = nn.Linear(_FACT_WIDTH, _FACT_WIDTH)

    def forward(self, pairs: Tensor, related: Tensor) -> Tensor:
        """(E, E, D) vectors, with (E, E, 1) logits that each pair is related either way."""
        pairs = pairs + self.reverse(normed(pairs)).transpose(0, 1)
        first, second, gate = self.legs(normed(pairs)).split([_FACT_WIDTH, _FACT_WIDTH, 1], dim=2)
        gate = (gate + related).sigmoid()
        paths = ((gate * first).permute(2, 0, 1) @ (gate * second).permute(2, 0, 1)).permute(1, 2, 0)
        return pairs + self.out(gelu(normed(pairs) + 4 * paths))


class FactScorer(nn.Module):
    """A fact's logit is that of its best triple in one sentence, plus what the rest of the text suggests."""

    def __init__(self, worded: bool) -> None:
        super().__init__()
        self.worded = worded
        self.of_mention, self.of_type = nn.Linear(_MENTION_WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.roles, self.features = nn.Linear(WIDTH, 4 * _FACT_WIDTH), FeatureVectors(FACT_FEATURES, _FACT_WIDTH)
        self.of_pair, self.of_relation = nn.Linear(WIDTH, _FACT_WIDTH), nn.Linear(WIDTH, _FACT_WIDTH)
        self.hops = nn.ModuleList(Hop() for _ in range(_HOPS))
        self.out = _zero(nn.Linear(_FACT_WIDTH, WIDTH + 2))

    def forward(
        self,
        mentions: Tensor,
        types: Tensor,
        relations: Tensor,
        members: Tensor,
        features: Tensor,
        cells: Tensor,
        stated: Tensor,
        vectors: Tensor,
    ) -> Tensor:
        """(E, E, R) logits.

        From (M, 4·W) vectors of mentions, (E, W) of the entities' types and (R, W) of relations; (E, M) `members` and
        (F, E, E) `features`; and for P pairs of mentions that share a sentence, their (P,) `cells` head · E + tail,
        their (P, R) probabilities and their (P, W) vectors.
        """
        size = members.shape[0]

        def best(values: Tensor) -> Tensor:
            table = values.new_zeros(size * size, values.shape[1])
            return table.scatter_reduce(0, cells[:, None].expand_as(values), values, "amax").view(size, size, -1)

        pooled = (members @ normed(self.of_mention(mentions)).exp()).log()  # log-sum-exp, as in ATLOP (Zhou, 2021)
        head, tail, left, right = self.roles(normed(pooled + self.of_type(types))).chunk(4, dim=1)
        stated = best(stated)
        pairs = head[:, None] + tail + left[:, None] * right + self.features(features)
        pairs = pairs + best(relu(self.of_pair(vectors)))
        # A table may hold a relation in several wordings, which must not count several times.
        weights = stated / stated.sum(dim=2, keepdim=True).clamp(min=1) if self.worded else stated
        pairs = pairs + 2 * weights @ self.of_relation(normed(relations))
        strongest = stated.amax(dim=2, keepdim=True)
        related = _logit(torch.maximum(strongest, strongest.transpose(0, 1)), 0.03)
        for hop in self.hops:
            pairs = hop(pairs, related)
        suggested, bias, gain = self.out(normed(pairs)).split([WIDTH, 1, 1], dim=2)
        suggested = both_ways(suggested) if self.worded else suggested
        return (1 + gain / 8) * _logit(stated, _UNSTATED) + suggested @ relations.T + bias


def _logit(chances: Tensor, margin: float) -> Tensor:
    return (chances + margin).log() - (1 + margin - chances).log()
