"""Scores every short span of a passage as an entity of each type, so that entities may nest."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, logsigmoid, pad

WIDTH = 256  # of the vectors of spans, pairs and labels
LONGEST = 16  # words of an entity that can be found


class SpanScorer(nn.Module):
    """A span is known by its first word, its last word, their mean and its length."""

    INPUTS = 3

    def __init__(self) -> None:
        super().__init__()
        self.lengths = nn.Parameter(torch.zeros(LONGEST, WIDTH))
        self.is_entity, self.joins = nn.Linear(WIDTH, 1), nn.Linear(2 * WIDTH, 1)
        nn.init.constant_(self.is_entity.bias, -3)

    def forward(self, words: Tensor, types: Tensor) -> tuple[Tensor, Tensor]:
        """From (N, 3·W) words and (T, W) types: (N, L, W) vectors, and (N, L, 1 + T) log-probabilities.

        Span [n, l] has the words n to n + l. Its first class is "no entity", which is certain past the last word.
        """
        first, last, inside = words.chunk(self.INPUTS, dim=1)
        size = torch.arange(1, LONGEST + 1, device=words.device)
        spans = gelu(first[:, None] + _ahead(last) + _ahead(inside).cumsum(dim=1) / size[:, None] + self.lengths)
        # A span's logit is lowered by log P(same entity) for each pair of adjacent words in it.
        joined = logsigmoid(self.joins(gelu(torch.cat([last[:-1], inside[1:]], dim=1))))
        odds = self.is_entity(spans) + pad(_ahead(pad(joined, (0, 0, 0, 1)))[:, :-1].cumsum(dim=1), (0, 0, 1, 0))
        past_the_end = torch.arange(words.shape[0], device=words.device)[:, None] + size > words.shape[0]
        odds = odds.masked_fill(past_the_end[..., None], -1e4)
        typed = logsigmoid(odds) + (spans @ types.T).log_softmax(dim=2)
        return spans, torch.cat([logsigmoid(-odds), typed], dim=2)


def _ahead(values: Tensor) -> Tensor:
    """(N, H) to (N, L, H): each row and those that follow it, with zeros past the end."""
    return pad(values, (0, 0, 0, LONGEST - 1)).unfold(0, LONGEST, 1).transpose(1, 2)
