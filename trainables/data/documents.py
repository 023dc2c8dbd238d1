"""Documents, the entities that they mention, and the relations between those."""

from collections.abc import Sequence
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

from trainables.data.corpus import Span


class Mention(NamedTuple):
    """An entity at [start, end), in characters of its document's text."""

    start: int
    end: int
    type: str | None = None


class Triple(NamedTuple):
    """A relation from one mention to another. One that was annotated has a score of 1."""

    head: Mention
    relation: str
    tail: Mention
    score: float = 1.0


class Document(NamedTuple):
    """A text, where it came from, and what is marked in it. `mentions` holds both ends of every triple.

    A text that came already split has `sentences` or `tokens`, as spans of characters in order.
    """

    text: str
    source: str = ""
    mentions: tuple[Mention, ...] = ()
    triples: tuple[Triple, ...] = ()
    sentences: tuple[Span, ...] = ()
    tokens: tuple[Span, ...] = ()

    @classmethod
    def of_tokens(cls, sentences: Sequence[Sequence[str]]) -> "Document":
        """The text is the tokens, with a space between each two."""
        tokens = list(chain.from_iterable(sentences))
        starts = accumulate((len(token) + 1 for token in tokens), initial=0)
        spans = tuple((start, after - 1) for start, after in pairwise(starts))
        edges = pairwise(accumulate(map(len, sentences), initial=0))
        own = tuple((spans[first][0], spans[after - 1][1]) for first, after in edges if first < after)
        return cls(" ".join(tokens), sentences=own, tokens=spans)
