"""Cuts a sentence into pieces for a page to mark."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from trainables.data.corpus import Span
from trainables.data.documents import Document, Triple

CONTEXT = 250  # characters shown on either side of a triple

Pieces = list[tuple[str, str]]  # (roles, text); the roles are words such as "head", with spaces between them


class Marked(NamedTuple):
    """A triple inside its sentence."""

    source: str
    pieces: Pieces
    relation: str
    score: float

    @classmethod
    def of(cls, document: Document, sentence: Span, triple: Triple) -> "Marked":
        first, last = min(triple.head.start, triple.tail.start), max(triple.head.end, triple.tail.end)
        shown = max(sentence[0], first - CONTEXT), min(max(last, sentence[1]), last + CONTEXT)
        marked = pieces(document.text, shown, [("head", triple.head[:2]), ("tail", triple.tail[:2])])
        before, after = [("", "… ")] * (shown[0] > sentence[0]), [("", " …")] * (shown[1] < sentence[1])
        return cls(document.source, before + marked + after, triple.relation, triple.score)


def pieces(text: str, within: Span, marks: Iterable[tuple[str, Span]]) -> Pieces:
    """The marks may overlap."""
    marks = list(marks)
    edges = sorted({*within, *(edge for _, span in marks for edge in span)})
    return [
        (" ".join(dict.fromkeys(role for role, span in marks if span[0] <= start < span[1])), text[start:end])
        for start, end in pairwise(edges)
    ]
