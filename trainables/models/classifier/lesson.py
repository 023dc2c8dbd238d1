"""Fits a head to a user's examples by cross-validation, on top of an encoder that stays as it is."""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from trainables.data.corpus import Instance
from trainables.data.tensors import Features, Support
from trainables.methods.embedder import Embedder
from trainables.models.classifier.blend import EVEN_ODDS, RULED_OUT, Blend, Evidence, fit_blend, tune_threshold
from trainables.models.classifier.calibration import Calibration, related_odds
from trainables.models.classifier.encoded import Encoded, symmetric_relations, vectors_of
from trainables.models.classifier.examples import Example, Examples
from trainables.models.classifier.head import Head, HeldOut, Tuning
from trainables.models.classifier.pair_features import commonest, describe
from trainables.models.classifier.regression import Design, Regression, feature_matrix
from trainables.models.classifier.similarities import Similarities
from trainables.models.classifier.type_filter import TypeFilter, mostly_typed, types_recur
from trainables.support.errors import InputError

FOLDS, FOLDS_IF_LARGE, LARGE = 10, 4, 200_000  # a lesson's size is its examples × its relations
BLEND_FOLDS = 5  # of the held-out answers, so that the blend and the threshold are scored on rows that did not fit them
MAX_WEIGHTS = 2_000_000  # of the regression's features
# The weight of a negative example in a table of chosen pairs, which has far fewer negatives than real text.
PICKED_NEGATIVE = 4.0
# The most that all negatives weigh together, as a multiple of the related examples. More would only lower recall.
MAX_IF_PICKED, MAX_IF_ALL_PAIRS = 8.0, 20.0


class Validated(NamedTuple):
    """Rows that were held out, and what a model that was fitted without their sentences says of each."""

    rows: Tensor
    evidence: Evidence

    @classmethod
    def join(cls, parts: Sequence["Validated"], way: int) -> "Validated":
        rows, evidence = zip(cls(torch.zeros(0, dtype=torch.long), Evidence.empty(way)), *parts, strict=True)
        return cls(torch.cat(rows), Evidence(*map(torch.cat, zip(*evidence, strict=True))))


class StartingHead(NamedTuple):
    """A regression over these features and the lesson's classes, which the lesson only corrects."""

    features: Sequence[str]
    regression: Regression


class Lesson:
    """The N relations that have examples, and a class for each encoded row. Class N is "none".

    Types are used if the examples have them, unless `with_types` is off.
    """

    def __init__(
        self,
        examples: Examples,
        encoded: Encoded,
        embedder: Embedder,
        calibration: Calibration,
        with_types: bool = True,
        start: StartingHead | None = None,
    ) -> None:
        self.start = start
        self.examples, self.encoded, self.embedder, self.calibration = examples, encoded, embedder, calibration
        self.relations = [relation for relation in examples.relations if relation in examples.counts]
        self.way, number = len(self.relations), {relation: at for at, relation in enumerate(self.relations)}
        self.labels = encoded.labels.take(torch.tensor([examples.relations.index(name) for name in self.relations]))
        self.labelled = torch.tensor([number.get(row.relation, self.way) for row in encoded.rows])
        self.given = torch.arange(len(encoded.rows)) < len(examples.items)  # the rest are reversals
        symmetric = torch.tensor([number[name] for name in symmetric_relations(examples)], dtype=torch.long)
        self.classes = self.labelled.where(self.given | torch.isin(self.labelled, symmetric), self.way)
        self.importance = importance_of(self.labelled, self.given, self.way)
        self.typed = with_types and mostly_typed([example.pair for example in examples.items])
        self.pairs = [
            row.pair if self.typed else row.pair._replace(head_type=None, tail_type=None) for row in encoded.rows
        ]

    def similarities(self, used: Tensor) -> Similarities:
        """Compare queries with the user's examples of relations, among the rows that a mask keeps."""
        support = Support(self.encoded.sentences, self.classes, self.labels)
        return Similarities(self.embedder, support.only(used & self.given & (self.classes < self.way)))

    def related(self, used: Tensor) -> list[Example]:
        """Return the rows whose types their relation may have, among those that a mask keeps."""
        rows = [self.encoded.rows[row] for row in (used & (self.classes < self.way)).nonzero().flatten().tolist()]
        return rows if self._types_limit else [row for row in rows if self.examples.declared.get(row.relation)]

    @cached_property
    def _types_limit(self) -> bool:
        """Whether types rule relations out. Without negatives, ever new types would refuse too many related pairs."""
        return self.examples.none_label is not None or types_recur(self.examples.items)

    def possible(self, used: Tensor, pairs: Sequence[Instance]) -> Tensor:
        """(pairs, N) whether each pair's types allow the relation, by the rows that a mask keeps."""
        return torch.from_numpy(TypeFilter(self.relations, self.related(used), self.examples.declared).possible(pairs))

    def evidence(
        self, similarities: Similarities, sentences: Features, regression_logits: Tensor, possible: Tensor
    ) -> Evidence:
        found, calibration = similarities.of(sentences), self.calibration
        if not (torch.compiler.is_exporting() or found.isfinite().all()):
            raise InputError("This model's scores are not numbers: its training diverged. Use another model.")
        familiarity = related_odds(found @ (calibration.reject or calibration.relation).tensor)
        return Evidence(found @ calibration.relation.tensor, familiarity, regression_logits.double(), possible)

    def fit(self, tuning: Tuning | None = None) -> Head:
        """Cross-validates, fits the blend and the threshold to the held-out answers, and then fits all examples.

        An encoder knows the sentences that it was fine-tuned on, so those cannot be held out. Its `tuning` then stands
        in for that fit.
        """
        folds = FOLDS if len(self.pairs) * (self.way + 1) <= LARGE else FOLDS_IF_LARGE
        unseen = tuning.unseen(self.pairs) if tuning else torch.ones_like(self.given)
        if tuning and (unseen.all() or tuning.has_negatives != (self.examples.none_label is not None)):
            tuning = None
        validated = Validated.join([self.validate(out) for out in self.folds(folds, unseen)], self.way)
        return self.head(validated, folds, tuning)

    def folds(self, count: int, among: Tensor) -> list[Tensor]:
        """Return masks of the rows to hold out in turn. A fold that would be empty is left out."""
        fold_of = self._fold_of(count)
        masks = (without_last_examples((fold_of == fold) & among, self.labelled, self.way) for fold in range(count))
        return [mask for mask in masks if mask.any()]

    def _fold_of(self, count: int) -> Tensor:
        assigned = stratified_folds(self.examples.items, self.examples.none_label, count)
        return torch.tensor([assigned[pair.tokens] for pair in self.pairs])

    def validate(self, out: Tensor) -> Validated:
        """Return what the other rows say of those that a mask holds out."""
        rows, design = out.nonzero().flatten(), self._design[1]
        logits = design.only(~out).fit().logits(design.only(out).features, design.vectors[out])
        possible = self.possible(~out, [self.pairs[row] for row in rows.tolist()])
        evidence = self.evidence(self.similarities(~out), self.encoded.sentences.take(rows), logits, possible)
        return Validated(rows, evidence)

    def weigh(self, validated: Validated, tuning: Tuning | None = None) -> tuple[Blend, float | None, HeldOut]:
        """Return the blend and the threshold, and the answers to the user's own held-out examples.

        Those answers are the basis of the report, so each comes from a blend and a threshold fitted to other sentences.
        """
        rows, evidence = validated
        blend, threshold = (tuning.blend, tuning.threshold) if tuning else self._fit_blend(validated)
        probabilities, forced = blend.probabilities(evidence), blend.relation_logits(evidence).exp()
        thresholds = torch.full((len(rows),), threshold or 0.0, dtype=torch.float64)
        fold_of = self._fold_of(BLEND_FOLDS)[rows]
        for fold in [] if tuning else fold_of.unique().tolist():
            out = fold_of == fold
            fold_blend, fold_threshold = self._fit_blend(Validated(rows[~out], evidence.only(~out)))
            probabilities[out] = fold_blend.probabilities(evidence.only(out))
            forced[out] = fold_blend.relation_logits(evidence.only(out)).exp()
            thresholds[out] = EVEN_ODDS if fold_threshold is None else fold_threshold
        given_rows = rows.argsort()[: int(self.given[rows].sum())]
        given = probabilities[given_rows].float(), forced[given_rows].float()
        return blend, threshold, HeldOut(rows[given_rows], *given, thresholds[given_rows])

    def _fit_blend(self, validated: Validated) -> tuple[Blend, float | None]:
        (rows, evidence), has_negatives = validated, self.examples.none_label is not None
        classes, importance = self.classes[rows], self.importance[rows]
        blend = fit_blend(evidence, classes, importance, has_negatives)
        if has_negatives and (classes < self.way).any():
            return blend, tune_threshold(blend.probabilities(evidence), classes, importance)
        return blend, None

    def head(self, validated: Validated, folds: int, tuning: Tuning | None = None) -> Head:
        (names, design), (blend, threshold, held_out) = self._design, self.weigh(validated, tuning)
        return Head(names, design.fit(), blend, threshold, folds, held_out)

    @cached_property
    def _design(self) -> tuple[list[str], Design]:
        described = [describe(pair, self.typed) for pair in self.pairs]
        names = commonest(described, MAX_WEIGHTS // (self.way + 1))
        if self.start:
            names = list(dict.fromkeys([*self.start.features, *names]))
        features = feature_matrix(described, {name: column for column, name in enumerate(names)})
        design = Design(features, vectors_of(self.encoded.sentences), self.classes, self.way, self.importance)
        return names, self._starting_from(self.start.regression, design) if self.start else design

    def _starting_from(self, start: Regression, design: Design) -> Design:
        """The start never learnt the logits of relations that types rule out, so those are no errors to correct."""
        start = replace(start, features=pad(start.features, (0, 0, 0, design.features.shape[1] - len(start.features))))
        possible = pad(self.possible(torch.ones_like(self.given), self.pairs), (0, 1), value=True)
        possible[torch.arange(len(possible)), self.classes] = True
        logits = start.logits(design.features, design.vectors)
        return replace(design, start=start, offsets=logits.masked_fill(~possible, RULED_OUT))


def stratified_folds(examples: Sequence[Example], none_label: str | None, folds: int) -> dict[Sequence[str], int]:
    """Give each sentence's fold. A sentence counts for its rarest relation, whose sentences go round the folds in turn.

    So a fold takes as many examples from each relation, and an example's own relation is not the only one left short.
    """
    sizes = Counter(example.relation for example in examples)
    rarest: dict[Sequence[str], str] = {}
    for relation, pair, _ in sorted(examples, key=lambda e: (e.relation == none_label, sizes[e.relation], e.relation)):
        rarest.setdefault(pair.tokens, relation)
    assigned, turns = {}, Counter[str]()
    for tokens in sorted(rarest, key=lambda tokens: (zlib.crc32(ascii(tokens).encode()), tokens)):
        assigned[tokens] = turns[rarest[tokens]] % folds
        turns[rarest[tokens]] += 1
    return assigned


def without_last_examples(fold: Tensor, classes: Tensor, way: int) -> Tensor:
    """Return the mask `fold`, less the examples of any of the `way` relations that it would leave with none."""
    left = classes[~fold].bincount(minlength=way + 1) > 0
    return fold & (left[classes] | (classes == torch.tensor(way)))


def importance_of(classes: Tensor, given: Tensor, way: int) -> Tensor:
    """(S,) weights of rows. Class `way` is "none", and a row that is not `given` is a reversal of its class.

    Where most examples were labelled in both directions, they are all the pairs of their sentences, and keep their
    proportions. Otherwise their numbers say little, and the relations count alike.
    """
    sizes = classes[given].bincount(minlength=way + 1).float()
    related, negatives = sizes[:way].sum(), sizes[way].clamp(min=1)
    if 2 * (~given).sum() < related:
        each, negative = torch.ones(way), min(1.0, float(MAX_IF_ALL_PAIRS * related / negatives))
    else:
        each, negative = related / way / sizes[:way], min(PICKED_NEGATIVE, float(MAX_IF_PICKED * related / negatives))
    return torch.cat([each, torch.tensor([negative])])[classes]
