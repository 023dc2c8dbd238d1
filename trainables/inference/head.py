"""The head: all that a lesson fits to a user's examples, on top of an encoder that stays as it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from trainables.data.corpus import Instance
from trainables.data.tensors import Features, Support
from trainables.embedder import Embedder
from trainables.errors import InputError
from trainables.inference.blend import Blend, Evidence, fit_blend
from trainables.inference.calibration import Calibration, related_odds
from trainables.inference.cues import Cues
from trainables.inference.direction import symmetric_relations
from trainables.inference.encoded import Encoded, vectors_of
from trainables.inference.examples import Examples
from trainables.inference.folds import deal, spared
from trainables.inference.importance import importance_of
from trainables.inference.pair_features import SparseRows, commonest, describe
from trainables.inference.regression import Design, Regression
from trainables.inference.threshold import best_threshold
from trainables.inference.type_filter import TypeFilter

FOLDS, FOLDS_IF_LARGE, LARGE = 10, 4, 200_000  # a lesson's size is its examples × its relations
MOST_WEIGHTS = 2_000_000  # of the regression's features


class HeldOut(NamedTuple):
    """Each of T examples as a head that was fitted without its sentence answers it."""

    rows: Tensor  # (T,) among the examples
    probabilities: Tensor  # (T, N + 1)
    forced: Tensor  # (T, N) given that it has a relation


@dataclass(frozen=True, eq=False)
class Head:
    """`threshold` is None unless both negative examples and others were held out."""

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
        """Of the user's examples of relations, among the rows that a mask keeps."""
        support = Support(self.encoded.sentences, self.classes, self.labels)
        return Cues(self.embedder, support.only(used & self.given & (self.classes < self.way)))

    def type_filter(self, used: Tensor) -> TypeFilter:
        rows = (self.encoded.rows[row] for row in (used & (self.classes < self.way)).nonzero().flatten().tolist())
        return TypeFilter(self.relations, rows, self.examples.declared)

    def evidence(self, cues: Cues, sentences: Features, regression_logits: Tensor, possible: Tensor) -> Evidence:
        found, calibration = cues.of(sentences), self.calibration
        if not found.isfinite().all():
            raise InputError("This model's scores are not numbers: its training diverged. Use another model.")
        familiarity = related_odds(found @ (calibration.reject or calibration.relation).tensor)
        return Evidence(found @ calibration.relation.tensor, familiarity, regression_logits.double(), possible)

    def fit(self, typed: bool) -> Head:
        """Cross-validates, fits the blend and the threshold to the held-out answers, and then fits all examples."""
        pairs = [row.pair if typed else row.pair._replace(head_type=None, tail_type=None) for row in self.encoded.rows]
        names, features = self._features(pairs, typed)
        importance = importance_of(self.labelled, self.given, self.way)
        design = Design(features, len(names), vectors_of(self.encoded.sentences), self.classes, self.way, importance)
        folds = FOLDS if len(pairs) * (self.way + 1) <= LARGE else FOLDS_IF_LARGE
        rows, evidence = self._cross_validate(pairs, design, folds)
        classes, has_negatives = self.classes[rows], self.examples.none_label is not None
        blend = fit_blend(evidence, classes, importance[rows], has_negatives)
        probabilities, forced = blend.probabilities(evidence), blend.relation_logits(evidence).exp()
        tested = has_negatives and bool((classes < self.way).any())
        threshold = best_threshold(probabilities, classes, importance[rows]) if tested else None
        own = rows.argsort()[: int(self.given[rows].sum())]
        held_out = HeldOut(rows[own], probabilities[own].float(), forced[own].float())
        return Head(names, design.fit(), blend, threshold, folds, held_out)

    def _features(self, pairs: Sequence[Instance], typed: bool) -> tuple[list[str], SparseRows]:
        described = [describe(pair, typed) for pair in pairs]
        names = commonest(described, MOST_WEIGHTS // (self.way + 1))
        return names, SparseRows.of(described, {name: column for column, name in enumerate(names)})

    def _cross_validate(self, pairs: Sequence[Instance], design: Design, folds: int) -> tuple[Tensor, Evidence]:
        """The rows that could be held out, and what the other folds say of each."""
        dealt = deal(self.examples.items, self.examples.none_label, folds)
        fold_of = torch.tensor([dealt[pair.tokens] for pair in pairs])
        held, parts = [torch.zeros(0, dtype=torch.long)], [Evidence.empty(self.way)]
        for fold in range(folds):
            if (out := spared(fold_of == fold, self.labelled, self.way)).any():
                held.append(rows := out.nonzero().flatten())
                logits = design.only(~out).fit().logits(design.features.only(out), design.vectors[out])
                possible = self.type_filter(~out).possible([pairs[row] for row in rows.tolist()])
                parts.append(self.evidence(self.cues(~out), self.encoded.sentences.take(rows), logits, possible))
        return torch.cat(held), Evidence(*map(torch.cat, zip(*parts, strict=True)))
