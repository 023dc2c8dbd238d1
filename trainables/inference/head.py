"""The head: all that a lesson fits to a user's examples, on top of an encoder that stays as it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from trainables.data.corpus import Instance
from trainables.data.tensors import Features, Support
from trainables.embedder import Embedder
from trainables.errors import InputError
from trainables.inference import regression as R
from trainables.inference.blend import Blend, Evidence, fit_blend
from trainables.inference.calibration import Calibration, related_odds
from trainables.inference.cues import Cues
from trainables.inference.direction import symmetric_relations
from trainables.inference.encoded import Encoded, vectors_of
from trainables.inference.examples import Examples
from trainables.inference.folds import deal, spared
from trainables.inference.pair_features import SparseRows, commonest, describe
from trainables.inference.regression import Regression, fit_regression
from trainables.inference.type_filter import TypeFilter

FOLDS, FOLDS_IF_LARGE, LARGE = 10, 4, 200_000  # a lesson's size is its examples × its relations
MOST_WEIGHTS = 2_000_000  # of the regression's features
FEWEST_NEGATIVES, MOST_NEGATIVES = 0.0, 12.0  # for each example of a relation; others are weighted to count as many


class HeldOut(NamedTuple):
    """Each of T examples as a head that was fitted without its sentence answers it."""

    rows: Tensor  # (T,) among the examples
    probabilities: Tensor  # (T, N + 1)
    forced: Tensor  # (T, N) given that it has a relation


@dataclass(frozen=True, eq=False)
class Head:
    """`threshold` is the score that gave the best F1 on held-out examples, if there were both kinds of them."""

    features: Sequence[str]
    regression: Regression
    blend: Blend
    threshold: float | None
    folds: int
    held_out: HeldOut

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.features)}


class Lesson:
    """The N relations that have examples, and a class for each encoded row. Class N is "none"."""

    def __init__(self, examples: Examples, encoded: Encoded, embedder: Embedder, calibration: Calibration) -> None:
        self.examples, self.encoded, self.embedder, self.calibration = examples, encoded, embedder, calibration
        self.relations = [relation for relation in examples.relations if relation in examples.counts]
        self.way, number = len(self.relations), {relation: at for at, relation in enumerate(self.relations)}
        self.labels = encoded.labels.take(torch.tensor([examples.relations.index(name) for name in self.relations]))
        self.labelled = torch.tensor([number.get(row.relation, self.way) for row in encoded.rows])
        self.given = torch.arange(len(encoded.rows)) < len(examples.items)  # the rest are reversals
        symmetric = torch.tensor([number[name] for name in symmetric_relations(examples)], dtype=torch.long)
        self.classes = self.labelled.where(self.given | torch.isin(self.labelled, symmetric), self.way)

    def cues(self, used: Tensor) -> Cues:
        """Of the user's examples among the rows that a mask keeps."""
        return Cues(self.embedder, Support(self.encoded.sentences, self.classes, self.labels).only(used & self.given))

    def type_filter(self, used: Tensor) -> TypeFilter:
        rows = (self.encoded.rows[row] for row in (used & (self.classes < self.way)).nonzero().flatten().tolist())
        return TypeFilter(self.relations, rows, self.examples.declared)

    def evidence(self, cues: Cues, sentences: Features, regression_logits: Tensor, possible: Tensor) -> Evidence:
        found, calibration = cues.of(sentences), self.calibration
        if not found.isfinite().all():
            raise InputError("This model's scores are not numbers: its training diverged. Use another model.")
        familiarity = related_odds(found @ (calibration.reject or calibration.relation).tensor)
        contrast = found[..., 2].amax(dim=1) - found[:, 0, 5]
        return Evidence(found @ calibration.relation.tensor, familiarity, contrast, regression_logits.double(), possible)

    def fit(self, typed: bool) -> Head:
        """Cross-validates, fits the blend and the threshold to the held-out answers, and then fits all examples."""
        rows, way, classes, given = self.encoded.rows, self.way, self.classes, self.given
        pairs = [row.pair if typed else row.pair._replace(head_type=None, tail_type=None) for row in rows]
        described = [describe(pair, typed) for pair in pairs]
        names = commonest(described, MOST_WEIGHTS // (way + 1))
        features = SparseRows.of(described, {name: column for column, name in enumerate(names)})
        del described
        vectors, importance = vectors_of(self.encoded.sentences), self._importance()
        reversal = classes != self.labelled
        accepted = one_hot(classes, way + 1).bool()
        if R.PARTIAL:
            accepted[reversal] = ~one_hot(self.labelled[reversal], way + 1).bool()

        def fitted(used: Tensor) -> Regression:
            return fit_regression(features.only(used), len(names), vectors[used], accepted[used], importance[used])

        folds = FOLDS if len(rows) * (way + 1) <= LARGE else FOLDS_IF_LARGE
        dealt = deal(self.examples.items, self.examples.none_label, folds)
        fold_of, parts, left_out = torch.tensor([dealt[row.pair.tokens] for row in rows]), [], []
        for fold in range(folds):
            out = spared(fold_of == fold, self.labelled.where(given | (self.labelled < way), way), way)
            left_out.append(out.nonzero().flatten())
            if out.any():
                logits = fitted(~out).logits(features.only(out), vectors[out])
                possible = self.type_filter(~out).possible([pairs[row] for row in left_out[-1].tolist()])
                parts.append(self.evidence(self.cues(~out), self.encoded.sentences.take(left_out[-1]), logits, possible))
        held = torch.cat(left_out)
        empty = torch.zeros(0, way).double()
        evidence = Evidence(*map(torch.cat, zip(*parts, strict=True))) if parts else Evidence(empty, empty[:, 0], empty[:, 0], torch.zeros(0, way + 1).double(), empty.bool())
        has_negatives = self.examples.none_label is not None
        blend = fit_blend(evidence, classes[held], importance[held], has_negatives)
        probabilities = blend.probabilities(evidence)
        tested = has_negatives and bool((classes[held] < way).any())
        threshold = best_threshold(probabilities, classes[held], importance[held]) if tested else None
        own = held.argsort()[: int(given[held].sum())]
        held_out = HeldOut(held[own], probabilities[own].float(), blend.relation_logits(evidence)[own].exp().float())
        return Head(names, fitted(torch.ones_like(given)), blend, threshold, folds, held_out)

    def _importance(self) -> Tensor:
        negative = self.given & (self.classes == self.way)
        ratio = int(negative.sum()) / int((self.classes < self.way).sum())
        return torch.where(negative, min(max(ratio, FEWEST_NEGATIVES), MOST_NEGATIVES) / (ratio or 1), 1.0)

SMOOTH = 0.05
def best_threshold(probabilities: Tensor, classes: Tensor, importance: Tensor) -> float:
    scores, answers = probabilities[:, :-1].max(dim=1)
    thresholds = torch.arange(2, 91) / 100
    kept = ((scores - thresholds[:, None]) / SMOOTH).sigmoid() * (scores > 0) * importance
    f1 = kept @ (answers == classes).double() / (kept.sum(dim=1) + (classes < probabilities.shape[1] - 1).sum())
    return round(float(thresholds[f1.argmax()]), 2)
