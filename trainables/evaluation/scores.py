"""The one scorer of what a model found against what is true."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any, Self

from trainables.data.documents import Document
from trainables.data.sentences import each_sentence, sentence_spans
from trainables.evaluation.f1 import F1, Counts, RelationScores, ScoredPair
from trainables.evaluation.judging import KINDS, Judged, judge_facts, judge_triples, judgeable
from trainables.evaluation.labelled import LabelledPairs, LabelledTexts, TestSet

THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


@dataclass(frozen=True, eq=False)
class Scores:
    test: TestSet
    scores: RelationScores  # of facts if the test set has them, and otherwise of triples
    threshold: float | None  # the lowest score that was answered; None if the likeliest answer won
    accuracy: float  # the share of the ordered pairs of entities that were given exactly their relations
    details: dict[str, Any]  # more keys for `as_json`, which depend on the kind of test set
    mistakes: Sequence[Judged] = ()  # in documents, what was missed and what is false
    triples: "Scores | None" = None  # those of the triples, if these are of facts

    @classmethod
    def of_pairs(
        cls,
        test: LabelledPairs,
        likeliest: Iterable[tuple[str | None, float]],
        threshold: float | None,
        forced: bool = False,
    ) -> Self:
        """Score each pair's likeliest relation. `forced` says that the model was not allowed to answer none."""
        pairs = [
            ScoredPair(pair.tokens, true, None if relation in test.none_labels else relation, score)
            for pair, true, (relation, score) in zip(test.pairs, test.true, likeliest, strict=True)
        ]
        scores = RelationScores(pairs, threshold or 0.0)
        details = {"forced": forced, "pairs": len(test.pairs), "unrelated": test.unrelated}
        return cls(test, scores, threshold, scores.accuracy, details)

    @classmethod
    def of_documents(
        cls,
        test: LabelledTexts,
        found: Sequence[Document],
        threshold: float,
        given_entities: bool = False,
        thresholds: Sequence[float] = (),
    ) -> Self:
        """Score what was `found` in each document, which includes triples under the threshold.

        `thresholds` has one for each document, in place of a `threshold` that was tuned on them all.
        """
        lowest = list(thresholds or [threshold] * len(found))
        answers = [answer._replace(text=true.text) for true, answer in zip(test.documents, found, strict=True)]
        judged = [list(judge_triples(*pair)) for pair in zip(test.documents, answers, strict=True)]
        accurate, entities = list[bool](), list[bool]()
        for true, answer, verdicts, least in zip(test.documents, answers, judged, lowest, strict=True):
            wrong = {(one.triple.head[:2], one.triple.tail[:2]) for one in verdicts if one.is_mistake(least)}
            pairs = (pair for _, mentions, _ in each_sentence(true) for pair in permutations(mentions, 2))
            accurate += [(head[:2], tail[:2]) not in wrong for head, tail in pairs]
            marked = set(true.mentions)  # a mention's type must be right too, if it was annotated with one
            mentions = filter(judgeable(true), answer.at(least).mentions)
            entities += [one in marked or one._replace(type=None) in marked for one in mentions]
        counts = Counts(sum(entities), len(entities), sum(len(document.mentions) for document in test.documents))
        scores = _relation_scores(test, judged, threshold, lowest)
        details = {"entities": _rates(counts), "given_entities": given_entities, "triples": scores.micro.true}
        accuracy = 100 * sum(accurate) / max(1, len(accurate))
        triples = cls(test, scores, threshold, accuracy, details, _mistakes(judged, lowest))
        if not test.has_facts:
            return triples
        judged = judge_facts(test, answers)
        scores, details = _relation_scores(test, judged, threshold, lowest), details | _recalls(judged, lowest)
        return cls(test, scores, threshold, accuracy, details, _mistakes(judged, lowest), triples)

    @property
    def summary(self) -> F1:
        return self.scores.summary(self.test.description)

    @property
    def by_threshold(self) -> dict[float, Counts]:
        thresholds = sorted({*THRESHOLDS, self.scores.threshold})
        return dict(zip(thresholds, self.scores.at(thresholds), strict=True))

    def as_json(self) -> dict[str, Any]:
        """Give the result of `score --json`. Its first figures are always those of triples."""
        if self.triples:
            facts = {"count": self.scores.micro.true, "recall_by_kind": self.details["recall_by_kind"]}
            table = {"table": self.test.table} if isinstance(self.test, LabelledTexts) and self.test.table else {}
            return self.triples.as_json() | {"facts": self._figures() | facts} | table
        about = {"accuracy": self.accuracy, "threshold": self.threshold, "sentences": len(self.test.sentences)}
        return self._figures() | about | {"across_sentences": self.test.across_sentences, **self.details}

    def _figures(self) -> dict[str, Any]:
        scores = self.scores
        return {
            **figures(self.summary),
            "macro_f1": scores.macro_f1,
            "by_relation": {
                name: figures(f1) | scores.by_relation[name]._asdict() for name, f1 in scores.summaries.items()
            },
            "by_threshold": [{"threshold": lowest, **_rates(counts)} for lowest, counts in self.by_threshold.items()],
        }


def relation_scores(test: LabelledTexts, found: Sequence[Document]) -> RelationScores:
    """Give only the `scores` of `Scores.of_documents`, at no threshold."""
    answers = [answer._replace(text=true.text) for true, answer in zip(test.documents, found, strict=True)]
    judged = judge_facts(test, answers) if test.has_facts else map(judge_triples, test.documents, answers)
    return _relation_scores(test, judged, 0.0, [0.0] * len(found))


def _relation_scores(
    test: LabelledTexts, judged: Iterable[Iterable[Judged]], threshold: float, lowest: Sequence[float]
) -> RelationScores:
    """Each verdict counts as a pair. Every sentence has an empty one too, so that two models' bootstraps agree."""
    pairs = list[ScoredPair]()
    for true, verdicts, least in zip(test.documents, judged, lowest, strict=True):
        pairs += [ScoredPair((true.text, span), frozenset(), None, 0.0, true.text) for span in sentence_spans(true)]
        for one in verdicts:
            _, relation, _, score = one.triple
            truth, answer = frozenset([relation] * one.true), relation if score else None
            pairs.append(ScoredPair((true.text, one.sentence), truth, answer, score, true.text, least))
    return RelationScores(pairs, threshold)


def _mistakes(judged: Sequence[Sequence[Judged]], lowest: Sequence[float]) -> list[Judged]:
    return [one for verdicts, least in zip(judged, lowest, strict=True) for one in verdicts if one.is_mistake(least)]


def _recalls(judged: Sequence[Sequence[Judged]], lowest: Sequence[float]) -> dict[str, Any]:
    found = {kind: list[bool]() for kind in KINDS}
    for verdicts, least in zip(judged, lowest, strict=True):
        for one in (one for one in verdicts if one.true):
            found[one.kind].append(not one.is_mistake(least))
    rows = {kind: {"recall": 100 * sum(hits) / max(1, len(hits)), "true": len(hits)} for kind, hits in found.items()}
    return {"recall_by_kind": rows}


def _rates(counts: Counts | F1) -> dict[str, Any]:
    return {"precision": counts.precision, "recall": counts.recall, "f1": counts.f1}


def figures(summary: F1) -> dict[str, Any]:
    """Give the figures under the keys that every command's JSON uses."""
    return _rates(summary) | {"f1_interval": [summary.low, summary.high]}
