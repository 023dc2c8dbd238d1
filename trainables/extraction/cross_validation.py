"""Trains an extractor once for each fold of a user's texts, and scores the held-out texts of all folds together."""

import json
import random
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import torch

from trainables.config import Config
from trainables.data.documents import Document
from trainables.data.sentences import each_sentence, sentence_spans
from trainables.distributed import SINGLE_PROCESS, ProcessGroup
from trainables.embedder import CPU
from trainables.encoders.precision import in_bulk
from trainables.errors import InputError
from trainables.evaluation.labelled_texts import LabelledTexts, document_from_json, document_to_json
from trainables.evaluation.triple_scores import TripleScores
from trainables.extraction.decoding import FLOOR
from trainables.extraction.extractor import Extractor
from trainables.extraction.passages import reader_for
from trainables.extraction.schema import Schema
from trainables.extraction.task import ExtractionTask, Start, loop_config, training_order
from trainables.methods.base import Weights
from trainables.training.checkpoints import Checkpoint, Checkpoints
from trainables.training.folds import Fold, run_folds
from trainables.training.loop import OnValidation, train

FOLDS = 3
MANY, HELD_OUT_OF_MANY = 400, 8  # from this many sentences on, one in so many is held out, once
FEWEST = 10  # triples that can be held out
_THRESHOLDS = np.linspace(0.05, 0.9, 18).round(2)
_DEFAULT_THRESHOLD, _PENALTY = 0.2, 600.0  # see `fitted`


@dataclass(frozen=True, eq=False)
class ExtractorData:
    """A user's texts, and the models that a run may start from."""

    given: LabelledTexts
    texts: LabelledTexts  # the same, split into sentences if there are too few documents for the folds
    starts: Mapping[str, Start]
    folds: Sequence[Sequence[int]]  # the numbers of the documents that each holds out

    @classmethod
    def of(
        cls, texts: LabelledTexts, starts: Mapping[str, Start], seen: Collection[str], validation: Collection[str] = ()
    ) -> "ExtractorData":
        """No text that a start has `seen` is held out. With no texts for `validation`, the others take turns."""
        given, fresh = texts, [document for document in texts.documents if document.text not in seen]
        if not validation and len(fresh) < 2 * FOLDS:
            known = [document for document in texts.documents if document.text in seen]
            texts = LabelledTexts.of(texts.name, [*known, *chain.from_iterable(map(_sentences, fresh))], texts.labels)
        sizes = {n: len(sentence_spans(d)) for n, d in enumerate(texts.documents) if d.text not in seen}
        if validation:
            folds = [[number for number in sizes if texts.documents[number].text in validation]]
        elif sum(sizes.values()) >= MANY:
            folds = _balanced_folds(sizes, HELD_OUT_OF_MANY)[:1]
        else:
            folds = _balanced_folds(sizes, FOLDS)
        folds = [fold for fold in folds if fold]
        if (triples := sum(len(texts.documents[number].triples) for fold in folds for number in fold)) < FEWEST:
            raise InputError(
                f"There is too little data to validate an extractor: {triples} triples can be held out, and it takes "
                f"{FEWEST}. A text that the starting model was trained on cannot be. Annotate more sentences, or use "
                "`relatune extract --relations FILE`, which needs none."
            )
        data = cls(given, texts, starts, folds)
        if not all(any(document.triples for document in data.rest(fold)) for fold in folds):
            raise InputError("Every relation is in the texts that are held out, which leaves none to train on.")
        return data

    def rest(self, held_out: Collection[int]) -> list[Document]:
        held_out = set(held_out)
        return [document for number, document in enumerate(self.texts.documents) if number not in held_out]

    def held_out(self, folds: int | None = None) -> LabelledTexts:
        """The held-out texts of the first `folds` folds, in their order. By default, of all."""
        documents = [self.texts.documents[number] for fold in self.folds[:folds] for number in fold]
        return replace(self.texts, documents=documents, across_sentences=0)

    def run(self, config: Config, held_out: Collection[int] = ()) -> tuple[Config, ExtractionTask]:
        """The loop's config and task for one run."""
        settings, documents = config.extractor, self.rest(held_out)
        assert settings
        reader = reader_for((start := self.starts[settings.start]).backbone)
        passages = [window.passage for document in documents for window in reader.windows(document)]
        sizes = [reader.size(passage.words) for passage in passages]
        order = training_order(sizes, settings.passes, settings.batch, config.training.seed)
        schema = Schema.of(documents, {**start.schema.types, **start.schema.relations, **self.texts.labels})
        return loop_config(config, len(order)), ExtractionTask(start, schema, passages, order)


def cross_validate(
    config: Config,
    data: ExtractorData,
    report: OnValidation,
    checkpoints: Checkpoints | None = None,
    group: ProcessGroup = SINGLE_PROCESS,
    device: torch.device = CPU,
) -> Checkpoint:
    """A checkpoint holds what was found so far in place of weights."""

    def run_fold(number: int, earlier: Checkpoint | None) -> Fold:
        (run, task), learned, metrics = data.run(config, data.folds[number]), None, {}
        if task.order:
            trained = train(run, task, lambda history: None, None, group, device)
            learned, metrics = trained.latest, trained.history[-1].metrics
        model = Extractor(task.trained(run, learned).to(device), task.start.backbone, FLOOR)
        with in_bulk():
            found = model.candidates([data.texts.documents[own] for own in data.folds[number]], FLOOR, False)
        found = [*(found_in(earlier) if earlier else ()), *found]
        return Fold(_as_tensors(found), fitted(data.held_out(number + 1), found).summary, len(task.order), metrics)

    return run_folds(len(data.folds), run_fold, report, checkpoints, group)


def fitted(test: LabelledTexts, found: Sequence[Document]) -> TripleScores:
    """At the threshold with the best F1. A penalty, which falls as the triples grow, pulls it to the default."""
    counts = TripleScores(test, found, 0.0).scores.at(_THRESHOLDS.tolist())
    f1 = np.convolve(np.pad([own.f1 for own in counts], 1, "edge"), np.ones(3) / 3, "valid")
    penalty = _PENALTY * (_THRESHOLDS - _DEFAULT_THRESHOLD) ** 2 / max(1, counts[0].true) ** 0.5
    return TripleScores(test, found, float(_THRESHOLDS[(f1 - penalty).argmax()]))


def found_in(checkpoint: Checkpoint) -> list[Document]:
    """The held-out documents so far, with the triples that `cross_validate` found in them."""
    return [document_from_json(saved) for saved in json.loads(checkpoint.latest["found"].numpy().tobytes())]


def _as_tensors(found: Sequence[Document]) -> Weights:
    saved = json.dumps([document_to_json(document._replace(text="")) for document in found])
    return {"found": torch.frombuffer(bytearray(saved.encode()), dtype=torch.uint8)}


def _balanced_folds(sizes: Mapping[int, int], folds: int) -> list[list[int]]:
    """Each document, the longest first, goes to the fold that has the fewest sentences."""
    assigned, totals = [list[int]() for _ in range(folds)], [0] * folds
    for number in sorted(random.Random(0).sample(list(sizes), len(sizes)), key=lambda number: -sizes[number]):
        assigned[smallest := totals.index(min(totals))].append(number)
        totals[smallest] += sizes[number]
    return sorted(assigned, key=len, reverse=True)


def _sentences(document: Document) -> list[Document]:
    return [document.part(*sentence) for sentence in each_sentence(document)]
