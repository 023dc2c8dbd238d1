"""What an extractor's review page and model card are made from."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from platform.reports.breakdown import Predictions
from platform.reports.marking import Marked
from platform.reports.review import Review, TripleMistakes
from platform.runs.own_data import OwnOutcome
from trainables.data.corpus import Corpus
from trainables.evaluation.triple_scores import Judged, TripleScores

SHOWN, OF_A_SENTENCE = 15, 2  # missed triples, and as many false ones


def extractor_review(outcome: OwnOutcome) -> Review:
    """Its details are those of the test set, if there is one, and else of the held-out texts."""
    shown, validated = outcome.test or outcome.val, replace(outcome.val.summary, measured_on=outcome.measured_on)
    assert isinstance(shown, TripleScores)
    mistakes = sorted(shown.mistakes, key=lambda one: -one.triple.score)
    missed, false = ([one for one in mistakes if one.true == true] for true in (True, False))
    return Review(
        Predictions(Corpus.of(()), (), (), ""),
        f1_scores=[outcome.test.summary, validated] if outcome.test else [validated],
        scores=shown.scores,
        triples=TripleMistakes(_some(reversed(missed)), _some(false), (len(missed), len(false))),
        facts={"F1 of entities": f"{shown.entities.f1:.1f}"},
    )


def _some(mistakes: Iterable[Judged]) -> list[Marked]:
    """The first, with only a few of each sentence, so that one wrong entity does not fill the list."""
    chosen, seen = list[Marked](), Counter[object]()
    for document, sentence, triple, _ in mistakes:
        seen[document.text, sentence] += 1
        if seen[document.text, sentence] <= OF_A_SENTENCE and len(chosen) < SHOWN:
            chosen.append(Marked.of(document, sentence, triple))
    return chosen
