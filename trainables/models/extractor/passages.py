"""A document as the network reads it: each sentence as a passage of words, and a long one as overlapping windows."""

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from trainables.data.anaphors import anaphor_spans
from trainables.data.corpus import Label, Span
from trainables.data.documents import Document, Mention
from trainables.data.sentences import each_sentence
from trainables.data.tensors import Features
from trainables.data.tokens import tidy
from trainables.features.backbones import Backbone
from trainables.features.pieces import NO_WORD, PieceFeaturizer
from trainables.features.words import name_words

WINDOW = 256  # word pieces, unless the encoder reads fewer
_USUAL_FILL = 0.95  # of a window, by whole sentences
CASES = 4  # lower, Title, UPPER, and any other
_MAX_WORD_LENGTH, _MAX_LABEL_LENGTH = 12, 32  # pieces
# Each sign, and each Chinese or Japanese character, is a word. So a text has the same words if it was tokenised.
_ALONE = r"!-/:-@\[-`{-~¡-¿\u2010-\u205e\u20a0-\u20bf\u3001-\u30ff\u3400-\u9fff\uff01-\uff65\U0001f300-\U0001faff"
_WORD = re.compile(rf"[^\s{_ALONE}]+|\S")


Pack = Sequence[str]  # the words that the encoder reads together


class Marked(NamedTuple):
    """A mention, as the words [start, end) of a passage."""

    start: int
    end: int
    type: str | None = None
    entity: int | None = None  # the number of its entity, if that is known
    traced: bool = False  # it is an anaphor that counts as a mention only if it refers to an earlier one


class Passage(NamedTuple):
    words: Sequence[str]
    mentions: Sequence[Marked] = ()

    def with_anaphors(self) -> "Passage":
        """Add the words that may be anaphors, unless a mention holds them, and put all mentions in order."""
        free = (span for span in anaphor_spans(self.words) if not any(a < span[1] <= b for a, b, *_ in self.mentions))
        mentions = [*self.mentions, *(Marked(*span, traced=True) for span in free)]
        return self._replace(mentions=sorted(mentions, key=lambda mention: mention[:2]))


class Window(NamedTuple):
    passage: Passage
    places: Sequence[Span]  # of its words, in characters
    mentions: Sequence[Mention]  # those of its passage, as the document has them
    core: Span  # the words that no other window has nearer to its middle

    def characters(self, mention: Marked) -> Span:
        return self.places[mention.start][0], self.places[mention.end - 1][1]

    @property
    def is_whole(self) -> bool:
        return self.core == (0, len(self.places))


class Reader:
    def __init__(self, backbone: Backbone) -> None:
        # Some encoders keep two of their positions for themselves.
        longest = min(WINDOW, backbone.architecture.get("max_position_embeddings", 512) - 2)
        self.featurizer = PieceFeaturizer(backbone.tokenizer, longest, marks=False)

    def pieces(self, word: str) -> list[int]:
        return _pieces(self, word)

    def size(self, words: Sequence[str]) -> int:
        """Count the pieces, with the two special ones."""
        return 2 + sum(len(self.pieces(word)) for word in words)

    def windows(self, document: Document) -> Iterator[Window]:
        """Two mentions share a window if they span at most half of one."""
        numbers = document.entity_numbers
        for span, mentions, _ in each_sentence(document):
            found = _words(document.text, span, mentions)
            places, words = [place for place, _ in found], [word for _, word in found]
            starts, ends = [start for start, _ in places], [end for _, end in places]
            spans = {m: (bisect_right(ends, m.start), bisect_left(starts, m.end)) for m in mentions}
            for start, end, core in self._cuts(words):
                inside = sorted((m for m in spans if start <= spans[m][0] < spans[m][1] <= end), key=spans.__getitem__)
                marked = [
                    Marked(spans[m][0] - start, spans[m][1] - start, m.type, numbers.get(m, [None])[0]) for m in inside
                ]
                yield Window(Passage(words[start:end], marked), places[start:end], inside, core)

    def packs(self, passages: Sequence[Passage], together: bool) -> Sequence[Pack]:
        """Join passages that follow each other, into packs of about equal size."""
        sizes, room = [self.size(passage.words) - 2 for passage in passages], self.featurizer.max_length - 2
        enough = sum(sizes) / math.ceil(max(1, sum(sizes)) / (_USUAL_FILL * room)) if together else 0
        packs, total = list[list[str]](), 0
        for passage, size in zip(passages, sizes, strict=True):
            if not packs or total >= enough or total + size > room:
                packs.append([])
                total = 0
            packs[-1] += passage.words
            total += size
        return packs

    def _cuts(self, words: Sequence[str]) -> Iterator[tuple[int, int, Span]]:
        """Return each window's first word, its end, and its own words."""
        room, edges = self.featurizer.max_length - 2, [0, *accumulate(len(self.pieces(word)) for word in words)]
        cuts, start = list[Span](), 0
        while words and (not cuts or cuts[-1][1] < len(words)):
            cuts.append((start, max(start + 1, bisect_right(edges, edges[start] + room) - 1)))
            start = max(start + 1, bisect_right(edges, edges[start] + room // 2) - 1)
        borders = [0, *((later[0] + earlier[1]) // 2 for earlier, later in pairwise(cuts)), len(words)]
        for (start, end), (first, last) in zip(cuts, pairwise(borders), strict=False):
            yield start, end, (first - start, last - start)

    def features(self, packs: Sequence[Pack]) -> Features:
        """Each pack's `length`, and for each piece its index, its word's `case` and the number of its `word`."""
        return Features.from_numpy(self.arrays(packs))

    def arrays(self, packs: Sequence[Pack]) -> dict[str, np.ndarray]:
        first, last = self.featurizer.splitter.encode("").ids
        lengths = np.array([self.size(pack) for pack in packs])
        table = np.full((len(packs), lengths.max(), 3), (last, 0, NO_WORD))
        for rows, pack, length in zip(table, packs, lengths, strict=True):
            words = [(self.pieces(word), _case(word), number) for number, word in enumerate(pack)]
            rows[1 : length - 1] = [(piece, case, number) for pieces, case, number in words for piece in pieces]
        table[:, 0, 0] = first
        return {"pieces": table[..., 0], "case": table[..., 1], "word": table[..., 2], "length": lengths}

    def labels(self, labels: Sequence[Label]) -> Features:
        """Return each label's `pieces`, and their `weights`. The name weighs as much as the description."""
        pieces, weights = (np.zeros((len(labels), _MAX_LABEL_LENGTH), kind) for kind in (np.int64, np.float32))
        for row, label in enumerate(labels):
            at = 0
            for words in (name_words(label.name), words_of(label.description)):
                label_pieces = [piece for word in words if word.isalnum() for piece in self.pieces(word)][
                    : _MAX_LABEL_LENGTH - at
                ]
                pieces[row, at : at + len(label_pieces)] = label_pieces
                weights[row, at : at + len(label_pieces)] = 1 / max(1, len(label_pieces))
                at += len(label_pieces)
        return Features.from_numpy({"pieces": pieces, "weights": weights})


@lru_cache(maxsize=100_000)
def _pieces(reader: Reader, word: str) -> list[int]:
    return reader.featurizer.split([word[:100]])[0][:_MAX_WORD_LENGTH]


def words_of(text: str) -> list[str]:
    return _WORD.findall(text)


def _words(text: str, sentence: Span, mentions: Sequence[Mention]) -> list[tuple[Span, str]]:
    """A word is cut where a mention starts or ends inside it. Invisible characters make no word."""
    edges = sorted({*sentence, *(edge for mention in mentions for edge in mention[:2])})
    found = (match for start, end in pairwise(edges) for match in _WORD.finditer(text, start, end))
    return [(match.span(), word) for match in found if (word := tidy(match[0]))]


def _case(word: str) -> int:
    if word == word.lower():
        return 0
    return 1 if word.istitle() else 2 if word.isupper() else 3
