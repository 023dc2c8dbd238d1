"""Adjusts a calibration to a user's own examples, whose text may be unlike any that the model has seen."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import one_hot, pad

from trainables.data.tensors import Support
from trainables.embedder import Embedder
from trainables.inference.calibration import Calibration
from trainables.inference.cues import Cues, CueWeights
from trainables.inference.softmax import fit_softmax

MOST_ROUNDS = 50
PRIOR_EXAMPLES = 30  # the calibration that the model came with counts for as many of the user's
_FOLDS = 5
_FEWEST_NEGATIVES, _REJECTED = 5, 0.8  # to set a threshold from negative examples alone, and the share that it rejects
_MOST_FITTED = 1000  # examples of relations, with negative ones in proportion: plenty for so few weights
# Only the weights of these terms are fitted again. So a few examples cannot undo what the calibration knows of K.
_RELATION, _REJECT = slice(0, 2), slice(2, 6)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Every example that its relation can spare, as it looks to the others."""

    rows: Tensor  # (T,) in the support set
    classes: Tensor  # (T,)
    terms: Tensor  # (T, N, 6) the cues, weighed by each column of `basis`
    basis: Tensor  # (cues, 6)

    @classmethod
    def of(cls, embedder: Embedder, support: Support, calibration: Calibration) -> "HeldOut":
        """Each round leaves out one example of every relation, so that its own is not the only one short.

        Where a relation has more than `MOST_ROUNDS` examples, a round leaves out its share of them.
        """
        way, classes = len(support.labels), support.classes
        calibrated = calibration.relation, calibration.cosine, calibration.reject or calibration.relation
        single = CueWeights(cosine=1), CueWeights(negative=1), CueWeights(bias=1)
        basis = torch.stack([weights.tensor for weights in (*calibrated, *single)], dim=1)
        shots = classes.bincount(minlength=way + 1)
        rounds = min(MOST_ROUNDS, int(shots[:way].max()))
        if rounds == 1 and shots[way] >= _FEWEST_NEGATIVES:
            rounds = _FOLDS
        ranks = classes.argsort(stable=True).argsort() - (shots.cumsum(0) - shots)[classes]
        spared = ((shots[classes] > 1) | (classes == way)) & (rounds > 1)
        terms = torch.zeros(len(classes), way, basis.shape[1], dtype=torch.float64)
        for number in range(rounds if rounds > 1 else 0):
            left_out = spared & (ranks % rounds == number)
            queries = support.sentences.take(left_out.nonzero())
            terms[left_out] = Cues(embedder, support.only(~left_out)).of(queries) @ basis
        return cls(spared.nonzero().flatten(), classes[spared], terms[spared], basis)

    @property
    def only_negatives(self) -> bool:
        """Whether no relation could spare an example."""
        return bool((self.classes == self.terms.shape[1]).all())

    def weights(self) -> tuple[Tensor, Tensor]:
        """The weights of the cues that give the relation logits, and those that give the reject logits."""
        relation, reject = self._fitted(torch.ones_like(self.classes, dtype=torch.bool))
        return self.basis @ relation, self.basis @ reject

    def logits(self) -> Tensor:
        """(2, T, N) relation and reject logits. No example has a say in the weights that it is scored with."""
        logits = torch.zeros(2, *self.terms.shape[:2], dtype=torch.float64)
        for fold in range(_FOLDS):
            scored = torch.arange(len(self.classes)) % _FOLDS == fold
            logits[:, scored] = torch.stack([self.terms[scored] @ weights for weights in self._fitted(~scored)])
        return logits

    def _fitted(self, used: Tensor) -> tuple[Tensor, Tensor]:
        negative = self.classes == self.terms.shape[1]
        kinds = [(used & kind).nonzero().flatten() for kind in (~negative, negative)]
        step = 1 + len(kinds[0]) // _MOST_FITTED
        rows = torch.cat([rows[::step] for rows in kinds])
        return _refit(self.terms[rows], self.classes[rows])


def _refit(terms: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
    """Two (6,) weights of the terms. The reject weights change only if there are negative examples."""
    way = terms.shape[1]
    relation, reject = torch.eye(terms.shape[2], dtype=torch.float64)[[_RELATION.start, _REJECT.start]]
    negative = classes == way
    if negative.all():
        if len(terms) >= _FEWEST_NEGATIVES:
            odds = (terms @ reject).logsumexp(dim=1) - math.log(way)
            reject[_REJECT.stop - 1] = -odds.quantile(_REJECTED)  # the bias
        return relation, reject
    known = terms[~negative]
    relation = _shifted(
        known, torch.zeros_like(known[..., 0]), one_hot(classes[~negative], way).double(), relation, _RELATION
    )
    if negative.any():
        # Most sentences express no relation, so a few negative examples stand for half of all text.
        importance = torch.where(negative, max(1.0, len(known) / int(negative.sum())), 1.0)
        offsets = terms.new_tensor((-math.log(way),) * way + (0.0,)).expand(len(terms), -1)
        targets = one_hot(classes, way + 1) * importance.double()[:, None]
        evidence = 2 * min(len(known), int(negative.sum()))
        reject = _shifted(pad(terms, (0, 0, 0, 1)), offsets, targets, reject, _REJECT, evidence)
    return relation, reject


def _shifted(
    terms: Tensor, offsets: Tensor, targets: Tensor, prior: Tensor, free: slice, evidence: int | None = None
) -> Tensor:
    """Fit the `free` weights to a blend of the targets and of what the `prior` weights say."""
    evidence = evidence or len(terms)
    expected = (terms @ prior + offsets).softmax(dim=1) * targets.sum(dim=1, keepdim=True)
    blend = expected.lerp(targets, evidence / (evidence + PRIOR_EXAMPLES))
    weights = prior.clone()
    weights[free] = fit_softmax(terms[..., free], offsets, blend, prior[free])
    return weights
