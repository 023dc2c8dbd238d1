"""The small networks that look at one sentence: one scores spans as mentions, and one scores their pairs."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, gelu, layer_norm, normalize, pad, softplus

WIDTH = 256  # of the vectors of spans, pairs and labels
MAX_SPAN_WORDS = 16  # words of an entity that can be found
_HEADS = 4
_BUCKET_STARTS = (1, 2, 3, 4, 6, 8, 12, 20, 32)  # distances in words are bucketed; 0 has a bucket of its own
_BUCKETS = 2 * len(_BUCKET_STARTS) + 1
_MAX_BETWEEN = 4  # entities that are counted between a pair's


class SpanScorer(nn.Module):
    """A span is known by its first word, its last word, their mean and its length."""

    INPUTS = 3

    def __init__(self) -> None:
        super().__init__()
        self.lengths = nn.Parameter(torch.zeros(MAX_SPAN_WORDS, WIDTH))
        self.is_entity, self.joins = nn.Linear(WIDTH, 1), nn.Linear(2 * WIDTH, 1)
        nn.init.constant_(self.is_entity.bias, -3)

    def forward(self, words: Tensor, types: Tensor, background: Tensor) -> tuple[Tensor, Tensor]:
        """From (N, 3·W) words and (T, W) types: (N, L, W) vectors, and (N, L, 1 + T) log-probabilities.

        Span [n, l] has the words n to n + l. Its first class is "no entity", which is certain past the last word.
        It takes in the (B, W) `background` types, so that a date need not become a drug where only drugs are wanted.
        """
        first, last, inside = words.chunk(self.INPUTS, dim=1)
        size = torch.arange(1, MAX_SPAN_WORDS + 1, device=words.device)
        spans = gelu(first[:, None] + _ahead(last) + _ahead(inside).cumsum(dim=1) / size[:, None] + self.lengths)
        # A span's logit is lowered by log P(same entity) for each pair of adjacent words in it.
        joined = _log_sigmoid(self.joins(gelu(torch.cat([last[:-1], inside[1:]], dim=1))))
        odds = self.is_entity(spans) + pad(_ahead(pad(joined, (0, 0, 0, 1)))[:, :-1].cumsum(dim=1), (0, 0, 1, 0))
        past_the_end = torch.arange(words.shape[0], device=words.device)[:, None] + size > words.shape[0]
        odds = odds.masked_fill(past_the_end[..., None], -1e4)
        typed = _log_sigmoid(odds) + (spans @ torch.cat([types, background]).T).log_softmax(dim=2)
        nothing = torch.cat([_log_sigmoid(-odds), typed[..., types.shape[0] :]], dim=2).logsumexp(dim=2, keepdim=True)
        return spans, torch.cat([nothing, typed[..., : types.shape[0]]], dim=2)


def _log_sigmoid(logits: Tensor) -> Tensor:
    """torch's own is exported as the logarithm of a sigmoid, which ONNX Runtime rounds to that of 0."""
    return -softplus(-logits)


def _ahead(values: Tensor) -> Tensor:
    """(N, H) to (N, L, H): each row and those that follow it, with zeros past the end."""
    return pad(values, (0, 0, 0, MAX_SPAN_WORDS - 1)).unfold(0, MAX_SPAN_WORDS, 1).transpose(1, 2)


class PairScorer(nn.Module):
    """A pair starts from its entities and their distance, attends to the words, and then sees the other pairs."""

    INPUTS = 3

    def __init__(self, worded: bool) -> None:
        super().__init__()
        self.meaning = Meaning() if worded else None
        self.of_span, self.roles = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, 4 * WIDTH)
        self.distances = nn.Parameter(0.1 * torch.randn(_BUCKETS, WIDTH))
        # An embedding of the number of other entities that lie between the two.
        self.crowds = nn.Parameter(0.1 * torch.randn(_MAX_BETWEEN + 1, WIDTH))
        self.query, self.attended = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)
        # At first, two attention heads favour the words between the entities, and one each those near an entity.
        near = -(torch.arange(_BUCKETS) - len(_BUCKET_STARTS)).abs()[:, None] / 2
        self.near = nn.Parameter(torch.stack([near * head_mask for head_mask in torch.eye(_HEADS)[-2:]]))
        self.between = nn.Parameter(torch.tensor([4.0, 4.0, 0.0, 0.0]))
        self.others = nn.Linear(WIDTH, 3 * WIDTH)
        self.deeper = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH))
        self.is_related = nn.Linear(WIDTH, 1)
        nn.init.constant_(self.is_related.bias, -2)

    def forward(
        self, words: Tensor, places: Tensor, spans: Tensor, types: Tensor, relations: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """(M, M) logits that a pair is related, (M, M, R) logits of each relation if it is, and (M, M, W) vectors.

        From (N, 3·W) words, the entities' (M, 2) places [start, end), their (M, W) vectors of spans and of types,
        and (R, W) relations.
        """
        content, keys, values = words.chunk(self.INPUTS, dim=1)
        (starts, ends), word = places.T[..., None], torch.arange(words.shape[0], device=words.device)
        offsets = (word - ends + 1).clamp(min=0) + (word - starts).clamp(max=0)  # (M, N), 0 inside the entity
        inside = (offsets == 0) / (ends - starts)
        head, tail, left, right = self.roles(normed(self.of_span(spans) + inside @ content + types)).chunk(4, dim=1)
        between = offsets[:, None] * offsets < 0  # (M, M, N)
        gaps = (starts.T - ends + 1).clamp(min=0) - (starts - ends.T + 1).clamp(min=0)
        crowd = between[..., starts[:, 0]].sum(dim=2).clamp(max=_MAX_BETWEEN)
        pairs = head[:, None] + tail + left[:, None] * right
        pairs = pairs + embedding(_bucket(gaps), self.distances) + embedding(crowd, self.crowds)

        queries, keys, values = (x.unflatten(-1, (_HEADS, -1)) for x in (self.query(normed(pairs)), keys, values))
        near_head, near_tail = (embedding(_bucket(offsets), table) for table in self.near)
        logits = torch.einsum("htae,nae->htna", queries, keys) / keys.shape[2] ** 0.5
        logits = logits + near_head[:, None] + near_tail + between[..., None] * self.between
        pairs = pairs + self.attended(torch.einsum("htna,nae->htae", logits.softmax(dim=2), values).flatten(2))

        reverse, same_head, same_tail = self.others(normed(pairs)).chunk(3, dim=2)
        pairs = pairs + reverse.transpose(0, 1) + same_head.amax(dim=1, keepdim=True) + same_tail.amax(dim=0)
        pairs = normed(pairs + self.deeper(normed(pairs)))
        related = self.is_related(pairs)[..., 0]
        if self.meaning is None:
            return related, pairs @ relations.T, pairs
        return torch.maximum(related, related.T), self.meaning.logits(pairs, relations), pairs


class Meaning(nn.Module):
    """What a text says of a pair, as a unit vector. A relation's vector is that of X and Y in its wordings."""

    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Linear(WIDTH, WIDTH)
        self.log_scale, self.bias = nn.Parameter(torch.tensor(14.0).log()), nn.Parameter(torch.tensor(-0.5))

    def forward(self, pairs: Tensor) -> Tensor:
        return normalize(both_ways(self.project(pairs)), dim=2)

    def logits(self, pairs: Tensor, relations: Tensor) -> Tensor:
        return (self(pairs) @ relations.T + self.bias) * self.log_scale.exp()


def both_ways(pairs: Tensor) -> Tensor:
    """(M, M, W) vectors whose first half is the same for (h, t) and (t, h), and whose second half changes its sign.

    So a wording with X and Y swapped gives exactly the same scores, to the swapped pairs.
    """
    same, opposite = pairs.chunk(2, dim=2)
    return torch.cat([same + same.transpose(0, 1), opposite - opposite.transpose(0, 1)], dim=2)


def turned(relations: Tensor) -> Tensor:
    """Give the (…, W) vectors of the relations that hold from their tails to their heads."""
    same, opposite = relations.chunk(2, dim=-1)
    return torch.cat([same, -opposite], dim=-1)


def _bucket(distances: Tensor) -> Tensor:
    starts = torch.tensor(_BUCKET_STARTS, device=distances.device)
    return len(_BUCKET_STARTS) + distances.sign() * torch.bucketize(distances.abs().contiguous(), starts, right=True)


def normed(vectors: Tensor) -> Tensor:
    return layer_norm(vectors, vectors.shape[-1:])
