"""Multinomial logistic regression over N relations and "none", on a pair's features and its sentence vector."""

import warnings
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot, pad

from trainables.models.classifier.pair_features import Described

PENALTY = 2.0  # on the squared weights, against the summed cross-entropy; scikit-learn's C is its inverse
VECTOR_LENGTH = 1.5  # of a typical centred sentence vector, where a feature is about 1
# Logit adjustment: a rare relation is answered too seldom even when its examples are weighted up, so its logit is
# raised by this multiple of the log of their weight.
RARITY_BONUS = 0.5
_MEMORY, _MAX_STEPS, _MAX_HALVINGS = 5, 60, 20
_TOLERANCE = 1e-5  # of the loss; a step that gains less ends the search
_BIAS_FEATURE = 3.0  # large, so that the penalty hardly holds the bias back


@dataclass(frozen=True, eq=False)
class Regression:
    """Weights of shapes (F, N + 1), (H, N + 1) and (N + 1,). H is 0 for a method that has no sentence vector."""

    features: Tensor
    vector: Tensor
    bias: Tensor

    def logits(self, features: Tensor, vectors: Tensor) -> Tensor:
        """(Q, N + 1), with "none" last."""
        return features @ self.features + vectors @ self.vector + self.bias


@dataclass(frozen=True, eq=False)
class Design:
    """S examples to fit: their sparse (S, F) features, (S, H) vectors, and (S,) classes and their importance."""

    features: Tensor
    vectors: Tensor
    classes: Tensor
    way: int  # the class of "none"
    importance: Tensor
    start: Regression | None = None  # if given, the penalty holds the weights near these, in place of near zero
    offsets: Tensor | None = None  # (S, N + 1) logits to which the weights' change is added

    def only(self, kept: Tensor) -> "Design":
        rows = kept.nonzero().flatten()
        features, vectors = self.features.index_select(0, rows).coalesce(), self.vectors[rows]
        offsets = None if self.offsets is None else self.offsets[rows]
        return Design(features, vectors, self.classes[rows], self.way, self.importance[rows], self.start, offsets)

    def fit(self) -> Regression:
        (size, width), outputs, centre = self.features.shape, self.way + 1, self.vectors.mean(dim=0)
        dense = torch.cat([self.vectors - centre, torch.full((size, 1), _BIAS_FEATURE)], dim=1)
        scale = VECTOR_LENGTH / (float(dense[:, :-1].norm()) / size**0.5 or 1.0)
        dense[:, :-1] *= scale
        with warnings.catch_warnings(action="ignore"):  # torch calls this layout a beta
            by_row, by_feature = self.features.to_sparse_csr(), self.features.T.to_sparse_csr()
        targets = one_hot(self.classes, outputs).T.contiguous().float()
        offsets = 0.0 if self.offsets is None else self.offsets.T

        def objective(flat: Tensor) -> tuple[float, Tensor]:
            weights = flat.view(-1, outputs)
            # Classes come first, since a softmax over a short last dimension is slow.
            logs = (weights[width:].T @ dense.T).add_((by_row @ weights[:width]).T).add_(offsets).log_softmax(dim=0)
            likelihood = logs.gather(0, self.classes[None])[0].double() @ self.importance.double()
            errors = logs.exp_().sub_(targets).mul_(self.importance)
            gradient = torch.cat([by_feature @ errors.T.contiguous(), (errors @ dense).T]).flatten()
            return PENALTY / 2 * float(flat @ flat) - float(likelihood), gradient.add_(flat, alpha=PENALTY)

        weights = _minimise(objective, torch.zeros((width + dense.shape[1]) * outputs)).view(-1, outputs)
        vector = weights[width:-1] * scale
        bias = _BIAS_FEATURE * weights[-1] - centre @ vector
        if start := self.start:
            return Regression(start.features + weights[:width], start.vector + vector, start.bias + bias)
        importance = torch.ones(outputs).scatter_(0, self.classes, self.importance.float())
        bonus = pad(RARITY_BONUS * importance[:-1].log(), (0, 1))
        return Regression(weights[:width], vector, bias + bonus)


def feature_matrix(described: Sequence[Described], index: Mapping[str, int]) -> Tensor:
    """Give a sparse (pairs, features) matrix. Features that `index` lacks are left out."""
    columns = np.array([index.get(name, -1) for row in described for name in row], dtype=np.int64)
    values = np.fromiter(chain.from_iterable(row.values() for row in described), np.float32, len(columns))
    places = np.stack([np.repeat(np.arange(len(described)), [len(row) for row in described]), columns])
    indices, known = (torch.from_numpy(array[..., columns >= 0]) for array in (places, values))
    return torch.sparse_coo_tensor(indices, known, (len(described), len(index)), check_invariants=False).coalesce()


def _minimise(objective: Callable[[Tensor], tuple[float, Tensor]], start: Tensor) -> Tensor:
    """L-BFGS with a backtracking line search, for an `objective` that gives a loss and its gradient.

    Some stored models fit their head as they load, and another optimiser would stop elsewhere and change their answers.
    """
    point, (loss, gradient) = start, objective(start)
    history: deque[tuple[Tensor, Tensor, float]] = deque(maxlen=_MEMORY)  # step, change of gradient, their product
    scale = 1 / max(1.0, float(gradient.norm()))
    for _ in range(_MAX_STEPS):
        direction, shares = -gradient, []
        for step, change, product in reversed(history):
            shares.append(float(step @ direction) / product)
            direction.sub_(change, alpha=shares[-1])
        direction *= scale
        for step, change, product in history:
            direction.add_(step, alpha=shares.pop() - float(change @ direction) / product)
        for _ in range(_MAX_HALVINGS):
            new_loss, new_gradient = objective(point + direction)
            if new_loss <= loss + 1e-4 * float(gradient @ direction):
                break
            direction /= 2
        else:
            break
        change = new_gradient - gradient
        if (product := float(direction @ change)) > 0:
            history.append((direction, change, product))
            scale = product / float(change @ change)
        point, gain, loss, gradient = point + direction, loss - new_loss, new_loss, new_gradient
        if gain <= _TOLERANCE * loss:
            break
    return point
