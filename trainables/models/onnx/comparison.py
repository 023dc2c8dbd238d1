"""How far an exported model agrees with the one that it was made from, and how much faster it is.

They are compared on text that the model has not seen, since it is surer of its own examples.
"""

import logging
import random
import re
import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import partial
from importlib.resources import files
from itertools import accumulate, compress, islice, permutations
from pathlib import Path
from typing import Any, NamedTuple

from trainables.data.corpus import Instance
from trainables.data.documents import Document
from trainables.data.sentences import sentence_spans
from trainables.evaluation.metrics import Accuracy
from trainables.formats.documents.inputs import Inputs, list_files
from trainables.formats.readers import read_records
from trainables.formats.readers.columns import USUAL_COLUMNS
from trainables.models.base import Model
from trainables.models.classifier.classifier import Classifier
from trainables.models.classifier.on_torch import TorchClassifier
from trainables.models.classifier.type_filter import types_of
from trainables.models.extractor.extractor import Extractor
from trainables.support.errors import InputError, count

log = logging.getLogger(__name__)

MAX_PAIRS, MAX_SENTENCES = 512, 256
_MAX_READ = 20_000  # the rows to compare on are drawn from this many of a file's first pairs or texts
_TOKEN = re.compile(r"\w+|[^\w\s]")
_BRACKET = re.compile(r"[][]")


class Comparison(NamedTuple):
    """`agreement` is the percentage of the two models' answers that the other gives too, with a 95% interval."""

    agreement: float
    low: float
    high: float
    speedup: float
    rows: int
    measured_on: str

    def __str__(self) -> str:
        is_built_in = re.fullmatch(r"\S+ built-in \w+", self.measured_on)
        caveat = " Real text often agrees a few points less. Measure yours with --data." if is_built_in else ""
        interval = f"95% interval {self.low:.1f} to {self.high:.1f}"
        return f"Agreement: {self.agreement:.1f}% ({interval}), on {self.measured_on}.{caveat}"


def rows_to_compare(model: Model, data: Path | None) -> tuple[Sequence[Any], str]:
    """Give pairs or sentences that the model has not seen, and the words that tell the user which they are."""
    unit, unseen, _ = _CHECKS[model.kind]
    if data:
        if rows := unseen(model, data):
            return rows, f"{count(len(rows), f'new {unit}')} of {data.name}"
        log.warning("%s has no %s that is new to the model, so the check uses built-in ones.", data, unit)
    if not (rows := unseen(model, None)):
        raise InputError("None of the built-in sentences suits this model. Name new text of your own with --data.")
    return rows, count(len(rows), f"built-in {unit}")


def compare(original: Model, exported: Model, rows: Sequence[Any], measured_on: str) -> Comparison:
    """Speed is in CPU time, so that it does not depend on the cores that each can use."""
    answers = _CHECKS[original.kind].answers
    results = []
    for answer in (partial(answers, original), partial(answers, exported)):
        answer(rows[:2])  # readies the model
        started = time.process_time()
        results.append((answer(rows), time.process_time() - started))
    (ours, slow), (theirs, fast) = results
    if not (ours or theirs):
        raise InputError(
            f"The model finds nothing in the {measured_on}, so its export cannot be checked. "
            "Name new documents in which it finds something with --data."
        )
    same = Accuracy.counted(2 * len(ours & theirs), len(ours) + len(theirs))
    interval = Accuracy.counted(len(ours & theirs), (len(ours) + len(theirs) + 1) // 2)  # each shared answer is one
    return Comparison(same.accuracy, interval.low, interval.high, slow / fast, len(rows), measured_on)


def _labels(model: Classifier, pairs: Sequence[Instance]) -> set[Hashable]:
    return {(number, answer.relation) for number, answer in enumerate(model.predict(pairs))}


def _found(model: Extractor, sentences: Sequence[Document]) -> set[Hashable]:
    found = enumerate(model.annotate(sentences))
    return {
        (number, one)
        for number, document in found
        for one in (*document.mentions, *(triple[:3] for triple in document.triples))
    }


def _pairs_of(model: TorchClassifier, data: Path | None) -> list[Instance]:
    records = read_records(data, USUAL_COLUMNS.unlabelled(), all_pairs=True) if data else ()
    return unseen_pairs(model, (one.instance for one in islice(records, _MAX_READ)) if data else built_in_pairs(model))


def unseen_pairs(model: TorchClassifier, pairs: Iterable[Instance]) -> list[Instance]:
    """Sample the pairs, less those of the model's own sentences, and those that are none by their types alone."""
    seen = {_letters(example.pair.tokens) for example in model.examples.items}
    new = [pair for pair in pairs if _letters(pair.tokens) not in seen]
    if new and model.tuning:  # it also remembers the sentences of relations that were removed since
        new = list(compress(new, model.tuning.unseen(new).tolist()))
    new = list(compress(new, map(any, model.predictor.type_filter.possible(new))))
    return random.Random(0).sample(new, min(MAX_PAIRS, len(new)))


def _unseen_sentences(model: Extractor, data: Path | None) -> list[Document]:
    documents: Iterable[Document] = map(Document, built_in_sentences())
    if data:
        inputs = Inputs(list_files([data], [], False), USUAL_COLUMNS, False, False)
        documents = (text.document for text in islice(inputs, _MAX_READ))
    seen = set(map(_letters, model.texts.sentences))
    sentences = dict.fromkeys(one.text[start:end] for one in documents for start, end in sentence_spans(one))
    new = [Document(text) for text in sentences if _letters(text) not in seen]
    return random.Random(0).sample(new, min(MAX_SENTENCES, len(new)))


def built_in_pairs(model: Classifier) -> list[Instance]:
    """Give all ordered pairs of those sentences. If the model has learnt from types, each gets those of an example."""
    pairs = []
    for line in _lines():
        parts = [_TOKEN.findall(part) for part in _BRACKET.split(line)]  # every second part is an entity
        tokens, ends = tuple(token for part in parts for token in part), list(accumulate(map(len, parts)))
        pairs += [Instance(None, tokens, *spans) for spans in permutations(zip(ends[::2], ends[1::2], strict=False), 2)]
    related = (example.pair for example in model.examples.items if example.relation != model.examples.none_label)
    if not model.predictor.typed or not (kinds := [*filter(None, map(types_of, related))]):
        return pairs
    drawn = random.Random(0).choices(kinds, k=len(pairs))
    return [pair._replace(head_type=head, tail_type=tail) for pair, (head, tail) in zip(pairs, drawn, strict=True)]


def built_in_sentences() -> list[str]:
    return [_BRACKET.sub("", line) for line in _lines()]


def _lines() -> list[str]:
    return files("trainables.models.onnx").joinpath("sentences.txt").read_text(encoding="utf-8").splitlines()[1:]


def _letters(text: Sequence[str]) -> str:
    """Reduce a sentence or its tokens to letters, which are the same however it was tokenised."""
    return "".join(filter(str.isalnum, "".join(text))).casefold()


class _Check(NamedTuple):
    unit: str
    unseen: Callable[[Any, Path | None], Sequence[Any]]
    answers: Callable[[Any, Any], set[Hashable]]


_CHECKS = {"classifier": _Check("pair", _pairs_of, _labels), "extractor": _Check("sentence", _unseen_sentences, _found)}
