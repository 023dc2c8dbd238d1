"""How far an exported model agrees with the one that it was made from, and how much faster it is."""

import time
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple

from trainables.data.corpus import Instance
from trainables.data.documents import Document
from trainables.extraction.extractor import Extractor
from trainables.inference.answering import Answering


class Comparison(NamedTuple):
    """`agreement` is the percentage of the two models' answers that the other gives too."""

    agreement: float
    speedup: float
    rows: int


def compare(original: Any, exported: Any, rows: Sequence[Instance] | Sequence[Document]) -> Comparison:
    """Speed is in CPU time, so that it does not depend on the cores that each can use."""
    answers: Callable[[Any, Any], set[Hashable]] = _found if isinstance(original, Extractor) else _labels
    results = []
    for answer in (partial(answers, original), partial(answers, exported)):
        answer(rows[:2])  # readies the model
        started = time.process_time()
        results.append((answer(rows), time.process_time() - started))
    (ours, slow), (theirs, fast) = results
    return Comparison(
        200 * len(ours & theirs) / (len(ours) + len(theirs)) if ours or theirs else 0.0, slow / fast, len(rows)
    )


def _labels(model: Answering, pairs: Sequence[Instance]) -> set[Hashable]:
    answers = model.predict(pairs, allow_none=bool(model.examples.none_label))
    return {(number, answer.relation) for number, answer in enumerate(answers)}


def _found(model: Extractor, sentences: Sequence[Document]) -> set[Hashable]:
    """Entities and triples."""
    found = enumerate(model.annotate(sentences))
    return {(number, one) for number, own in found for one in (*own.mentions, *(triple[:3] for triple in own.triples))}
