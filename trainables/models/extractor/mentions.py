"""The mentions of some passages that follow each other, as arrays. Training and decoding both work on these."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from trainables.data.anaphors import is_anaphor, is_pronoun
from trainables.data.names import Match, defines, matches
from trainables.models.extractor.passages import Marked, Passage

MAX_MENTIONS = 300  # that are linked and related together. The work grows with the cube of their entities
NAME, DESCRIPTION, OTHER_PRONOUN, HE, SHE, IT, THEY = range(KINDS := 7)  # kinds of mention
_PRONOUNS = {
    HE: "he him his himself",
    SHE: "she her hers herself",
    IT: "it its itself",
    THEY: "they them their themselves",
}
_PRONOUN_KINDS = {word: kind for kind, words in _PRONOUNS.items() for word in words.split()}


@dataclass(frozen=True, eq=False)
class MentionTable:
    """M mentions in the order of the text. Words are numbered through all the passages."""

    passages: Sequence[Passage]

    def keeping(self, kept: np.ndarray) -> "MentionTable":
        each = iter(kept.tolist())
        return MentionTable([p._replace(mentions=[m for m in p.mentions if next(each)]) for p in self.passages])

    def __len__(self) -> int:
        return len(self.marks)

    @cached_property
    def marks(self) -> list[Marked]:
        return [mention for passage in self.passages for mention in passage.mentions]

    @cached_property
    def edges(self) -> np.ndarray:
        """The number of each passage's first word, and then the count of all."""
        return np.cumsum([0, *(len(passage.words) for passage in self.passages)])

    @cached_property
    def passage(self) -> np.ndarray:
        """(M,) the number of each mention's passage."""
        return np.repeat(np.arange(len(self.passages)), [len(passage.mentions) for passage in self.passages])

    @cached_property
    def places(self) -> np.ndarray:
        """(M, 2) words [start, end)."""
        return np.array([mark[:2] for mark in self.marks], np.int64).reshape(-1, 2) + self.edges[self.passage, None]

    @cached_property
    def traced(self) -> np.ndarray:
        return np.array([mark.traced for mark in self.marks], bool)

    @cached_property
    def names(self) -> list[str]:
        return [" ".join(passage.words[m.start : m.end]) for passage in self.passages for m in passage.mentions]

    @cached_property
    def kinds(self) -> np.ndarray:
        def kind(name: str, traced: bool) -> int:
            if is_pronoun(name):
                return _PRONOUN_KINDS.get(name.lower(), OTHER_PRONOUN)
            return DESCRIPTION if traced or is_anaphor(name) else NAME

        return np.array([kind(name, mark.traced) for name, mark in zip(self.names, self.marks, strict=True)], np.int64)

    @cached_property
    def matches(self) -> np.ndarray:
        """(M, M) the `Match` of each two mentions. Pronouns are the same if they agree, as "he" and "his" do."""
        table, pronouns = matches(self.names), self.kinds > OTHER_PRONOUN
        table[pronouns[:, None] != pronouns] = Match.NONE
        agreement = np.where(self.kinds[:, None] == self.kinds, Match.SAME, Match.SHARED)
        table = np.where(pronouns[:, None] & pronouns, agreement, table)
        for row, (first, second) in enumerate(pairwise(self.marks)):
            if self.passage[row] == self.passage[row + 1] and table[row, row + 1] != Match.SAME:
                between = self.passages[self.passage[row]].words[first.end : second.start]
                if 0 < len(between) < 4 and defines(self.names[row], " ".join(between), self.names[row + 1]):
                    one, other = table[row] == Match.SAME, table[row + 1] == Match.SAME
                    table[np.ix_(one, other)] = table[np.ix_(other, one)] = Match.DEFINED
        return table

    def groups(self) -> Iterator[tuple[slice, slice]]:
        """Yield the rows and the words of each passage that has two mentions or more."""
        rows = np.cumsum([0, *(len(passage.mentions) for passage in self.passages)]).tolist()
        for (first, after), words in zip(pairwise(rows), pairwise(self.edges.tolist()), strict=True):
            if after - first > 1:
                yield slice(first, after), slice(*words)

    @cached_property
    def pairs(self) -> np.ndarray:
        """(2, P) the rows of the heads and tails in each of the `groups`, with every mention also paired to itself."""
        grids = [np.mgrid[rows, rows].reshape(2, -1) for rows, _ in self.groups()]
        return np.concatenate([np.zeros((2, 0), np.int64), *grids], axis=1)
