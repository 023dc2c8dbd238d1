"""Examples as rows that carry their relation in a one-hot slot, as GNN and SNAIL read them."""

import torch
from torch import Tensor
from torch.nn.functional import pad


def labelled(support: Tensor, shots: Tensor) -> Tensor:
    """(E, N, K, H) vectors to (E, S, H + N) rows, less the padding. The episodes must have the same shots."""
    count, way, most, _ = support.shape
    slots = torch.eye(way, device=support.device)[:, None].expand(count, way, most, way)
    return torch.cat([support, slots], dim=-1)[:, torch.arange(most, device=shots.device) < shots[0, :, None]]


def unlabelled(queries: Tensor, way: int) -> Tensor:
    """(E, Q, H) vectors to (E, Q, H + N) rows with empty slots."""
    return pad(queries, (0, way))
