"""The CNN's convolution, max-pool and ReLU as one CPU kernel over unpadded tokens.

Forward: the convolution is linear, so each distinct word and position is projected once for each of the three taps,
and a window is the sum of nine projected rows. It takes a few filters at a time, so that those rows stay in the cache.
Backward: the maximum sends a filter's gradient to one window of a sentence, so only that window is visited.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numba import njit
from torch import Tensor
from torch.nn.functional import pad

from trainables.data.tensors import Features
from trainables.encoders.kernels.lanes import LANES, add, add_into, if_greater, load, spread, store, times

_kernel: Any = njit(cache=True, nogil=True)


def pack(sentences: Features, vocabulary_size: int, positions: int) -> tuple[Tensor, np.ndarray, np.ndarray]:
    """The distinct words, the (T, 3, 3) windows, and the (S,) lengths.

    A window has a word, a head and a tail row for each tap. Rows count through: a zero row for what lies beyond a
    sentence, the head's positions, the tail's, and the distinct words.
    """
    words, head, tail, lengths = (sentences[name].numpy() for name in ("words", "head", "tail", "length"))
    distinct, windows = _pack(words, head, tail, lengths, vocabulary_size, positions)
    return torch.from_numpy(distinct), windows, lengths


class PackedConvolution(torch.autograd.Function):
    """The convolution, maximum and ReLU of packed sentences, with their gradients."""

    @staticmethod
    def forward(
        ctx: Any, windows: np.ndarray, lengths: np.ndarray, barred: Tensor, weight: Tensor, bias: Tensor, *parts: Tensor
    ) -> Tensor:
        """(F, C, 3) weight, and the word, head and tail tables whose widths sum to C, to (S, F) vectors.

        `barred` is (2, positions, F): where, by its distance to the head or the tail, a filter ignores a token.
        """
        filters, width, _ = weight.shape
        table = torch.zeros(1 + sum(map(len, parts)), width + -width % LANES)
        for block, part in zip(_blocks(table, parts), parts, strict=True):
            block.copy_(part)
        taps = pad(weight.mT, (0, -width % LANES, 0, 0, 0, -filters % LANES)).contiguous()
        groups = taps.unflatten(0, (-1, LANES)).permute(0, 3, 2, 1).flatten(2)
        bars = pad(torch.where(barred.flatten(0, 1), -torch.inf, 0), (0, -filters % LANES)).numpy()
        rows, (peaks, places) = torch.empty(len(table), 3 * LANES), torch.empty(2, len(lengths), len(taps))
        for number, group in enumerate(groups):
            torch.mm(table[:, :width], group[:width], out=rows)
            _forward(windows, lengths, rows.numpy(), bars, number * LANES, peaks.numpy(), places.numpy())
        vectors = (peaks[:, :filters] + bias).relu_()
        ctx.packing = windows, lengths, places.numpy()
        ctx.save_for_backward(vectors, taps, table, *parts)
        return vectors

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        vectors, taps, table, *parts = (tensor.detach() for tensor in ctx.saved_tensors)
        gradient = vectors.sign().mul_(gradient)
        to_taps, to_table = torch.zeros_like(taps), torch.zeros_like(table)
        line, to_line = torch.zeros(2, int(ctx.packing[1].max()) + 2, table.shape[1])
        _backward(*ctx.packing, *(x.numpy() for x in (gradient, taps, to_taps, table, to_table, line, to_line)))
        to_weight = to_taps[: vectors.shape[1], :, : sum(part.shape[1] for part in parts)].mT
        return None, None, None, to_weight, gradient.sum(dim=0), *_blocks(to_table, parts)


def _blocks(table: Tensor, parts: Sequence[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
    """Where the word, head and tail tables lie. Each has columns of its own, so a token is the sum of three rows."""
    (_, width), (positions, extra), _ = (part.shape for part in parts)
    _, head, tail, words = table.tensor_split([1, 1 + positions, 1 + 2 * positions])
    return words[:, :width], head[:, width : width + extra], tail[:, width + extra : width + 2 * extra]


@_kernel
def _pack(
    words: np.ndarray, head: np.ndarray, tail: np.ndarray, lengths: np.ndarray, vocabulary_size: int, positions: int
) -> tuple[np.ndarray, np.ndarray]:
    windows = np.zeros((lengths.sum(), 3, 3), np.int32)
    distinct = np.empty(len(windows), np.int64)
    rows = np.zeros(vocabulary_size, np.int32)
    token = found = 0
    for sentence, length in enumerate(lengths):
        for place in range(length):
            word = words[sentence, place]
            if rows[word] == 0:
                distinct[found], rows[word] = word, 1 + 2 * positions + found
                found += 1
            own = np.int64(rows[word]), 1 + head[sentence, place], 1 + positions + tail[sentence, place]
            for part in range(3):
                windows[token, 1, part] = own[part]
                if place > 0:
                    windows[token, 0, part] = windows[token - 1, 1, part]
                    windows[token - 1, 2, part] = windows[token, 1, part]
            token += 1
    return distinct[:found], windows


@_kernel
def _forward(
    windows: np.ndarray,
    lengths: np.ndarray,
    rows: np.ndarray,
    bars: np.ndarray,
    first: int,
    peaks: np.ndarray,
    places: np.ndarray,
) -> None:
    """For the filters from `first`, fill in each sentence's greatest window sum and the first token that has it."""
    for position in range(len(bars)):
        add_into(rows, (3 * (1 + position) + 1) * LANES, load(bars, position * bars.shape[1] + first))
    token = 0
    for sentence, length in enumerate(lengths):
        peak, where = spread(-np.inf), spread(0)
        for place in range(length):
            window = spread(0)
            for tap in range(3):
                for part in range(3):
                    window = add(window, load(rows, (3 * windows[token, tap, part] + tap) * LANES))
            peak, where = if_greater(window, peak, window, peak), if_greater(window, peak, spread(place), where)
            token += 1
        store(peaks, sentence * peaks.shape[1] + first, peak)
        store(places, sentence * places.shape[1] + first, where)


@_kernel
def _backward(
    windows: np.ndarray,
    lengths: np.ndarray,
    places: np.ndarray,
    gradient: np.ndarray,
    taps: np.ndarray,
    to_taps: np.ndarray,
    table: np.ndarray,
    to_table: np.ndarray,
    line: np.ndarray,
    to_line: np.ndarray,
) -> None:
    """`line` takes a sentence's token vectors end to end, with a zero token on each side, so a window is a slice."""
    width, first = table.shape[1], 0
    for sentence, length in enumerate(lengths):
        line[1 : length + 2] = to_line[: length + 2] = 0
        for place in range(length):
            for part in range(3):
                row = windows[first + place, 1, part]
                for k in range(0, width, LANES):
                    add_into(line, (place + 1) * width + k, load(table, row * width + k))
        for unit in range(gradient.shape[1]):
            if gradient[sentence, unit] != 0:
                scale, start = spread(gradient[sentence, unit]), int(places[sentence, unit]) * width
                for k in range(0, 3 * width, LANES):
                    add_into(to_taps, unit * 3 * width + k, times(scale, load(line, start + k)))
                    add_into(to_line, start + k, times(scale, load(taps, unit * 3 * width + k)))
        for place in range(length):
            for part in range(3):
                row = windows[first + place, 1, part]
                for k in range(0, width, LANES):
                    add_into(to_table, row * width + k, load(to_line, (place + 1) * width + k))
        first += length
