"""Where a document's sentences start and end, and which line breaks of a plain text only wrap one."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

from trainables.data.corpus import Span
from trainables.data.documents import Document, Mention, Triple
from trainables.data.stops import OPENING_WORD, prose_starts

# A blank line, a paragraph separator, a full stop of Chinese or Japanese, or a bullet that starts a sentence.
_SURE_END = re.compile(r"(?:\n|\r(?!\n))[^\S\r\n]*[\r\n]\s*|\u2029|[。！？]+[”」』]*|\s(?=•(?! *[a-z]))")
_SPACE = re.compile(r"[^\S ]")
_MAX_WIDTH = 160  # characters. A longer line was not wrapped
_NEARBY = 3  # lines on each side

_BULLET = re.compile(r"[-*+·→]\s|[•▪■●○◦‣►➢✓✔\uf0a7\uf0b7]")
_NUMBER = re.compile(r"(?:\(?(?:\d{1,3}|[A-Za-z]|[ivx]{2,4})\)|\d{1,3}(?:\.\d{1,2})*\.|[A-Za-z]\.)\s")
_RULE = re.compile(r"[-=_*~#+|\s]{3,}")  # such as a heading's underline
# A stop that is unlikely to be an abbreviation's: it follows a long or small word, or it ends the line.
_STOP = re.compile(r"""(?:\w{5}|\b[a-z]{2,4}|\d{4}|[)"”])[.!?](?!\w)|(?<!Inc|Ltd|orp| Co)[.!?…]["'”’)]*$|[。！？।؟]""")
_UNFINISHED = re.compile(
    r"(?:[,(&/\u00ad]|\w-|\b(?:a|an|the|and|or|but|of|in|on|at|to|for|from|by|with|as|into|than|that|"
    r"is|are|was|were|has|have|had|his|its|their|whose)"
    r"|\b(?:Capt|Col|Dr|Gen|Gov|Lt|Mrs?|Ms|Mt|Prof|Rep|Rev|Sen|St|vs?|e\.g|i\.e)\.)$"
)


def sentence_spans(document: Document) -> list[Span]:
    """Return the document's own sentences, or else those found by rules for English.

    None ends inside a mention. A line break alone ends none between the two ends of an annotated triple.
    """
    if document.sentences:
        return list(document.sentences)
    text, mentions = document.text, [mention[:2] for mention in document.mentions]
    triples = [(min(t.head.start, t.tail.start), max(t.head.end, t.tail.end)) for t in document.triples]
    blocks = [0, *(found.end() for found in _SURE_END.finditer(text)), len(text)]
    lines = sorted({*blocks, *_outside(_within(text, blocks, line_starts), mentions + triples)})
    starts = sorted({*lines, *_within(_SPACE.sub(" ", text), lines, prose_starts)})
    spans = (trimmed(text, span) for span in pairwise([*_outside(starts[:-1], mentions), len(text)]))
    return [(start, end) for start, end in spans if start < end]


def sentence_number(sentences: Sequence[Span], mention: Mention) -> int:
    """Give the number of the last sentence that starts at the mention or before it, or -1."""
    return bisect_right(sentences, mention.start, key=lambda span: span[0]) - 1


def each_sentence(document: Document) -> Iterator[tuple[Span, list[Mention], list[Triple]]]:
    """Yield each sentence, with the mentions and the triples that lie wholly in it."""
    spans = sentence_spans(document)
    mentions: list[list[Mention]] = [[] for _ in spans]
    triples: list[list[Triple]] = [[] for _ in spans]

    def place(mention: Mention) -> int | None:
        number = sentence_number(spans, mention)
        return number if number >= 0 and mention.end <= spans[number][1] else None

    for mention in document.mentions:
        if (number := place(mention)) is not None:
            mentions[number].append(mention)
    for triple in document.triples:
        if (number := place(triple.head)) is not None and number == place(triple.tail):
            triples[number].append(triple)
    return zip(spans, mentions, triples, strict=True)


def trimmed(text: str, span: Span) -> Span:
    held = text[span[0] : span[1]]
    start = span[1] - len(held.lstrip())
    return start, start + len(held.strip())


def _within(text: str, edges: Sequence[int], find: Callable[[str], Iterable[int]]) -> Iterator[int]:
    """Return the places that `find` gives in each piece of the text between two edges."""
    return (start + place for start, end in pairwise(edges) for place in find(text[start:end]))


def _outside(places: Iterable[int], spans: Iterable[Span]) -> Iterator[int]:
    """Return those of the rising places that cut none of the spans."""
    waiting, reach = sorted(spans, reverse=True), 0  # `reach` is the furthest end of the spans that were passed
    for place in places:
        while waiting and waiting[-1][0] < place:
            reach = max(reach, waiting.pop()[1])
        if place >= reach:
            yield place


def line_starts(block: str) -> Iterator[int]:
    """Return where a heading, a list item or another line of its own starts, in a text that has no blank line."""
    written = re.findall(r"[^\n\r\v\f\x85\u2028]*\s*", block)[:-1]  # each line with the break after it
    lines = [line.strip() for line in written]
    cased = not block.islower() or any(map(_STOP.search, lines))  # otherwise a small first letter shows nothing
    numbered = [bool(_NUMBER.match(line)) for line in lines]
    wraps = [_is_plainly_wrapped(line, following, cased) for line, following in pairwise(lines)]
    start = 0
    for number, (line, following) in enumerate(pairwise(lines)):
        start += len(written[number])
        # One number alone may be the wrapped end of a sentence, as in "24. He left".
        is_item = _BULLET.match(following) or (numbered[number + 1] and sum(numbered[_around(number + 1)]) > 1)
        is_set_apart = is_item or not line or _RULE.fullmatch(line) or _RULE.fullmatch(following)
        if is_set_apart or not (wraps[number] or ("\f" not in written[number] and _is_full(lines, wraps, number))):
            yield start


def _around(number: int) -> slice:
    return slice(max(0, number - _NEARBY), number + _NEARBY + 1)


def _is_plainly_wrapped(line: str, following: str, cased: bool) -> bool:
    """Tell whether the line cannot end there, or the next one cannot start a sentence."""
    if _UNFINISHED.search(line, max(0, len(line) - 8)):
        return True
    word = following.lstrip("([\"“‘'").partition(" ")[0]
    return cased and word[:1].islower() and word.islower() and not _NUMBER.match(following)


def _is_full(lines: Sequence[str], wraps: Sequence[bool], number: int) -> bool:
    """Tell whether the line stands in wrapped prose, and had no room for the next word."""
    line, following = lines[number : number + 2]
    if len(line) > _MAX_WIDTH:
        return False
    words, next_words = line.split(), following.split(maxsplit=2)
    may_be_heading = (number == 0 or not wraps[number - 1]) and "," not in line and not _STOP.search(line)
    is_title = may_be_heading and len(words) > 2 and all(word[0].isupper() for word in words if len(word) > 3)
    ends_in_name = words[-1][0].isupper()
    if may_be_heading and OPENING_WORD.match(following):
        return False
    if not (any(wraps[_around(number)]) or _STOP.search(line[:-1])):  # nothing else shows that this is prose
        joins_two_names = ends_in_name and len(next_words) > 2 and all(word.istitle() for word in next_words[:2])
        if is_title or joins_two_names or not any(map(_STOP.search, lines[number + 1 : number + 1 + _NEARBY])):
            return False
    # Text that was set in a proportional font or wrapped by hand is ragged, so a share of the width is enough.
    if is_title:
        share = 1.0
    elif len(words) > 2 and (next_words[0].endswith(",") if ends_in_name else line.endswith("ed")):
        share = 0.4  # the rest of a name or a verb's object seems to follow
    else:
        share = 0.9 if may_be_heading else 0.7
    return len(line) + 1 + len(next_words[0]) >= share * max(map(len, lines[_around(number)]))
