"""A user's annotated texts in folds, and the extractors that a run may start from."""

import random
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import torch

from trainables.data.batches import filled
from trainables.data.documents import Document
from trainables.data.sections import SECTION, sections
from trainables.data.sentences import each_sentence, sentence_spans
from trainables.encoders.precision import in_bulk
from trainables.evaluation.labelled import LabelledTexts
from trainables.evaluation.scores import Scores
from trainables.methods.base import Weights
from trainables.models.extractor.decoding import FLOOR
from trainables.models.extractor.extractor import Extractor
from trainables.models.extractor.passages import Reader
from trainables.models.extractor.schema import Schema
from trainables.recipes.cross_validation import CrossValidation, loop_config
from trainables.recipes.extractor.examples import Coverage, examples_of
from trainables.recipes.extractor.likeness import Likeness, Overlaps, found_by, overlaps
from trainables.recipes.extractor.selection import select
from trainables.recipes.extractor.task import ExtractionTask, Start, size_of, training_order
from trainables.support.errors import InputError, count
from trainables.training.checkpoints import Checkpoint
from trainables.training.config import Config

FOLDS = 3
MANY, HELD_OUT_OF_MANY = 400, 8  # from this many sentences on, one in so many is held out, once
MIN_HELD_OUT = 10  # triples that can be held out
_COMPARED = 150_000  # characters that a starting model annotates, to be compared with the marks
_LOPSIDED = 0.8  # a fold with this share of a relation's triples leaves too few to learn it from
MIN_DOCUMENTS = 3  # in a part that is held out once, since an interval needs the spread between them


@dataclass(frozen=True, eq=False)
class ExtractorFolds(CrossValidation):
    given: LabelledTexts
    texts: LabelledTexts  # the same, split into parts if only one new document has relations
    starts: Mapping[str, Start]
    folds: Sequence[Sequence[int]]  # the numbers of the documents that each holds out
    overlaps: Mapping[str, Mapping[str, Overlaps]] = field(default_factory=dict)  # by start, and then by text

    @classmethod
    def of(
        cls, texts: LabelledTexts, starts: Mapping[str, Start], seen: Collection[str], validation: Collection[str] = ()
    ) -> "ExtractorFolds":
        """No text that a start has `seen` is held out. With no texts for `validation`, the others take turns."""
        given, fresh = texts, [document for document in texts.documents if document.text not in seen]
        if not validation and sum(bool(document.triples) for document in fresh) < 2:
            known = [document for document in texts.documents if document.text in seen]
            pieces = {part.text: part for document in fresh for part in _parts(document)}
            texts = replace(texts, documents=[*known, *pieces.values()])
        sizes = {n: len(sentence_spans(d)) for n, d in enumerate(texts.documents) if d.text not in seen}
        if validation:
            folds = [[number for number in sizes if texts.documents[number].text in validation]]
        elif sum(sizes.values()) >= MANY and (parts := len(sizes) // MIN_DOCUMENTS) >= FOLDS:
            folds = _balanced_folds(sizes, min(parts, HELD_OUT_OF_MANY))[:1]
        else:
            folds = _balanced_folds(sizes, FOLDS)
            related = {number for number in sizes if texts.documents[number].triples}
            if any(related <= set(fold) for fold in folds):  # that fold's run would have no relation to learn
                folds = _balanced_folds({number: size * (number in related) for number, size in sizes.items()}, FOLDS)
        folds = [fold for fold in folds if fold]
        held_out = [texts.documents[number] for fold in folds for number in fold]
        if (triples := sum(len(document.triples) for document in held_out)) < MIN_HELD_OUT:
            raise InputError(
                f"There is too little data to validate an extractor: {triples} triples can be held out, and it takes "
                f"{MIN_HELD_OUT}. A text that the starting model was trained on cannot be. Annotate more sentences, "
                "or use `relatune extract --relations FILE`, which needs none."
            )
        data = cls(given, texts, starts, folds)
        if not all(any(document.triples for document in data.rest(fold)) for fold in folds):
            raise InputError("Every relation is in the texts that are held out, which leaves none to train on.")
        return data

    def compared_with(self, models: Mapping[str, Extractor]) -> "ExtractorFolds":
        """Let each start that lacks some of the texts' labels annotate a sample, to tell which of its own are alike."""
        if self.texts.is_reviewed:
            return self
        shuffled = random.Random(0).sample(self.texts.documents, len(self.texts.documents))
        sample, wanted = (
            next(filled(shuffled, lambda document: len(document.text), _COMPARED)),
            Schema.of(shuffled, {}, {}),
        )
        compared = {
            name: {
                true.text: overlaps(true, found) for true, found in zip(sample, found_by(model, sample), strict=True)
            }
            for name, model in models.items()
            if model.relations and ({*wanted.types} != {*model.types} or not {*wanted.relations} <= {*model.relations})
        }
        return replace(self, overlaps=compared)

    def rest(self, held_out: Collection[int]) -> list[Document]:
        held_out = set(held_out)
        return [document for number, document in enumerate(self.texts.documents) if number not in held_out]

    def held_out(self, folds: int | None = None) -> LabelledTexts:
        """Return the held-out texts of the first `folds` folds, in their order. By default, of all."""
        documents = [self.texts.documents[number] for fold in self.folds[:folds] for number in fold]
        return replace(self.texts, documents=documents, across_sentences=0)

    @property
    def description(self) -> str:
        held_out = self.held_out()
        if held_out.is_reviewed:
            return f"the decisions in {count(len(held_out.documents), 'passage')}"
        sentences, whole = len(held_out.sentences), {document.text for document in self.given.documents}
        if len(held_out.documents) == 1 or any(document.text not in whole for document in held_out.documents):
            return f"{sentences:,} sentences of one document, so it holds for that document only"
        documents = f" of {len(held_out.documents):,} documents" if len(held_out.documents) < sentences else ""
        if any(document.partial for document in held_out.documents):
            return f"the table's facts in {len(held_out.documents):,} documents; any others count as wrong"
        return f"{'the facts in ' * held_out.has_facts}{sentences:,} sentences{documents}"

    @property
    def is_lopsided(self) -> bool:
        """Whether most held-out triples are of relations that their fold's run has hardly seen."""
        totals, unlearnt, held_out = _relation_counts(self.texts.documents), 0, 0
        for fold in self.folds:
            counts = _relation_counts([self.texts.documents[number] for number in fold])
            unlearnt += sum(times for name, times in counts.items() if times > _LOPSIDED * totals[name])
            held_out += counts.total()
        return len(self.folds) > 1 and 2 * unlearnt > held_out

    @property
    def keeps_half(self) -> bool:
        """Short passages cannot show what full training does to whole documents, so decisions get halfway weights."""
        return self.texts.is_reviewed

    def run(self, config: Config, held_out: Collection[int] = ()) -> tuple[Config, ExtractionTask]:
        settings, documents = config.extractor, self.rest(held_out)
        assert settings
        reader = Reader((start := self.starts[settings.start]).backbone)
        compared = self.overlaps.get(settings.start, {})
        likeness = Likeness.of((compared[one.text] for one in documents if one.text in compared), start.schema)
        schema = self._schema(documents, start.schema, likeness, bool(settings.passes))
        examples = [
            example
            for document in documents
            for example in examples_of(document, reader, Coverage.of(document, schema.types, settings.coverage))
        ]
        sizes = [size_of(example, reader) for example in examples]
        order = training_order(sizes, settings.passes, settings.batch, _order_seed(config))
        return loop_config(config, len(order)), ExtractionTask(start, schema, examples, order, likeness)

    def _schema(self, documents: Sequence[Document], start: Schema, likeness: Likeness, trains: bool) -> Schema:
        """Annotations say what to look for. Decisions only correct a model, so it goes on looking for the same."""
        if self.texts.is_reviewed:
            return replace(start, linked=start.linked or trains)
        schema = Schema.of(documents, {**start.types, **self.texts.labels}, {**start.relations, **self.texts.labels})
        background = {name: start.types[name] for name in likeness.unwanted} | {**start.background}
        background = {name: label for name, label in background.items() if name not in schema.types}
        schema = replace(schema, background=background, worded=start.worded)
        if start.relations and not trains:  # it can do only what it could
            abilities = {name: getattr(start, name) for name in ("linked", "context", "described")}
            return replace(schema, across=schema.across and start.across, **abilities)
        return schema

    def answer(
        self,
        config: Config,
        task: ExtractionTask,
        learned: Weights | None,
        fold: int,
        earlier: Checkpoint,
        device: torch.device,
    ) -> tuple[Checkpoint, Scores]:
        def answered(halfway: bool) -> list[Document]:
            network = task.trained(config, learned, halfway).to(device)
            model = Extractor(network, task.start.backbone, FLOOR, unseen=task.unseen)
            with in_bulk():
                return model.candidates(self.texts.documents[number] for number in self.folds[fold])

        is_either = learned and task.start.schema.relations and not self.keeps_half
        has_halfway = is_either and len(earlier.halfway) == len(earlier.found)
        found = [*earlier.found, *answered(self.keeps_half)]
        halfway = [*earlier.halfway, *answered(True)] if has_halfway else []
        scores = select(self.held_out(fold + 1), [found], halfway).scores
        return Checkpoint([], {}, {}, found=found, halfway=halfway), scores


def _order_seed(config: Config) -> int:
    """Runs in different orders make a better average, but they must share a seed, which gives their first weights.

    So the last digits of a trial's drawn rate vary the order. Those of a rate such as 0.0012 are zero.
    """
    return config.training.seed + round(config.optimizer.lr * 1e12) % 10_000


def _balanced_folds(sizes: Mapping[int, int], folds: int) -> list[list[int]]:
    """Each document, the longest first, goes to the fold that has the fewest sentences."""
    assigned, totals = [list[int]() for _ in range(folds)], [0] * folds
    for number in sorted(random.Random(0).sample(list(sizes), len(sizes)), key=lambda number: -sizes[number]):
        assigned[smallest := totals.index(min(totals))].append(number)
        totals[smallest] += sizes[number]
    return sorted(assigned, key=len, reverse=True)


def _relation_counts(documents: Sequence[Document]) -> Counter[str]:
    return Counter(triple.relation for document in documents for triple in document.triples)


def _parts(document: Document) -> list[Document]:
    """Cut it into sentences or, if it has facts, into stretches that are long enough to keep most of them."""
    if document.entities:
        return [*map(Document.excerpt, sections(document, min(SECTION, len(document.text) // (2 * FOLDS)), overlap=0))]
    return [document.part(*sentence) for sentence in each_sentence(document)]
