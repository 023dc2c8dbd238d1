"""What a version's model card and review page are made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from platform.reports.marking import Marked
from platform.runs.records import SearchRecord
from platform.runs.registry import Contest
from platform.runs.regression import Comparison
from trainables.data.corpus import Corpus
from trainables.evaluation.f1 import F1, RelationScores
from trainables.evaluation.metrics import Accuracy


@dataclass(frozen=True, eq=False)
class Predictions:
    """A relation and a confidence from 0 to 1 for each row of `sentences`, which hold the true relations.

    Leave out sentences that were not scored. A predicted relation need not be among the true ones.
    """

    sentences: Corpus
    predicted: Sequence[str]
    confidence: Sequence[float]
    measured_on: str  # such as "30-way, 10-fold cross-validation on the 600 taught examples"
    champion: Sequence[str] | None = None  # what the champion of the day predicted for the same rows
    sources: Sequence[str] | None = None  # where the user will find each row, such as "examples.csv, row 7"

    def __post_init__(self) -> None:
        columns = (self.predicted, self.confidence, self.champion, self.sources)
        if any(column is not None and len(column) != len(self.sentences) for column in columns):
            raise ValueError("Every sentence needs one prediction and one confidence.")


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

    @property
    def weakest(self) -> list[tuple[str, F1]]:
        """Each relation of `scores`, the lowest F1 first."""
        return sorted(self.scores.summaries.items(), key=lambda item: item[1].f1) if self.scores else []
