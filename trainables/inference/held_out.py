"""Turns a head's cross-validated probabilities into the report on a lesson."""

from collections.abc import Sequence

import torch
from torch import Tensor

from trainables.evaluation.f1 import RelationScores, ScoredPair
from trainables.inference.examples import Example, Place
from trainables.inference.predictor import DECIMALS, Predictor, choose
from trainables.inference.report import HeldOutAnswer, Report


def report_on(predictor: Predictor) -> Report:
    """With negative examples, the answers are those of `allow_none`. Relations with no examples take no part."""
    examples, head = predictor.examples, predictor.head
    if head is None:
        return Report([], examples.names, None, None)
    (rows, probabilities, forced), lesson = head.held_out, predictor.lesson
    classes, answers = lesson.classes[rows], [*lesson.relations, str(examples.none_label)]
    related, open_set = classes < lesson.way, choose(probabilities.double(), head.threshold)
    if not related.any():
        return Report([], examples.names, 0 if predictor.knows_none else None, None)
    chosen, chances = (open_set, probabilities) if examples.none_label else (forced.argmax(dim=1), forced)
    tested = [examples.items[row] for row in rows.tolist()]
    scores, own = (chances.gather(1, column[:, None]).flatten().tolist() for column in (chosen, classes))
    verdicts = list(map(HeldOutAnswer, tested, map(answers.__getitem__, chosen.tolist()), scores, own))
    relations = {example.relation for example in tested}
    return Report(
        verdicts,
        [name for name in examples.names if name not in relations],
        int((open_set[related] == lesson.way).sum()) if predictor.knows_none else None,
        None if head.threshold is None else _scores(tested, related, probabilities, answers, head.threshold),
        f"{head.folds}-fold cross-validation",
    )


def _scores(
    tested: Sequence[Example], related: Tensor, probabilities: Tensor, relations: Sequence[str], threshold: float
) -> RelationScores:
    """A pair that was taught with several relations counts once."""
    scores, likeliest = probabilities[:, :-1].double().max(dim=1)
    columns = related, likeliest, torch.round(scores, decimals=DECIMALS)
    pairs: dict[Place, ScoredPair] = {}
    for example, has_relation, relation, score in zip(tested, *(c.tolist() for c in columns), strict=True):
        new = ScoredPair(example.pair.tokens, frozenset(), relations[relation] if score else None, score)
        pair = pairs.setdefault(example.place, new)
        if has_relation:
            pairs[example.place] = pair._replace(true=pair.true | {example.relation})
    return RelationScores(list(pairs.values()), threshold)
