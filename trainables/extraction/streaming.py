"""Takes any number of documents, of any length, through a model a few hundred sentences at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, groupby, islice

from trainables.data.documents import Document
from trainables.data.sentences import each_sentence
from trainables.errors import InputError

SENTENCES_AT_ONCE = 256

Finder = Callable[[Sequence[Document]], list[Document]]  # gives each document its mentions and triples


def check_threshold(threshold: float) -> float:
    """Refuse one that is no probability."""
    if not 0 <= threshold <= 1:
        raise InputError(f"The threshold must be from 0 to 1, not {threshold:g}.")
    return threshold


def in_batches(documents: Iterable[Document], find: Finder) -> Iterator[Document]:
    """Each document in turn, with its `sentences` and what was found in them. `find` sees one sentence in each."""

    def parts() -> Iterator[tuple[int, Document, Document]]:
        for number, document in enumerate(documents):
            sentences = list(each_sentence(document)) or [((0, 0), [], [])]
            for span, mentions, _ in sentences:
                yield number, document, document._replace(mentions=tuple(mentions), triples=(), sentences=(span,))

    def answers() -> Iterator[tuple[int, Document, Document]]:
        waiting = parts()
        while batch := list(islice(waiting, SENTENCES_AT_ONCE)):
            for (number, document, _), found in zip(batch, find([part for _, _, part in batch]), strict=True):
                yield number, document, found

    for _, group in groupby(answers(), key=lambda answer: answer[0]):
        own = list(group)
        fields = {
            name: tuple(chain.from_iterable(getattr(found, name) for _, _, found in own))
            for name in ("mentions", "triples", "sentences")
        }
        yield own[0][1]._replace(**fields)  # type: ignore[arg-type]
