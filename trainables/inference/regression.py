"""Multinomial logistic regression over N relations and "none", on a pair's features and its sentence vector."""

from dataclasses import dataclass

import torch
from torch import Tensor

from trainables.inference.lbfgs import minimise
from trainables.inference.pair_features import SparseRows

PENALTY = 2.0  # on the squared weights, against the summed cross-entropy; scikit-learn's C is its inverse
VECTOR_LENGTH = 1.5  # of a typical centred sentence vector, where a feature is about 1
_BIAS_FEATURE = 3.0
PARTIAL = True


@dataclass(frozen=True, eq=False)
class Regression:
    """Weights of shapes (F, N + 1), (H, N + 1) and (N + 1,). H is 0 for a method that has no sentence vector."""

    features: Tensor
    vector: Tensor
    bias: Tensor

    def logits(self, features: SparseRows, vectors: Tensor) -> Tensor:
        """(Q, N + 1), with "none" last."""
        return features @ self.features + vectors @ self.vector + self.bias


def fit_regression(features: SparseRows, width: int, vectors: Tensor, accepted: Tensor, importance: Tensor) -> Regression:
    """Makes the classes that the (S, N + 1) mask `accepted` gives each example as likely as the penalty allows."""
    centre, classes = vectors.mean(dim=0), accepted.shape[1]
    scale = VECTOR_LENGTH / (float((vectors - centre).norm()) / len(vectors) ** 0.5 or 1.0)
    dense = torch.cat([(vectors - centre) * scale, torch.full((len(vectors), 1), _BIAS_FEATURE)], dim=1)
    by_feature, barred = features.transposed(width), torch.where(accepted.T, 0.0, -torch.inf).contiguous()

    def objective(flat: Tensor) -> tuple[float, Tensor]:
        weights = flat.view(-1, classes)
        # Classes come first, since a softmax over a short last dimension is slow.
        logs = (weights[width:].T @ dense.T).add_((features @ weights[:width]).T).log_softmax(dim=0)
        among_accepted = (logs + barred).log_softmax(dim=0)
        likelihood = (logs + barred).amax(dim=0) - among_accepted.amax(dim=0)
        errors = (logs.exp() - among_accepted.exp()) * importance
        gradient = torch.cat([by_feature @ errors.T.contiguous(), (errors @ dense).T]).flatten()
        loss = PENALTY / 2 * float(flat @ flat) - float(likelihood.double() @ importance.double())
        return loss, gradient.add_(flat, alpha=PENALTY)

    weights = minimise(objective, torch.zeros((width + dense.shape[1]) * classes)).view(-1, classes)
    vector = weights[width:-1] * scale
    return Regression(weights[:width], vector, _BIAS_FEATURE * weights[-1] - centre @ vector)
