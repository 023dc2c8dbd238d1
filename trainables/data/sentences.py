"""Where a document's sentences start and end."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise

from trainables.data.corpus import Span
from trainables.data.documents import Document, Mention, Triple

_SURE_END = re.compile(r"\n\s*\n|[。！？]+[”」』]*")  # a blank line, or a full stop of Chinese or Japanese
# Titles before a name, after which syntok would end the sentence.
_TITLE = re.compile(r"\b(Adm|Amb|Atty|Brig|Cmdr|Cpl|Gov|Govs|Maj|Msgr|Pres|Pvt|Rep|Reps|Rev|Sen|Sens|Sgt|Supt)\.\s$")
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


def each_sentence(document: Document) -> Iterator[tuple[Span, list[Mention], list[Triple]]]:
    """Each sentence, with the mentions and the triples that lie wholly in it."""
    spans = sentence_spans(document)
    mentions: list[list[Mention]] = [[] for _ in spans]
    triples: list[list[Triple]] = [[] for _ in spans]

    def place(mention: Mention) -> int | None:
        number = bisect_right(spans, mention.start, key=lambda span: span[0]) - 1
        return number if number >= 0 and mention.end <= spans[number][1] else None

    for mention in document.mentions:
        if (number := place(mention)) is not None:
            mentions[number].append(mention)
    for triple in document.triples:
        if (number := place(triple.head)) is not None and number == place(triple.tail):
            triples[number].append(triple)
    return zip(spans, mentions, triples, strict=True)


def trimmed(text: str, span: Span) -> Span:
    """The span without the spaces at its ends."""
    held = text[span[0] : span[1]]
    start = span[1] - len(held.lstrip())
    return start, start + len(held.strip())


def _starts(text: str) -> Iterator[int]:
    """A single line break counts as a space, as text is often wrapped."""
    from syntok.segmenter import segment
    from syntok.tokenizer import Tokenizer

    tokeniser = Tokenizer(replace_not_contraction=False)
    for start, end in pairwise([0, *(found.end() for found in _SURE_END.finditer(text)), len(text)]):
        for sentence in segment(tokeniser.tokenize(_SPACE.sub(" ", text[start:end]))):
            if not _TITLE.search(text, max(0, (first := start + sentence[0].offset) - 8), first):
                yield first
