"""The one interface of a model. It is the same for classifiers and extractors, on torch and on ONNX Runtime."""

import logging
import shlex
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from trainables.data.batches import Annotator, in_batches
from trainables.data.documents import Document
from trainables.evaluation.fact_tables import read_with_table
from trainables.evaluation.labelled import TestSet
from trainables.evaluation.scores import Scores
from trainables.features.backbones import NOT_TRAINABLE
from trainables.formats.documents.given import as_documents, extracted_rows
from trainables.formats.readers.columns import Columns
from trainables.models.storage import ModelKind, check_destination, folder_hash
from trainables.support.errors import InputError, count, some
from trainables.support.files import UNFINISHED, replacing_folder, scratch_folder
from trainables.support.offload import offload

log = logging.getLogger(__name__)


class Model(ABC):
    """A model annotates documents with triples. It is saved as one folder, which holds no code and no pickle."""

    kind: ClassVar[ModelKind]
    finds_entities: ClassVar[bool]  # if not, it only relates the entities that it is given
    test_set: ClassVar[type[TestSet]]  # the kind of labelled data that it is scored on

    threshold: float | None  # the lowest score at which it answers a relation
    origin: Mapping[str, Any]  # the data and settings of the run that made it
    exported: bool  # an exported model runs on the CPU, and cannot be trained
    none_label: str | None = None  # the label of the examples that have no relation

    @property
    @abstractmethod
    def relations(self) -> list[str]:
        """The relations that it can answer."""

    @property
    def types(self) -> list[str]:
        """The types of the entities that it finds."""
        return []

    @abstractmethod
    def annotator(self, threshold: float | None, given_entities: bool, types: Collection[str] = ()) -> Annotator:
        """Make the function that annotates a batch of sections. `types` are those of the entities to be given."""

    @abstractmethod
    def with_relations(self, relations: Any) -> "Model":
        """Give a model that looks only for these relations: a file, a table, or a mapping of names to descriptions."""

    @abstractmethod
    def to(self, device: Any) -> Self:
        """Give the model on that device, such as `cpu` or `cuda`."""

    def annotate(
        self, texts: Iterable[str | Document], *, threshold: float | None = None, given_entities: bool = False
    ) -> list[Document]:
        """Give each text with its `mentions`, `entities`, `triples` and `facts`. Offsets count its characters.

        With `given_entities`, the texts are documents whose own mentions are paired.
        """
        return list(in_batches(as_documents(texts, given_entities), self.annotator(threshold, given_entities)))

    def extract(
        self,
        texts: Any,
        *,
        threshold: float | None = None,
        given_entities: bool = False,
        merge: bool = False,
        columns: str | None = None,
        skip_bad_rows: bool = False,
    ) -> Any:
        """Give a dictionary for each triple, with the columns of `relatune extract`, whose options these are.

        `texts` is a list of texts, the `Path` of a file or a folder, or a list of such paths. `source` is then the
        text's place in the list, or its file. A pandas or Arrow table with a `text` column gives a table of its kind,
        which repeats a row's other columns, and its index, for each of its triples.
        """
        reading = Columns.parse(columns), skip_bad_rows, given_entities
        return extracted_rows(texts, self.annotator(threshold, given_entities), merge, *reading)

    def score(
        self,
        file: str | Path,
        *,
        threshold: float | None = None,
        given_entities: bool = False,
        none_label: str | None = None,
        columns: str | None = None,
        skip_bad_rows: bool = False,
        facts: str | Path | None = None,
    ) -> dict[str, Any]:
        """Score it on a labelled file. The options and the result are those of `relatune score --json`."""
        test = self.read_test_set(file, columns, skip_bad_rows, none_label, facts)
        return self.measure(test, threshold, given_entities).as_json()

    def read_test_set(
        self,
        file: str | Path,
        columns: str | None,
        skip_bad_rows: bool,
        none_label: str | None = None,
        facts: str | Path | None = None,
    ) -> TestSet:
        path = Path(file).expanduser()
        if facts and not self.finds_entities:
            raise InputError("--facts scores an extractor. That model is a classifier, which finds no entities.")
        if facts:
            return read_with_table(path, Path(facts), Columns.parse(columns), skip_bad_rows)
        return self.test_set.read(path, Columns.parse(columns), skip_bad_rows, none_label, self.none_label)

    def measure(
        self,
        test: TestSet,
        threshold: float | None = None,
        given_entities: bool = False,
        called: str | None = "the model",
    ) -> Scores:
        """Score it wherever the command offloads such work. Warnings of an unfair test use what it is `called`."""
        self.check_taught((called or "it").capitalize())
        if type(test) is not self.test_set:
            raise InputError("An extractor and a classifier cannot be compared.")
        if called:
            self._warn_if_unfair(test, called)
        arguments = self, test, threshold, given_entities
        return _measure(None, *arguments) if self.exported else offload(_measure, *arguments)

    @abstractmethod
    def _scores(self, test: Any, threshold: float | None, given_entities: bool) -> Scores: ...

    def check_taught(self, called: str) -> None:
        if not self.relations:
            raise InputError(
                f"{called} has not been taught any relations, so it has no F1. "
                "Teach it first, or measure it on episodes with `relatune evaluate`."
            )

    def check_trainable(self) -> None:
        if self.exported:
            raise InputError(NOT_TRAINABLE)

    def _warn_if_unfair(self, test: TestSet, called: str) -> None:
        if untaught := sorted(set(test.relations) - set(self.relations)):
            log.warning(
                "%s has %s that %s was not taught, whose pairs count as missed: %s. "
                "If one of them means no relation, name it with --none-label.",
                *(test.name, count(len(untaught), "relation"), called, some(untaught)),
            )
        if seen := set(self.sentences).intersection(test.sentences):
            log.warning(
                "%s shares %s of its %s with the examples of %s, which flatters the score.",
                *(test.name, f"{len(seen):,}", count(len(test.sentences), "sentence"), called),
            )

    def save(self, folder: str | Path, *, with_texts: bool = True) -> None:
        """Write the whole folder or nothing. It may replace a saved model of the same kind, but nothing else.

        The folder holds the texts that the model learnt from, for further training. With `with_texts=False` it is a
        copy to hand on, which gives the same answers and holds no text or path of yours.
        """
        check_destination(folder := Path(folder).expanduser().resolve(), self.kind)
        with replacing_folder(folder) as partial:
            (self if with_texts else self.without_texts()).write(partial)
        # This is a warning so that callers from Python see it too. A command's scratch copy needs none.
        if with_texts and self.held_texts and not folder.parent.name.startswith(UNFINISHED):
            log.warning(
                "%s holds %s, for further training. To hand the model on, make a copy without them: "
                "`relatune export --no-onnx --model %s --out COPY`, or `save(COPY, with_texts=False)` in Python.",
                *(folder, self.held_texts, shlex.quote(str(folder))),
            )

    def content_hash(self) -> str:
        """Hash it as it would be saved, which covers what `--relations` or `--support` has made of it."""
        with scratch_folder() as scratch:
            self.save(scratch / "model")
            return folder_hash(scratch / "model")

    @abstractmethod
    def write(self, folder: Path) -> None:
        """Write its files into a folder that is being made."""

    @abstractmethod
    def without_texts(self) -> "Model":
        """Give a model with the same answers, and none of the user's sentences, words or paths."""

    @property
    def needs_texts(self) -> bool:
        """Whether it reads its examples for every answer, so that no copy can do without them."""
        return False

    @property
    @abstractmethod
    def held_texts(self) -> str:
        """The user's texts that it holds, in words. It is empty if there are none."""

    @property
    @abstractmethod
    def sentences(self) -> Sequence[Sequence[str]]:
        """The user's sentences that it learnt from, in the form that its test sets have them."""

    @abstractmethod
    def card(self) -> "Card": ...


class Card(NamedTuple):
    """What a model says of itself in the registry."""

    title: str
    facts: dict[str, str | None]
    settings: Mapping[str, Any]
    limits: str  # what a reader should not expect of it
    libraries: tuple[str, ...]  # those that it needs besides torch and NumPy


def _measure(device: str | None, model: Model, test: TestSet, threshold: float | None, given_entities: bool) -> Scores:
    return (model.to(device) if device else model)._scores(test, threshold, given_entities)
