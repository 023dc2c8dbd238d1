"""Multinomial logistic regression over N relations and "none", on a pair's features and its sentence vector."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import one_hot, pad

from trainables.inference.lbfgs import minimise
from trainables.inference.sparse_rows import SparseRows

PENALTY = 2.0  # on the squared weights, against the summed cross-entropy; scikit-learn's C is its inverse
VECTOR_LENGTH = 1.5  # of a typical centred sentence vector, where a feature is about 1
# Logit adjustment: a rare relation is answered too seldom even when its examples are weighted up, so its logit is
# raised by this multiple of the log of their weight.
RARITY_BONUS = 0.5
_BIAS_FEATURE = 3.0  # large, so that the penalty hardly holds the bias back


@dataclass(frozen=True, eq=False)
class Regression:
    """Weights of shapes (F, N + 1), (H, N + 1) and (N + 1,). H is 0 for a method that has no sentence vector."""

    features: Tensor
    vector: Tensor
    bias: Tensor

    def logits(self, features: SparseRows | Tensor, vectors: Tensor) -> Tensor:
        """(Q, N + 1), with "none" last."""
        return features @ self.features + vectors @ self.vector + self.bias


@dataclass(frozen=True, eq=False)
class Design:
    """S examples to fit: their `width` features, (S, H) vectors, and (S,) classes and their importance."""

    features: SparseRows
    width: int
    vectors: Tensor
    classes: Tensor
    way: int  # the class of "none"
    importance: Tensor

    def only(self, kept: Tensor) -> "Design":
        """The examples that a mask keeps."""
        rows = {name: getattr(self, name)[kept] for name in ("vectors", "classes", "importance")}
        return replace(self, features=self.features.only(kept), **rows)

    def fit(self) -> Regression:
        width, outputs, size, centre = self.width, self.way + 1, len(self.vectors), self.vectors.mean(dim=0)
        dense = torch.cat([self.vectors - centre, torch.full((size, 1), _BIAS_FEATURE)], dim=1)
        scale = VECTOR_LENGTH / (float(dense[:, :-1].norm()) / size**0.5 or 1.0)
        dense[:, :-1] *= scale
        by_feature, targets = self.features.transposed(width), one_hot(self.classes, outputs).T.contiguous().float()

        def objective(flat: Tensor) -> tuple[float, Tensor]:
            weights = flat.view(-1, outputs)
            # Classes come first, since a softmax over a short last dimension is slow.
            logs = (weights[width:].T @ dense.T).add_((self.features @ weights[:width]).T).log_softmax(dim=0)
            likelihood = logs.gather(0, self.classes[None])[0].double() @ self.importance.double()
            errors = logs.exp_().sub_(targets).mul_(self.importance)
            gradient = torch.cat([by_feature @ errors.T.contiguous(), (errors @ dense).T]).flatten()
            return PENALTY / 2 * float(flat @ flat) - float(likelihood), gradient.add_(flat, alpha=PENALTY)

        weights = minimise(objective, torch.zeros((width + dense.shape[1]) * outputs)).view(-1, outputs)
        vector = weights[width:-1] * scale
        importance = torch.ones(outputs).scatter_(0, self.classes, self.importance.float())
        bonus = pad(RARITY_BONUS * importance[:-1].log(), (0, 1))
        return Regression(weights[:width], vector, _BIAS_FEATURE * weights[-1] - centre @ vector + bonus)
