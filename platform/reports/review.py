"""What a version's model card and review page are made from."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from platform.reports.breakdown import Breakdown
from platform.reports.comparison import Comparison
from platform.reports.pages import Marked
from platform.tracking.records import SearchRecord
from platform.tracking.tags import GateResult
from trainables.evaluation.changes import RelationChange, untested
from trainables.evaluation.f1 import F1, RelationScores
from trainables.evaluation.metrics import Accuracy
from trainables.evaluation.scores import Judged
from trainables.recipes.outcome import GateScores, Outcome, Predictions

MAX_TRIPLES, MAX_OF_A_SENTENCE = 15, 2  # missed triples that a review shows, and as many false ones


@dataclass(frozen=True)
class TripleMistakes:
    missed: Sequence[Marked]
    false: Sequence[Marked]
    totals: tuple[int, int]
    unit: str = "triples"  # or facts


@dataclass(frozen=True)
class Predecessor:
    """The champion that a version met with no test set to compete on."""

    version: int
    comparison: Comparison | None = None
    why_not: str = ""  # why there is no comparison


class Changes(NamedTuple):
    """How each relation fares against the champion that a version met, the greatest loss first."""

    metric: str
    measured_on: str
    relations: list[RelationChange]

    @property
    def losses(self) -> list[RelationChange]:
        return [change for change in self.relations if change.gain < 0]

    @property
    def gains(self) -> list[RelationChange]:
        return [change for change in self.relations if change.gain > 0]


@dataclass(frozen=True, eq=False)
class Review:
    """Only `predictions` is needed. A section whose part is missing is left off the card and the page."""

    predictions: Predictions
    accuracies: Sequence[Accuracy] = ()  # the headline first; by default, the share of `predictions` that are right
    commands: Mapping[str, Sequence[str]] = field(default_factory=dict)  # what each does -> its unquoted arguments
    facts: Mapping[str, str] = field(default_factory=dict)  # more rows for the table about the model
    verdict: str = ""
    gate: GateResult | None = None
    search: SearchRecord | None = None
    objective: str = ""  # what the search's accuracies were measured on
    importances: Mapping[str, float] | None = field(default_factory=dict)  # None if they could not be worked out
    f1_scores: Sequence[F1] = ()  # the headline first; the card and the page lead with these
    scores: RelationScores | None = None  # the answers behind the first of `f1_scores`
    champion_scores: RelationScores | None = None  # those of the champion of the day, about the same pairs
    changes: Sequence[RelationChange] = ()  # against that champion
    triples: TripleMistakes | None = None  # of an extractor, which has no `predictions` to speak of
    suspects: Sequence[int] | None = None  # rows of `predictions` that may be mislabelled, the clearest first
    predecessor: Predecessor | None = None
    registered: str = ""  # when
    next_steps: Mapping[str, Sequence[str]] = field(default_factory=dict)  # commands that change the champion

    @cached_property
    def breakdown(self) -> Breakdown:
        return Breakdown(self.predictions)

    @property
    def against_champion(self) -> Changes | None:
        """It is None unless both answered the same questions."""
        compared = self.predecessor and self.predecessor.comparison
        ordered = sorted(compared.relations if compared else self.changes, key=lambda one: (one.gain, one.relation))
        terms = compared or self.gate
        return Changes(terms.metric, terms.measured_on, ordered) if ordered and terms else None

    @property
    def weakest(self) -> list[tuple[str, F1]]:
        """Each relation that is true of a pair in `scores`, the lowest F1 first."""
        if not (scores := self.scores):
            return []
        tested = [(name, f1) for name, f1 in scores.summaries.items() if scores.by_relation[name].true]
        return sorted(tested, key=lambda item: item[1].f1)

    @property
    def measured_on(self) -> str:
        return self.f1_scores[0].measured_on if self.scores else self.predictions.measured_on

    def untested(self, relations: Iterable[str]) -> dict[str, int]:
        """Return those of a model's relations that nothing scored is an example of, and how often each was answered."""
        if not (scores := self.scores):
            confusion = self.breakdown.confusion
            return {name: confusion.answered[name] for name in sorted(relations) if name not in confusion.asked}
        answered = Counter(scores.answers)
        return {name: answered[name] for name in untested(relations, scores)}


def review_of(outcome: Outcome, champion: GateScores | None = None) -> Review:
    """Gather what was measured of any model. Its details are those of the test set, if there is one."""
    suspects = triples = None
    if report := outcome.report:
        rows = {answer.key: row for row, answer in enumerate(report.verdicts)}
        suspects = [rows[answer.key] for answer in report.suspects]
    if outcome.triple_scores:
        mistakes = sorted(outcome.triple_scores.mistakes, key=lambda one: -one.triple.score)
        missed, false = ([one for one in mistakes if one.true == true] for true in (True, False))
        unit = "facts" if outcome.triple_scores.triples else "triples"
        triples = TripleMistakes(_first_few(reversed(missed)), _first_few(false), (len(missed), len(false)), unit)
    return Review(
        outcome.predictions(),
        outcome.accuracies,
        facts=outcome.facts(),
        f1_scores=outcome.f1_scores,
        scores=outcome.test.scores if outcome.test else outcome.held_out[0],
        champion_scores=champion.answers if champion else None,
        changes=outcome.gate_scores.changes_from(champion) if champion and outcome.gate_scores else (),
        triples=triples,
        suspects=suspects,
    )


def _first_few(mistakes: Iterable[Judged]) -> list[Marked]:
    """Only a few come from each sentence, so that one wrong entity does not fill the list."""
    chosen, seen = list[Marked](), Counter[object]()
    for one in mistakes:
        seen[one.document.text, one.sentence] += 1
        if seen[one.document.text, one.sentence] <= MAX_OF_A_SENTENCE and len(chosen) < MAX_TRIPLES:
            chosen.append(Marked.of(one))
    return chosen
