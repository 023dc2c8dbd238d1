"""Holds the served model, keeps it current, and answers batches of requests with it."""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from trainables.data.corpus import Span
from trainables.data.documents import Document
from trainables.formats.readers.values import as_text
from trainables.models.base import Model
from trainables.models.classifier.classifier import Classifier
from trainables.models.classifier.examples import as_instance
from trainables.models.loading import load_folder
from trainables.models.onnx.compiled import fastest
from trainables.support.errors import InputError, without_quotes

log = logging.getLogger(__name__)

FOLLOW_EVERY, RETRY_AFTER = 2.0, 30.0  # seconds
Answer = dict[str, Any]


@dataclass(frozen=True)
class ModelSource:
    """A folder. It is read once, so its version stays that of the model that was loaded."""

    name: str
    place: str
    version: str
    method_file: Path | None
    with_texts: bool  # callers may see the examples' texts, by asking for `nearest`

    def latest(self) -> str:
        return self.version

    def load(self, version: str) -> Model:
        model = load_folder(self.place, self.method_file)
        return model.without_texts() if model.held_texts and not self.with_texts else model


class Excerpt(NamedTuple):
    """Stands for a row of /extract, of whose text only this section is to be read. Its answer has what was `found`."""

    row: Any
    sentences: tuple[Span, ...]


class Job(NamedTuple):
    route: str  # predict, extract or relations
    options: dict[str, Any]
    rows: list[Any]


class Result(NamedTuple):
    """For each job, its answers or why it was refused."""

    model: dict[str, str]
    answers: list[list[Answer] | str]


class ModelServer:
    """A new version is loaded beside the old one, which answers until then, and for good if the new one is faulty."""

    def __init__(self, source: ModelSource) -> None:
        self.source, self.stopped = source, threading.Event()
        self.current = self._loaded(source.latest())
        threading.Thread(target=self._follow, daemon=True).start()

    def _loaded(self, version: str) -> tuple[Model, dict[str, str]]:
        model = fastest(lambda: self.source.load(version))
        about = {"name": self.source.name, "version": version, "kind": model.kind}
        _answers(model, route_of(model.kind), {}, [])  # refuses one that has not been taught, and readies any other
        return model, about | ({"none_label": model.none_label} if model.none_label else {})

    def _follow(self) -> None:
        while not self.stopped.wait(FOLLOW_EVERY):
            try:
                if (version := self.source.latest()) != self.current[1]["version"]:
                    self.current = self._loaded(version)
                    log.info("Now serving version %s.", version)
            except Exception as error:
                log.warning("Still serving version %s: %s", self.current[1]["version"], error)
                self.stopped.wait(RETRY_AFTER)

    def answer(self, jobs: Sequence[Job]) -> Result:
        """Jobs with the same options go through the model together."""
        (model, about), answers = self.current, dict[int, list[Answer] | str]()
        kinds = [repr(job[:2]) for job in jobs]
        for _, group in groupby(sorted(range(len(jobs)), key=kinds.__getitem__), kinds.__getitem__):
            numbers = list(group)
            try:
                with without_quotes():
                    found = iter(_answers(model, *jobs[numbers[0]][:2], [row for n in numbers for row in jobs[n].rows]))
                answers |= {number: [next(found) for _ in jobs[number].rows] for number in numbers}
            except InputError as error:
                answers |= dict.fromkeys(numbers, str(error))
        return Result(about, [answers[number] for number in range(len(jobs))])


def route_of(kind: str | None) -> str:
    return "extract" if kind == "extractor" else "predict"


def _answers(model: Model, route: str, options: dict[str, Any], rows: Sequence[Any]) -> list[Answer]:
    if route == "relations":
        return [{"relations": model.relations, "types": model.types} for _ in rows]
    if route != route_of(model.kind):
        raise InputError(f"This model answers at /{route_of(model.kind)}.")
    read: Callable[[Any], Any] = _section if route == "extract" else as_instance

    def run(inputs: list[Any]) -> list[Answer]:
        if isinstance(model, Classifier):
            return [answer.as_json() for answer in model.predict(inputs, **options)]
        return [{"found": one._replace(text="")} for one in model.annotator(options.get("threshold"), False)(inputs)]

    run([])  # options that the model cannot honour refuse the whole request
    answers, inputs = [Answer(id=None) for _ in rows], dict[int, Any]()
    for number, row in enumerate(rows):
        try:
            answers[number]["id"] = _id_of(row.row if isinstance(row, Excerpt) else row)
            inputs[number] = read(row)
        except InputError as error:
            answers[number]["error"] = str(error)
    for number, answer in zip(inputs, _each(run, list(inputs.values())), strict=True):
        answers[number] |= answer
    return answers


def _each(run: Callable[[list[Any]], list[Answer]], inputs: list[Any]) -> list[Answer]:
    """If the model refuses the batch, each row is tried alone, so that only those at fault fail."""
    if len(inputs) != 1:
        with suppress(InputError):
            return run(inputs)
        return [answer for one in inputs for answer in _each(run, [one])]
    try:
        return run(inputs)
    except InputError as error:
        return [{"error": str(error)}]


def _id_of(row: Any) -> Any:
    if not isinstance(given := row.get("id") if isinstance(row, dict) else None, str | int | None):
        raise InputError("An id is a string or a whole number.")
    return given


def text_of(row: Any) -> Any:
    return row.get("text") if isinstance(row, dict) else row


def _section(row: Any) -> Document:
    if not isinstance(row, Excerpt):
        raise InputError('A row is a text, or an object with a "text".')
    whole = text_of(row.row)
    return Document(as_text(whole, "text", len(whole)), sentences=row.sentences)
