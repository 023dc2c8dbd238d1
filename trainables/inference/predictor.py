"""A method, a user's examples and the head fitted to them, ready to label sentences."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from trainables.data.corpus import Instance
from trainables.data.tensors import Features
from trainables.embedder import Embedder
from trainables.features.base import Featurizer
from trainables.inference.calibration import Calibration
from trainables.inference.checks import warn_of_types, warn_of_unknown_words
from trainables.inference.encoded import Encoded, encode, vectors_of
from trainables.inference.examples import Examples
from trainables.inference.head import Head, Lesson
from trainables.inference.label_only import LabelOnly
from trainables.inference.pair_features import SparseRows, describe
from trainables.inference.tuning import Tuning
from trainables.inference.type_filter import mostly_typed, types_of

DECIMALS = 4  # of a score
_NEARLY_ZERO = 1e-9  # rounds to a score of 0, and keeps the order of the answers
_TOKEN_BYTES = 100  # as a Python string in a tuple, and in a marked sentence
_FEATURE_BYTES = 200  # of a name, in a list and in an index


@dataclass(frozen=True)
class Prediction:
    """`score` is the probability that `relation` is right. "None of these" is the taught none label, or None."""

    relation: str | None
    score: float
    top: tuple[tuple[str | None, float], ...]  # this answer with its score, and then the likeliest others
    nearest: str | None = None  # that relation's most similar example, with marks; empty if it has no examples

    def as_json(self) -> dict[str, Any]:
        answer: dict[str, Any] = {"relation": self.relation, "score": self.score}
        if len(self.top) > 1:
            answer["top"] = [{"relation": relation, "score": score} for relation, score in self.top]
        if self.nearest is not None:
            answer["nearest"] = self.nearest
        return answer

    def as_row(self) -> dict[str, Any]:
        """For a table, where runners-up get `relation_2`, `score_2` and so on."""
        row: dict[str, Any] = {"relation": self.relation, "score": self.score}
        for rank, (relation, score) in enumerate(self.top[1:], start=2):
            row |= {f"relation_{rank}": relation, f"score_{rank}": score}
        return row if self.nearest is None else row | {"nearest": self.nearest}


class Predictor:
    """Fits a head unless it is given one. There is none if no relation has examples. Class N is "none of these"."""

    def __init__(
        self,
        embedder: Embedder,
        featurizer: Featurizer,
        calibration: Calibration,
        examples: Examples,
        encoded: Encoded,
        head: Head | None = None,
        tuning: Tuning | None = None,
    ) -> None:
        self.embedder, self.featurizer, self.examples, self.encoded = embedder, featurizer, examples, encoded
        self.answers = [*examples.relations, examples.none_label]
        taught = [relation in examples.counts for relation in examples.relations]
        pairs = [example.pair for example in examples.items]
        self.typed, self.head, self.tuning = mostly_typed(pairs), None, tuning
        stated = (name for types in examples.declared.values() for kind in types for name in kind if name)
        taught_types = {name for kind in set(map(types_of, pairs)) for name in kind or ()}
        self.types = taught_types.union(map(str.casefold, stated))
        self.label_only = None if all(taught) else LabelOnly(examples, encoded, embedder)
        if any(taught):
            # The lesson that fits a head holds every example's features, and is let go.
            self.head = head or Lesson(examples, encoded, embedder, calibration).fit(tuning)
            self.lesson = Lesson(examples, encoded, embedder, calibration)
            everything = torch.ones(len(encoded.rows), dtype=torch.bool)
            self.cues, self.type_filter = self.lesson.cues(everything), self.lesson.type_filter(everything)
        self.threshold = self.head.threshold if self.head else None
        self.knows_none = examples.none_label is not None or (any(taught) and calibration.reject is not None)

    def predict(
        self, instances: Sequence[Instance], top: int, allow_none: bool, nearest: bool, threshold: float | None
    ) -> list[Prediction]:
        warn_of_unknown_words(self.featurizer, instances, "sentences")
        if self.types:
            warn_of_types(self.types, instances)
        # A pair whose types allow no relation is none whatever its words, so it need not be encoded.
        open_pairs = torch.ones(len(instances), dtype=torch.bool)
        if allow_none and not (nearest or self.label_only):
            open_pairs = self.type_filter.possible(instances).any(dim=1)
        probabilities = pad(torch.ones(len(instances), 1, dtype=torch.float64), (len(self.answers) - 1, 0))
        if asked := list(compress(instances, open_pairs.tolist())):
            queries = encode(asked, self.embedder, self.featurizer)
            probabilities[open_pairs] = self._probabilities(queries, asked, allow_none)
        if allow_none:
            chosen = choose(probabilities, self.threshold if threshold is None else threshold)
        else:
            probabilities = probabilities[:, :-1]
            chosen = probabilities.argmax(dim=1)
        classes = probabilities.scatter(1, chosen[:, None], 2.0).argsort(dim=1, descending=True, stable=True)[:, :top]
        scores = probabilities.gather(1, classes).round(decimals=DECIMALS)
        similar = self._nearest(queries, chosen) if nearest else [None] * len(instances)
        predictions = []
        for row, values, example in zip(classes.tolist(), scores.tolist(), similar, strict=True):
            ranking = tuple(zip(map(self.answers.__getitem__, row), values, strict=True))
            predictions.append(Prediction(*ranking[0], ranking, example))
        return predictions

    def probabilities(self, pairs: Sequence[Instance], allow_none: bool) -> Tensor:
        """(Q, N + 1), unrounded."""
        return self._probabilities(encode(pairs, self.embedder, self.featurizer), pairs, allow_none)

    def _probabilities(self, queries: Features, pairs: Sequence[Instance], allow_none: bool) -> Tensor:
        """(Q, N + 1). Where a relation is forced on a pair whose types allow none, all are close to zero."""
        if self.head is None:
            probabilities = torch.ones(len(pairs), 1, dtype=torch.float64)
        else:
            probabilities = torch.empty(len(pairs), self.lesson.way + 1, dtype=torch.float64)
            untyped = torch.tensor([self.typed and types_of(pair) is None for pair in pairs])
            for lacks_types in untyped.unique().tolist():
                rows = (untyped == lacks_types).nonzero().flatten()
                head, asked = self._untyped_head if lacks_types else self.head, [pairs[row] for row in rows.tolist()]
                probabilities[rows] = self._ask(head, queries.take(rows), asked, allow_none)
        return self.label_only.share(queries, pairs, probabilities, allow_none) if self.label_only else probabilities

    def _ask(self, head: Head, queries: Features, pairs: Sequence[Instance], allow_none: bool) -> Tensor:
        features = SparseRows.of([describe(pair, self.typed) for pair in pairs], head.index)
        logits, possible = head.regression.logits(features, vectors_of(queries)), self.type_filter.possible(pairs)
        evidence = self.lesson.evidence(self.cues, queries, logits, possible)
        if allow_none:
            return head.blend.probabilities(evidence)
        ruled_out = ~possible.any(dim=1, keepdim=True)
        return pad(head.blend.relation_logits(evidence).exp() * torch.where(ruled_out, _NEARLY_ZERO, 1.0), (0, 1))

    @cached_property
    def _untyped_head(self) -> Head:
        """A head that has learnt from types leans on them, so rows without any get one of their own."""
        return Lesson(self.examples, self.encoded, self.embedder, self.lesson.calibration, False).fit(self.tuning)

    @property
    def size(self) -> int:
        """About how many bytes it holds, besides the model."""
        tensors, features = list(self.encoded.sentences.arrays.values()), self.head.features if self.head else ()
        tensors += [*self.head.held_out, self.head.regression.features] if self.head else []
        tokens = sum(len(example.pair.tokens) for example in self.examples.items)
        return sum(tensor.nbytes for tensor in tensors) + _TOKEN_BYTES * tokens + _FEATURE_BYTES * len(features)

    def _nearest(self, queries: Features, answers: Tensor) -> list[str]:
        found, labels = [""] * len(answers), self.encoded.labels
        for answer in answers.unique().tolist():
            if (own := self._rows_of.get(self.answers[answer])) is None:
                continue
            asked, label = (answers == answer).nonzero().flatten(), labels.take(torch.tensor(answer % len(labels)))
            likeness = self.embedder.likeness(queries.take(asked), self.encoded.sentences.take(own), label)
            for query, row in zip(asked.tolist(), own[likeness.argmax(dim=1)].tolist(), strict=True):
                found[query] = self.examples.items[row].text
        return found

    @cached_property
    def _rows_of(self) -> dict[str | None, Tensor]:
        """Each relation's examples, which are sorted by relation."""
        counts = self.examples.counts
        return dict(zip(counts, torch.arange(len(self.examples.items)).split(list(counts.values())), strict=True))


def choose(probabilities: Tensor, threshold: float | None) -> Tensor:
    """(Q,) the likeliest relation if it scores `threshold`, else N for "none". With no threshold, the likeliest."""
    scores, relations = probabilities[:, :-1].max(dim=1)
    enough = scores >= probabilities[:, -1] if threshold is None else scores.round(decimals=DECIMALS) >= threshold
    return relations.where(enough & (scores > 0), probabilities.shape[1] - 1)
