"""Where a document's sentences start and end."""

import re
from collections.abc import Iterator
from itertools import pairwise

from trainables.data.corpus import Span
from trainables.data.documents import Document

_PARAGRAPH_BREAK = re.compile(r"\n\s*\n")
_SPACE = re.compile(r"\s")


def sentence_spans(document: Document) -> list[Span]:
    """The document's own sentences, or else those found by rules for English. None ends inside a mention."""
    if document.sentences:
        return list(document.sentences)
    text, mentions = document.text, sorted(mention[:2] for mention in document.mentions)
    starts, passed, reach = [0], 0, 0  # `reach` is the furthest end of the mentions that were passed
    for start in _starts(text):
        while passed < len(mentions) and mentions[passed][0] < start:
            reach = max(reach, mentions[passed][1])
            passed += 1
        if start >= reach:
            starts.append(start)
    spans = (trimmed(text, span) for span in pairwise([*starts, len(text)]))
    return [(start, end) for start, end in spans if start < end]


def trimmed(text: str, span: Span) -> Span:
    """The span without the spaces at its ends."""
    held = text[span[0] : span[1]]
    start = span[1] - len(held.lstrip())
    return start, start + len(held.strip())


def _starts(text: str) -> Iterator[int]:
    """A blank line always ends a sentence. A single line break counts as a space, as text is often wrapped."""
    from sentencex import get_sentence_boundaries

    for start, end in pairwise([0, *(found.end() for found in _PARAGRAPH_BREAK.finditer(text)), len(text)]):
        for sentence in get_sentence_boundaries("en", _SPACE.sub(" ", text[start:end])):
            yield start + sentence["start_index"]
