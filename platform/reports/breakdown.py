"""Counts over a review's predictions: by relation, by confused pair, and the worst mistakes."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from platform.reports.review import Accuracy, Predictions
from trainables.data.corpus import Instance

MATRIX_SIZE = 30  # relations; a larger matrix cannot be read
MISTAKES, MISTAKES_OF_A_PAIR = 15, 3
CONTEXT = 40  # tokens shown on either side of where an entity starts or ends


@dataclass(frozen=True)
class RelationRow:
    relation: str
    sentences: int
    accuracy: Accuracy
    champion: Accuracy | None


@dataclass(frozen=True)
class Mistake:
    true: str
    predicted: str
    confidence: float
    pieces: list[tuple[str, str]]  # (role, text); the role is "head", "tail", "head tail" or ""


@dataclass(frozen=True, eq=False)
class Breakdown:
    predictions: Predictions

    @cached_property
    def true(self) -> list[str]:
        return self.predictions.sentences.table["relation"].to_pylist()

    @cached_property
    def asked(self) -> Counter[str]:
        return Counter(self.true)

    @cached_property
    def pairs(self) -> Counter[tuple[str, str]]:
        """Sentences of each (true, predicted) pair."""
        return Counter(zip(self.true, self.predictions.predicted, strict=True))

    @property
    def overall(self) -> Accuracy | None:
        right = sum(self.pairs[relation, relation] for relation in self.asked)
        return Accuracy.counted(right, len(self.true), self.predictions.measured_on) if self.true else None

    @cached_property
    def by_relation(self) -> list[RelationRow]:
        """The least accurate first."""
        theirs = self.predictions.champion
        champion = None if theirs is None else Counter(zip(self.true, theirs, strict=True))
        rows = [
            RelationRow(
                relation,
                count,
                Accuracy.counted(self.pairs[relation, relation], count),
                None if champion is None else Accuracy.counted(champion[relation, relation], count),
            )
            for relation, count in self.asked.items()
        ]
        return sorted(rows, key=lambda row: (row.accuracy.accuracy, row.relation))

    @cached_property
    def confused(self) -> list[tuple[str, str, int]]:
        """(true, predicted, sentences), the commonest first."""
        wrong = [(true, predicted, count) for (true, predicted), count in self.pairs.items() if true != predicted]
        return sorted(wrong, key=lambda pair: (-pair[2], pair))

    @cached_property
    def matrix_relations(self) -> list[str]:
        """The relations of the commonest mistakes, as many as fit, in the order of `by_relation`."""
        order = dict.fromkeys([*(row.relation for row in self.by_relation), *sorted(set(self.predictions.predicted))])
        wanted = dict.fromkeys([*(relation for pair in self.confused for relation in pair[:2]), *order])
        shown = set(list(wanted)[:MATRIX_SIZE])
        return [relation for relation in order if relation in shown]

    def elsewhere(self, true: str) -> int:
        """Sentences of a relation that were given one outside the matrix."""
        return self.asked[true] - sum(self.pairs[true, predicted] for predicted in self.matrix_relations)

    @cached_property
    def mistakes(self) -> list[Mistake]:
        """The most confident first, and only a few of each pair, so that one confusion does not hide the others."""
        predicted, confidence = self.predictions.predicted, self.predictions.confidence
        wrong = [row for row, true in enumerate(self.true) if predicted[row] != true]
        chosen, seen = list[int](), Counter[tuple[str, str]]()
        for row in sorted(wrong, key=lambda row: -confidence[row]):
            seen[self.true[row], predicted[row]] += 1
            if seen[self.true[row], predicted[row]] <= MISTAKES_OF_A_PAIR and len(chosen) < MISTAKES:
                chosen.append(row)
        return [
            Mistake(self.true[row], predicted[row], float(confidence[row]), _pieces(instance))
            for row, instance in zip(chosen, self.predictions.sentences.take(chosen), strict=True)
        ]

    def name(self, relation: str) -> str:
        label = self.predictions.sentences.labels.get(relation)
        return label.name if label and label.name else relation


def _pieces(instance: Instance) -> list[tuple[str, str]]:
    spans = {"head": instance.head, "tail": instance.tail}

    def role(position: int) -> str | None:
        if min(abs(position - edge) for span in spans.values() for edge in span) > CONTEXT:
            return None
        return " ".join(name for name, (start, end) in spans.items() if start <= position < end)

    return [
        ("", "…") if name is None else (name, " ".join(instance.tokens[position] for position in positions))
        for name, positions in groupby(range(len(instance.tokens)), role)
    ]
