"""The CNN's convolution, max-pool and ReLU as one CPU kernel over unpadded tokens.

Forward: the convolution is linear, so each distinct word and position is projected once for each of the three taps,
and a window is the sum of nine projected rows. Backward: the maximum sends a filter's gradient to one window of a
sentence, so only that window is visited.
"""

from typing import Any

import numpy as np
import torch
from numba import njit
from torch import Tensor

from trainables.data.features import Features

# Sums may be reordered so that they vectorise, but NaN and infinity keep their meaning.
_kernel: Any = njit(cache=True, nogil=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")
_ROWS_AT_ONCE = 128  # so that a product's output stays in the cache while it is written


def pack(sentences: Features, vocabulary_size: int) -> tuple[Tensor, np.ndarray, np.ndarray]:
    """The distinct words; (T, 3) word, head and tail indices, the first into those words; and (S,) lengths."""
    lengths = sentences["length"].numpy()
    distinct, tokens = _pack(*(sentences[name].numpy() for name in ("words", "head", "tail")), lengths, vocabulary_size)
    return torch.from_numpy(distinct), tokens, lengths


class PackedConvolution(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, tokens: np.ndarray, lengths: np.ndarray, barred: Tensor, weight: Tensor, bias: Tensor, *tables: Tensor
    ) -> Tensor:
        """(F, C, 3) weight, and the word, head and tail tables whose widths sum to C, to (S, F) vectors.

        `barred` is (2, positions, F): where, by its distance to the head or the tail, a filter ignores a token.
        """
        projected = []
        for table, part in zip(tables, weight.split([table.shape[1] for table in tables], dim=1), strict=True):
            rows = torch.empty(len(table) + 1, 3 * len(weight))
            taps = part.permute(1, 2, 0).flatten(1)
            for block, out in zip(table.split(_ROWS_AT_ONCE), rows[:-1].split(_ROWS_AT_ONCE), strict=True):
                torch.mm(block, taps, out=out)
            rows[-1] = 0  # what lies beyond either end of a sentence
            projected.append(rows.view(-1, 3, len(weight)))
        for rows, mask in zip(projected[1:], barred, strict=True):
            rows[:-1, 1].masked_fill_(mask, -torch.inf)
        peaks, places = _forward(tokens, lengths, *(rows.numpy() for rows in projected))
        vectors = torch.from_numpy(peaks).add_(bias).relu_()
        ctx.packing = tokens, lengths, places
        ctx.save_for_backward(vectors, weight, *tables)
        return vectors

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:  # type: ignore[override]
        vectors, weight, *tables = (tensor.detach() for tensor in ctx.saved_tensors)
        gradient = (gradient * vectors.sign()).contiguous()
        taps = weight.mT.flatten(1).contiguous()
        arrays = _backward(*ctx.packing, gradient.numpy(), taps.numpy(), *(table.numpy() for table in tables))
        to_taps, *to_tables = map(torch.from_numpy, arrays)
        return None, None, None, to_taps.view(len(weight), 3, -1).mT, gradient.sum(dim=0), *to_tables


@_kernel
def _pack(
    words: np.ndarray, head: np.ndarray, tail: np.ndarray, lengths: np.ndarray, vocabulary_size: int
) -> tuple[np.ndarray, np.ndarray]:
    tokens = np.empty((lengths.sum(), 3), np.int32)
    distinct = np.empty(len(tokens), np.int64)
    slots = np.zeros(vocabulary_size, np.int32)  # one more than a word's place in `distinct`
    token = found = 0
    for sentence in range(len(lengths)):
        for place in range(lengths[sentence]):
            word = words[sentence, place]
            if slots[word] == 0:
                distinct[found] = word
                found += 1
                slots[word] = found
            tokens[token, 0] = slots[word] - 1
            tokens[token, 1] = head[sentence, place]
            tokens[token, 2] = tail[sentence, place]
            token += 1
    return distinct[:found], tokens


@_kernel
def _forward(
    tokens: np.ndarray, lengths: np.ndarray, words: np.ndarray, head: np.ndarray, tail: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(S, F) greatest window sums, and the first token at which each occurs."""
    filters = words.shape[2]
    peaks = np.full((len(lengths), filters), -np.inf, np.float32)
    places = np.zeros((len(lengths), filters), np.int32)
    window = np.empty(filters, np.float32)
    beyond = np.array([len(words) - 1, len(head) - 1, len(tail) - 1], np.int32)
    token = 0
    for sentence in range(len(lengths)):
        peak, where = peaks[sentence], places[sentence]
        for place in range(lengths[sentence]):
            left = tokens[token - 1] if place > 0 else beyond
            right = tokens[token + 1] if place + 1 < lengths[sentence] else beyond
            a, b, c = words[left[0], 0], words[tokens[token, 0], 1], words[right[0], 2]
            d, e, f = head[left[1], 0], head[tokens[token, 1], 1], head[right[1], 2]
            g, h, i = tail[left[2], 0], tail[tokens[token, 2], 1], tail[right[2], 2]
            for k in range(filters):
                window[k] = a[k] + b[k] + c[k] + d[k] + e[k] + f[k] + g[k] + h[k] + i[k]
            for k in range(filters):
                value, best, at = window[k], peak[k], where[k]
                where[k] = at if value <= best else np.int32(place)
                peak[k] = best if value <= best else value
            token += 1
    return peaks, places


@_kernel
def _backward(
    tokens: np.ndarray,
    lengths: np.ndarray,
    places: np.ndarray,
    gradient: np.ndarray,
    taps: np.ndarray,
    words: np.ndarray,
    head: np.ndarray,
    tail: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The gradients of the (F, 3·C) taps and of the three tables."""
    span = taps.shape[1]
    width = span // 3
    tables = (words, head, tail)
    to_tables = (np.zeros_like(words), np.zeros_like(head), np.zeros_like(tail))
    to_taps = np.zeros_like(taps)
    # One sentence's token vectors end to end, with a zero token on each side, so that a window is a slice.
    line = np.zeros((lengths.max() + 2) * width, np.float32)
    to_line = np.zeros_like(line)
    first = 0
    for sentence in range(len(lengths)):
        length = lengths[sentence]
        at = width
        for token in range(first, first + length):
            for part in range(3):
                row, into = tables[part][tokens[token, part]], line[at:]
                for k in range(len(row)):
                    into[k] = row[k]
                at += len(row)
        line[at : at + width] = 0
        to_line[: at + width] = 0
        for unit in range(len(taps)):
            scale = gradient[sentence, unit]
            if scale != 0:
                start = np.uint64(places[sentence, unit] * width)  # unsigned, or indexing checks for a wrap-round
                for j in range(np.uint64(span)):
                    to_taps[unit, j] += scale * line[start + j]
                for j in range(np.uint64(span)):
                    to_line[start + j] += scale * taps[unit, j]
        at = width
        for token in range(first, first + length):
            for part in range(3):
                row, source = to_tables[part][tokens[token, part]], to_line[at:]
                for k in range(len(row)):
                    row[k] += source[k]
                at += len(row)
        first += length
    return to_taps, to_tables[0], to_tables[1], to_tables[2]
