"""Takes any number of documents, of any length, through a model a few hundred sentences at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import TypeVar

from trainables.data.documents import Document
from trainables.data.sections import joined, sections

T = TypeVar("T")
SENTENCE_BATCH_SIZE = 256

# Gives each section its mentions and triples. It may also group the mentions into entities.
Annotator = Callable[[Sequence[Document]], list[Document]]


def _numbered(documents: Iterable[Document]) -> Iterator[list[tuple[int, Document, Document]]]:
    waiting = (
        (number, document, section)
        for number, document in enumerate(one._replace(triples=(), listed=(), rejected=()) for one in documents)
        for section in sections(document)
    )
    return filled(waiting, lambda item: len(item[2].sentences), SENTENCE_BATCH_SIZE)


def section_batches(documents: Iterable[Document]) -> Iterator[list[Document]]:
    return ([section for _, _, section in batch] for batch in _numbered(documents))


def in_batches(documents: Iterable[Document], find: Annotator) -> Iterator[Document]:
    """Yield each document with its `sentences`, and the mentions, entities and triples that were found in them."""

    def answers() -> Iterator[tuple[int, Document, Document]]:
        for batch in _numbered(documents):
            for (number, document, _), found in zip(batch, find([section for _, _, section in batch]), strict=True):
                yield number, document, found

    for _, group in groupby(answers(), key=lambda answer: answer[0]):
        answered = list(group)
        yield joined(answered[0][1], [found for _, _, found in answered])


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])


def filled(items: Iterable[T], size_of: Callable[[T], int], room: int) -> Iterator[list[T]]:
    """Yield runs of items whose sizes add up to `room` at most. A larger item stands alone."""
    run, total = list[T](), 0
    for item in items:
        if (total := total + size_of(item)) > room and run:
            yield run
            run, total = [], size_of(item)
        run.append(item)
        if total >= room:
            yield run
            run, total = [], 0
    if run:
        yield run
