"""Fits the few weights of a softmax by Newton's method, so that the same examples always give the same weights."""

import torch
from torch import Tensor

_RIDGE = 1e-4
_MOST_STEPS = 30


def fit_softmax(cues: Tensor, offsets: Tensor, targets: Tensor, start: Tensor) -> Tensor:
    """The (F,) weights that minimise the cross-entropy of softmax((Q, C, F) cues @ weights + (Q, C) offsets).

    A row of the (Q, C) `targets` sums to that query's importance. An offset of −∞ rules a class out. A slight pull
    towards `start` keeps the weights finite where the classes are separable, and in place where the cues say nothing.
    """
    possible = offsets.isfinite()
    targets = targets * possible / targets.sum()
    importance = targets.sum(dim=1, keepdim=True)

    def moments(chances: Tensor) -> tuple[Tensor, Tensor]:
        centred = (cues - chances[:, None] @ cues).flatten(0, 1)
        gradient = (chances * importance - targets).flatten() @ centred
        return gradient, centred.T @ (centred * (chances * importance).view(-1, 1))

    # In proportion to each cue's spread, so that the fit does not depend on its units.
    pull = _RIDGE * moments(torch.zeros_like(offsets).where(possible, -torch.inf).softmax(dim=1))[1].diagonal() + 1e-9

    def loss(weights: Tensor) -> float:
        logs = (cues @ weights + offsets).log_softmax(dim=1).where(possible, 0)
        return float(pull @ (weights - start).square() / 2 - (targets * logs).sum())

    weights, lowest = start, loss(start)
    for _ in range(_MOST_STEPS):
        gradient, hessian = moments((cues @ weights + offsets).softmax(dim=1))
        gradient += pull * (weights - start)
        step = torch.linalg.solve_ex(hessian + pull.diag(), gradient).result
        if not gradient @ step > 1e-9:  # converged, or the cues are not numbers
            break
        trials = (weights - step / 2**halvings for halvings in range(20))
        weights, lowest = next(((w, low) for w in trials if (low := loss(w)) < lowest), (weights, lowest))
    return weights
