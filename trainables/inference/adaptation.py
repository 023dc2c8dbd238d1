"""Adjusts a calibration to a user's own examples, whose text may be unlike any that the model has seen."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import one_hot, pad

from trainables.data.tensors import Support
from trainables.inference.calibration import Calibration, as_weights
from trainables.inference.cues import Cues, alone, only
from trainables.inference.softmax import fit_softmax
from trainables.methods.base import Method

MOST_ROUNDS = 50
PRIOR_EXAMPLES = 30  # the calibration that the model came with counts for as many of the user's
_FOLDS = 5
_MOST_FITTED = 1000  # examples of relations, with negative ones in proportion: plenty for so few weights
# Only the weights of these votes are fitted again. So a few examples cannot undo what the calibration knows of K.
_WHICH, _WHETHER = slice(0, 2), slice(2, 6)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Every example that its relation can spare, as it looks to the others."""

    rows: Tensor  # (T,) in the support set
    classes: Tensor  # (T,)
    votes: Tensor  # (T, N, 6) the cues, weighed by each column of `basis`
    basis: Tensor  # (len(CUES), 6)

    @classmethod
    def of(cls, method: Method, support: Support, calibration: Calibration) -> "HeldOut":
        """Each round leaves out one example of every relation, so that its own is not the only one short.

        Where a relation has more than `MOST_ROUNDS` examples, a round leaves out its share of them.
        """
        way, classes = len(support.labels), support.classes
        columns = calibration.which, calibration.adapted, calibration.whether or calibration.which
        basis = torch.stack([*map(as_weights, (*columns, *map(alone, ("cosine", "negative", "1"))))], dim=1)
        shots = classes.bincount(minlength=way + 1)
        rounds = min(MOST_ROUNDS, int(shots[:way].max()))
        ranks = classes.argsort(stable=True).argsort() - (shots.cumsum(0) - shots)[classes]
        spared = ((shots[classes] > 1) | (classes == way)) & (rounds > 1)
        votes = torch.zeros(len(classes), way, basis.shape[1], dtype=torch.float64)
        for number in range(rounds if rounds > 1 else 0):
            left_out = spared & (ranks % rounds == number)
            queries = support.sentences.take(left_out.nonzero())
            votes[left_out] = Cues(method, only(support, ~left_out)).of(queries) @ basis
        return cls(spared.nonzero().flatten(), classes[spared], votes[spared], basis)

    def weights(self) -> tuple[Tensor, Tensor]:
        """`which` and `whether`, as weights of the cues."""
        which, whether = self._fitted(torch.ones_like(self.classes, dtype=torch.bool))
        return self.basis @ which, self.basis @ whether

    def logits(self) -> Tensor:
        """(2, T, N), by `which` and by `whether`. No example has a say in the weights that it is scored with."""
        logits = torch.zeros(2, *self.votes.shape[:2], dtype=torch.float64)
        for fold in range(_FOLDS):
            scored = torch.arange(len(self.classes)) % _FOLDS == fold
            logits[:, scored] = torch.stack([self.votes[scored] @ weights for weights in self._fitted(~scored)])
        return logits

    def _fitted(self, used: Tensor) -> tuple[Tensor, Tensor]:
        negative = self.classes == self.votes.shape[1]
        kinds = [(used & kind).nonzero().flatten() for kind in (~negative, negative)]
        step = 1 + len(kinds[0]) // _MOST_FITTED
        rows = torch.cat([rows[::step] for rows in kinds])
        return _refit(self.votes[rows], self.classes[rows])


def _refit(votes: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
    """Two (6,) weights of the votes. `whether` changes only if there are negative examples."""
    way = votes.shape[1]
    which, whether = torch.eye(votes.shape[2], dtype=torch.float64)[[_WHICH.start, _WHETHER.start]]
    negative = classes == way
    if negative.all():
        return which, whether
    known = votes[~negative]
    which = _shifted(known, torch.zeros_like(known[..., 0]), one_hot(classes[~negative], way).double(), which, _WHICH)
    if negative.any():
        # Most sentences express no relation, so a few negative examples stand for half of all text.
        importance = torch.where(negative, max(1.0, len(known) / int(negative.sum())), 1.0)
        offsets = as_weights((-math.log(way),) * way + (0.0,)).expand(len(votes), -1)
        targets = one_hot(classes, way + 1) * importance.double()[:, None]
        evidence = 2 * min(len(known), int(negative.sum()))
        whether = _shifted(pad(votes, (0, 0, 0, 1)), offsets, targets, whether, _WHETHER, evidence)
    return which, whether


def _shifted(
    votes: Tensor, offsets: Tensor, targets: Tensor, prior: Tensor, free: slice, evidence: int | None = None
) -> Tensor:
    """Fit the `free` weights to a blend of the targets and of what the `prior` weights say."""
    evidence = evidence or len(votes)
    expected = (votes @ prior + offsets).softmax(dim=1) * targets.sum(dim=1, keepdim=True)
    blend = expected.lerp(targets, evidence / (evidence + PRIOR_EXAMPLES))
    weights = prior.clone()
    weights[free] = fit_softmax(votes[..., free], offsets, blend, prior[free])
    return weights
