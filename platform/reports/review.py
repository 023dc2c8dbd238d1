"""What a version's model card and review page are made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from platform.reports.breakdown import Breakdown, Predictions
from platform.reports.marking import Marked
from platform.runs.records import SearchRecord
from platform.runs.registry import Contest
from platform.runs.regression import Comparison
from trainables.evaluation.f1 import F1, RelationScores
from trainables.evaluation.metrics import Accuracy


@dataclass(frozen=True)
class TripleMistakes:
    """Some of an extractor's missed and false triples, and how many there are of each."""

    missed: Sequence[Marked]
    false: Sequence[Marked]
    totals: tuple[int, int]


@dataclass(frozen=True)
class Predecessor:
    """The champion that a version met with no test set to compete on."""

    version: int
    comparison: Comparison | None = None
    why_not: str = ""  # why there is no comparison


@dataclass(frozen=True, eq=False)
class Review:
    """Only `predictions` is needed. A section whose part is missing is left off the card and the page."""

    predictions: Predictions
    accuracies: Sequence[Accuracy] = ()  # the headline first; by default, the share of `predictions` that are right
    commands: Mapping[str, Sequence[str]] = field(default_factory=dict)  # what each does -> its unquoted arguments
    facts: Mapping[str, str] = field(default_factory=dict)  # more rows for the table about the model
    verdict: str = ""
    contest: Contest | None = None
    search: SearchRecord | None = None
    objective: str = ""  # what the search's accuracies were measured on
    importances: Mapping[str, float] | None = field(default_factory=dict)  # None if they could not be worked out
    f1_scores: Sequence[F1] = ()  # the headline first; the card and the page lead with these
    scores: RelationScores | None = None  # the answers behind the first of `f1_scores`
    champion_scores: RelationScores | None = None  # those of the champion of the day, about the same pairs
    triples: TripleMistakes | None = None  # of an extractor, which has no `predictions` to speak of
    suspects: Sequence[int] | None = None  # rows of `predictions` that may be mislabelled, the clearest first
    predecessor: Predecessor | None = None
    registered: str = ""  # when
    next_steps: Mapping[str, Sequence[str]] = field(default_factory=dict)  # commands that change the champion

    @cached_property
    def breakdown(self) -> Breakdown:
        return Breakdown(self.predictions)

    @property
    def weakest(self) -> list[tuple[str, F1]]:
        """Each relation of `scores`, the lowest F1 first."""
        return sorted(self.scores.summaries.items(), key=lambda item: item[1].f1) if self.scores else []
