"""What every classifier offers, whether it runs on torch or was exported. This file imports no torch."""

import logging
from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from trainables.data.batches import Annotator, batched
from trainables.data.corpus import Instance
from trainables.data.documents import Document, Triple
from trainables.data.pairs import split_document
from trainables.evaluation.labelled import LabelledPairs
from trainables.evaluation.scores import Scores
from trainables.formats.frames import is_frame, with_answers
from trainables.formats.readers import checked_none_label, read_records
from trainables.formats.readers.columns import USUAL_COLUMNS, Columns
from trainables.models.base import Card, Model
from trainables.models.classifier.examples import Examples, Row, as_instances, read_examples
from trainables.models.classifier.labeller import Labeller, Prediction
from trainables.support.errors import InputError, check_threshold, count, some
from trainables.support.progress import Progress

NO_THRESHOLD = 'This model has no threshold for "none of these". Teach it negative examples, and name their label.'
_PAIR_BATCH_SIZE = 1024


if TYPE_CHECKING:
    from trainables.models.classifier.on_torch import TorchClassifier
    from trainables.models.classifier.report import Report

log = logging.getLogger(__name__)
_LIMITS = (
    "It chooses among the relations that it is given examples of, for entities that are already marked. "
    "Accuracy on other relations, domains or languages may differ widely from the figures here."
)


class Classifier(Model):
    """Names the relation between two given entities, from a few examples of each relation."""

    kind, finds_entities, test_set = "classifier", False, LabelledPairs
    examples: Examples

    @staticmethod
    def load(folder: str | Path, method_file: str | Path | None = None, device: Any = "cpu") -> "Classifier":
        """A model of a method that is not built in needs the Python file that defines it, which is then run."""
        from trainables.models.loading import load_folder

        return load_folder(folder, method_file, "classifier").to(device)

    @property
    @abstractmethod
    def predictor(self) -> Labeller: ...

    @property
    @abstractmethod
    def on_torch(self) -> "TorchClassifier":
        """The same model in the form that can be taught."""

    def __repr__(self) -> str:
        taught = count(len(self.relations), "relation"), count(len(self.examples.items), "example")
        config = None if self.exported else self.on_torch.config
        method = f"{config.method.kind} over {config.encoder.kind}" if config else "exported"
        return f"Classifier({method}, {', '.join(taught)})"

    @property
    def relations(self) -> list[str]:
        """The relations that it has been taught, sorted."""
        return self.examples.relations

    @property
    def none_label(self) -> str | None:  # type: ignore[override]
        return self.examples.none_label

    @property
    def threshold(self) -> float | None:  # type: ignore[override]
        """The lowest score at which a relation is answered, fitted for F1.

        It is None, and the likeliest answer wins, unless it was taught negatives and could spare examples to test.
        """
        return self.predictor.threshold

    @property
    def sentences(self) -> list[Sequence[str]]:
        return [example.pair.tokens for example in self.examples.items]

    @property
    def held_texts(self) -> str:
        held = len(self.examples.items) * self.examples.has_texts
        return f"the texts of {count(held, 'example')}" if held else ""

    def teach(
        self,
        examples: str | Path | Mapping[str, Sequence[Row]] | Iterable[Row] | Examples = (),
        *,
        remove: str | Iterable[str] = (),
        none_label: str | None = None,
        all_pairs: bool | None = None,
        relations: str | Path | Mapping[str, str] | Iterable[Mapping[str, Any]] | None = None,
        columns: str | None = None,
        skip_bad_rows: bool = False,
    ) -> "TorchClassifier":
        """Give a model that has forgotten the relations in `remove`, and knows the examples too. This one is unchanged.

        Examples are a file, a table, rows that hold their relation, or a mapping from each relation to its rows. The
        unrelated pairs in a file of annotated texts are negative examples, unless `all_pairs` is False. `relations`
        gives names and descriptions: a file, its rows, or a mapping from name to description.
        """
        if isinstance(examples, str | Path):
            reading = Columns.parse(columns), skip_bad_rows, none_label, all_pairs, self.none_label
            examples, none_label = read_examples(Path(examples).expanduser(), *reading)
        elif all_pairs:
            raise InputError("all_pairs needs a file of annotated texts: rows of pairs list no other entities.")
        added = examples if isinstance(examples, Examples) else Examples.parse(examples)
        added = added if relations is None else added.with_relations(relations)
        removed = [remove] if isinstance(remove, str) else list(remove)
        model, changed = self.on_torch, self.examples.changed(added, removed, checked_none_label(none_label))
        if not model.is_student or set(self.relations) <= set(removed):
            return model.with_examples(changed)
        if not (added.names or removed or changed.none_label != self.none_label):
            return model
        from trainables.models.classifier.student import taught_student  # it needs torch

        return taught_student(model, changed)

    def with_relations(self, relations: Any) -> Model:
        raise InputError("That model is a classifier. Give it new relations with `relatune teach --relations FILE`.")

    def report(self) -> "Report":
        """Measure how well it labels its examples, each as if that sentence had not been taught."""
        from trainables.models.classifier.held_out import report_on

        self.examples.check_texts("cannot report on them")
        return report_on(self.on_torch.predictor)

    @overload
    def predict(self, sentences: Sequence[Row] | Iterator[Row], **options: Any) -> list[Prediction]: ...
    @overload
    def predict(self, sentences: Any, **options: Any) -> Any: ...
    def predict(  # type: ignore[misc]
        self,
        sentences: Any,
        *,
        top: int = 1,
        allow_none: bool | None = None,
        nearest: bool = False,
        threshold: float | None = None,
    ) -> Any:
        """Answer each marked sentence or row, or each row of the file at a `Path`. No answer depends on the others.

        A pandas or Arrow table comes back as a new one of its kind, with the answers' columns after its own.
        "None of these" is an answer too, unless `allow_none` is False, which forces a relation.
        A `threshold` from 0 to 1 takes the place of the model's own, and implies `allow_none`.
        """
        if threshold is not None:
            check_threshold(threshold)
        if top < 1:
            raise InputError(f"top must be at least 1, not {top}.")
        if isinstance(sentences, Path):
            sentences = [record.instance for record in read_records(sentences.expanduser(), USUAL_COLUMNS.unlabelled())]
        predictor, instances = self.predictor, as_instances(sentences, "sentence")
        allow_none = (predictor.knows_none if allow_none is None else allow_none) or threshold is not None
        if allow_none and not predictor.knows_none:
            raise InputError(NO_THRESHOLD)
        answers, progress = list[Prediction](), Progress("pair", len(instances))
        for batch in batched(instances, _PAIR_BATCH_SIZE):
            answers += predictor.predict(batch, top, allow_none, nearest, threshold)
            progress.update(len(batch))
        if not is_frame(sentences):
            return answers
        rows = [answer.as_row() for answer in answers]
        return with_answers(sentences, range(len(rows)), rows, [*rows[0]] if rows else ["relation", "score"])

    def annotator(self, threshold: float | None, given_entities: bool, types: Collection[str] = ()) -> Annotator:
        if not given_entities:
            raise InputError(
                "That model is a classifier, which finds no entities. Add --given-entities or --entities spacy:NAME, "
                "or train an extractor with `relatune train --space extractor`."
            )
        self.predict([], allow_none=True, threshold=threshold)  # refuses a model that is untaught, or cannot say none
        if not self.none_label:
            log.warning("The model was taught no unrelated pairs, so it will find many false triples. Teach it some.")
        # A type that none of its examples had would rule out every relation, so such a pair is given no types.
        known = {kind.casefold() for example in self.examples.items for kind in example.pair[4:] if kind}
        if (foreign := {kind for kind in types if kind.casefold() not in known}) and known:
            log.warning(
                "The model's examples had none of these types, so such entities may have any relation: %s. "
                "Choose and rename the types with --types, such as PERSON=person,GPE=place.",
                some(sorted(foreign)),
            )
        return partial(self._relate_all_pairs, threshold, foreign)

    def _relate_all_pairs(
        self, threshold: float | None, foreign: set[str], batch: Sequence[Document]
    ) -> list[Document]:
        pairs = [
            (number, sentence.entities[head], sentence.entities[tail], sentence.instance(head, tail, None))
            for number, document in enumerate(batch)
            for sentence in split_document(document).sentences
            for head, tail in sentence.pairs(unrelated_too=True)
        ]
        instances = [Instance(*pair[:4]) if foreign.intersection(pair[4:]) else pair for *_, pair in pairs]
        triples: list[list[Triple]] = [[] for _ in batch]
        answers = self.predict(instances, allow_none=True, threshold=threshold)
        for (number, head, tail, _), answer in zip(pairs, answers, strict=True):
            if answer.relation and answer.relation != self.none_label:
                triples[number].append(Triple(head, answer.relation, tail, answer.score))
        return [document._replace(triples=tuple(found)) for document, found in zip(batch, triples, strict=True)]

    def _scores(self, test: LabelledPairs, threshold: float | None, given_entities: bool) -> Scores:
        """It may answer none if it has negative examples, if some pairs have no relation, or with a `threshold`."""
        forced = threshold is None and not (self.predictor.knows_none and (self.none_label or test.unrelated))
        if threshold is None and not forced:
            threshold = self.threshold
        # At a threshold of 0 every pair gets its likeliest relation, from which any other threshold's answer follows.
        answers = self.predict(test.pairs, allow_none=not forced, threshold=None if threshold is None else 0.0)
        likeliest = ((None if one.relation == self.none_label else one.relation, one.score) for one in answers)
        return Scores.of_pairs(test, likeliest, threshold, forced)

    def card(self) -> Card:
        model, origin, examples = self.on_torch, self.origin, self.examples
        data = f"{origin['data']}, {origin['split']['name']} split" if {"data", "split"} <= set(origin) else None
        trained_on = data and f"{len(model.trained_on):,} relations of {data}"
        facts = {"Method": model.config.method.kind, "Trained on": trained_on}
        if examples.items:
            facts["Taught"] = f"{count(len(self.relations), 'relation')}, from {count(len(examples.items), 'example')}"
            facts["Examples' hash"] = examples.corpus.hash[:16]
        if not self.relations or "start" in origin:  # a model that was only taught has the hash of others' data
            facts["Data hash"] = origin.get("data_hash", "")[:16]
        facts["Built on"] = model.pretrained.summary
        return Card(
            "A few-shot relation classifier", facts, model.config.flat(), _LIMITS, model.config.encoder.libraries
        )
