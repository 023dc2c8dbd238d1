"""A method, its calibration and a user's examples, ready to label sentences."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from trainables.data.corpus import Corpus, Instance
from trainables.data.tensors import Features, Support
from trainables.embedder import Embedder
from trainables.errors import InputError, some
from trainables.evaluation.f1 import RelationScores, ScoredPair
from trainables.features.base import Featurizer
from trainables.inference.adaptation import HeldOut
from trainables.inference.calibration import Calibration, with_none
from trainables.inference.cues import Cues
from trainables.inference.examples import Examples
from trainables.inference.report import HeldOutAnswer, Report
from trainables.methods.limits import Limits

log = logging.getLogger(__name__)

_DECIMALS = 4  # of a score
_TOKEN_BYTES = 100  # as a Python string in a tuple, and in a marked sentence
_SAMPLED = 32  # sentences of a batch, whose words are looked up


@dataclass(frozen=True)
class Prediction:
    """`score` is the probability that `relation` is right. "None of these" is the taught none label, or None."""

    relation: str | None
    score: float
    top: tuple[tuple[str | None, float], ...]  # the likeliest answers with their scores, this one first
    nearest: str | None = None  # that relation's most similar example, with marks; empty if it has no examples

    def as_json(self) -> dict[str, Any]:
        answer: dict[str, Any] = {"relation": self.relation, "score": self.score}
        if len(self.top) > 1:
            answer["top"] = [{"relation": relation, "score": score} for relation, score in self.top]
        if self.nearest is not None:
            answer["nearest"] = self.nearest
        return answer


def _check_limits(limits: Limits, examples: Examples) -> None:
    if limits.way not in (None, taught := len(examples.relations)):
        raise InputError(f"This {limits.method} model takes exactly {limits.way} relations, and has {taught}.")
    if limits.shot and (over := [name for name in examples.relations if examples.counts[name] > limits.shot]):
        raise InputError(
            f"This {limits.method} model takes at most {limits.shot} examples of a relation. "
            f"These have more: {some(over)}."
        )


def _warn_of_unknown_words(featurizer: Featurizer, instances: Sequence[Instance], what: str) -> None:
    """Names are often unknown, so only the words outside the entities count."""
    words = [
        word
        for _, tokens, head, tail, *_ in instances[:: len(instances) // _SAMPLED + 1]
        for place, word in enumerate(tokens)
        if word.isalpha() and not (head[0] <= place < head[1] or tail[0] <= place < tail[1])
    ]
    if 2 * featurizer.unknown(words) > len(words):
        log.warning("The model knows fewer than half of the words in these %s. Are they in its language?", what)


class Predictor:
    """Encodes the examples once. Class N is "none of these"."""

    def __init__(
        self, embedder: Embedder, featurizer: Featurizer, calibration: Calibration, examples: Examples
    ) -> None:
        _check_limits(embedder.limits, examples)
        self.embedder, self.featurizer, self.examples = embedder, featurizer, examples
        _warn_of_unknown_words(featurizer, [example.pair for example in examples.items], "examples")
        self.answers = [*examples.relations, examples.none_label]
        number = {answer: index for index, answer in enumerate(self.answers)}
        labels = featurizer.labels(examples.labels[relation] for relation in examples.relations)
        sentences = embedder.encode(featurizer.sentences(examples.corpus))
        classes = torch.tensor([number[example.relation] for example in examples.items])
        self.support = Support(sentences, classes, embedder.encode_labels(labels))
        self.cues = Cues(embedder, self.support)
        self.held_out = HeldOut.of(embedder, self.support, calibration)
        if not self.held_out.terms.isfinite().all():
            raise InputError("This model's scores are not numbers: its training diverged. Use another model.")
        self.relation_weights, self.reject_weights = self.held_out.weights()
        self.knows_none = calibration.reject is not None or len(examples.relations) in self.held_out.classes

    def predict(
        self, instances: Sequence[Instance], top: int, allow_none: bool, nearest: bool, threshold: float | None
    ) -> list[Prediction]:
        _warn_of_unknown_words(self.featurizer, instances, "sentences")
        queries = self.embedder.encode(self.featurizer.sentences(Corpus.of(instances)))
        cues = self.cues.of(queries)
        logits = cues @ self.relation_weights
        probabilities = with_none(logits, cues @ self.reject_weights) if allow_none else logits.softmax(dim=1)
        if threshold is not None:
            probabilities = with_none(logits, cues @ self.reject_weights)
            probabilities[:, -1] = (probabilities[:, :-1].amax(dim=1) < threshold).double()
        scores, classes = (ranked[:, :top] for ranked in probabilities.sort(dim=1, descending=True, stable=True))
        similar = self._nearest(queries, classes[:, 0]) if nearest else [None] * len(instances)
        predictions = []
        for row, values, example in zip(
            classes.tolist(), scores.round(decimals=_DECIMALS).tolist(), similar, strict=True
        ):
            ranking = tuple(zip(map(self.answers.__getitem__, row), values, strict=True))
            predictions.append(Prediction(*ranking[0], ranking, example))
        return predictions

    @property
    def size(self) -> int:
        """About how many bytes it holds, besides the model."""
        tensors = [self.held_out.terms, *self.support.sentences.arrays.values()]
        tokens = sum(len(example.pair.tokens) for example in self.examples.items)
        return sum(tensor.nbytes for tensor in tensors) + _TOKEN_BYTES * tokens

    def report(self) -> Report:
        items, held_out = self.examples.items, self.held_out
        logits, reject_logits = held_out.logits()
        none, open_set = len(self.examples.relations), with_none(logits, reject_logits)
        probabilities = logits.softmax(dim=1) if self.examples.none_label is None else open_set
        scores, classes = probabilities.max(dim=1)
        own = probabilities.gather(1, held_out.classes[:, None]).flatten()
        rows = zip(*(column.tolist() for column in (held_out.rows, classes, scores, own)), strict=True)
        verdicts = [HeldOutAnswer(items[row], str(self.answers[best]), score, own) for row, best, score, own in rows]
        if held_out.only_negatives:
            verdicts = []
        tested = {answer.example.relation for answer in verdicts}
        untested = [relation for relation in self.examples.counts if relation not in tested]
        rejected = int(((open_set.argmax(dim=1) == none) & (held_out.classes != none)).sum())
        likeliest = zip(held_out.rows.tolist(), *(c.tolist() for c in open_set[:, :-1].max(dim=1)), strict=True)
        pairs = [
            ScoredPair(
                items[row].pair.tokens, frozenset({items[row].relation} - {self.answers[-1]}), self.answers[best], score
            )
            for row, score, best in likeliest
        ]
        tested_with_none = RelationScores(pairs, 0.3) if verdicts and self.examples.none_label else None
        return Report(verdicts, untested, rejected if self.knows_none else None, tested_with_none)

    def _nearest(self, queries: Features, answers: Tensor) -> list[str]:
        found = [""] * len(answers)
        for answer in answers.unique().tolist():
            asked, own = (answers == answer).nonzero().flatten(), (self.support.classes == answer).nonzero().flatten()
            if not len(own):
                continue
            label = self.support.labels.take(torch.tensor(answer % len(self.support.labels)))
            likeness = self.embedder.likeness(queries.take(asked), self.support.sentences.take(own), label)
            for query, row in zip(asked.tolist(), own[likeness.argmax(dim=1)].tolist(), strict=True):
                found[query] = self._texts[row]
        return found

    @cached_property
    def _texts(self) -> list[str]:
        return [example.text for example in self.examples.items]
