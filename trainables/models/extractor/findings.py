"""What a network finds in a stretch of sentences: first entities, and then the triples that state facts about them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from trainables.data.documents import UNTYPED, Document, Entity, Mention, Triple
from trainables.data.entities import entity_of
from trainables.data.names import Match
from trainables.data.sections import nearest_pair
from trainables.models.extractor.entity_pairs import entity_pair_features, memberships
from trainables.models.extractor.linking import NOTHING, link_features, name_keys, resolve
from trainables.models.extractor.mentions import NAME, MentionTable
from trainables.models.extractor.passages import Window
from trainables.models.extractor.reading import Reading, Scorer, type_probabilities

_LISTED = 0.5  # from this probability on, a mention is listed even if it is in no triple
_NAMING = 0.97  # a mention may name its entity if it has this share of the likeliest one's probability
Scored = tuple[int, int, int, float]  # the rows of a head and a tail, the number of a relation, and the score


@dataclass(frozen=True, eq=False)
class Findings:
    """A triple's score is the probability of its ends, of their types suiting the relation, and of the relation."""

    network: Scorer
    windows: Sequence[Window]
    reading: Reading
    given: bool  # the mentions are the document's own
    table: MentionTable
    entities: np.ndarray  # (M,) the number of each mention's entity
    sure: np.ndarray  # (M,) the probability of each mention
    types: np.ndarray  # (E, T) the probabilities of each entity's types

    @classmethod
    def of(cls, network: Scorer, windows: Sequence[Window], reading: Reading, given: bool) -> Self:
        """At least one of the windows' mentions must be no traced anaphor."""
        table = MentionTable([window.passage for window in windows])
        types = type_probabilities(logs := reading.logs[reading.cells(table.places)], network.schema)
        sure = np.ones(len(table), np.float32) if given else 1 - np.exp(logs[:, 0])
        numbers = {name.casefold(): number for number, name in enumerate(network.schema.types)}
        for row, mark in zip(types, table.marks, strict=True):
            if (number := numbers.get((mark.type or "").casefold())) is not None:
                row[:] = np.arange(len(row)) == number
        if not network.schema.linked:
            return cls(network, windows, reading, given, table, np.arange(len(table)), sure, types)

        features, logits = link_features(table, likeliest := types.argmax(axis=1))
        if len(table) > 1:
            logits = logits + network.score("link", reading.words, reading.spans, table.places, features)[0]
        entities, linked = resolve(table, logits, name_keys(table, likeliest))
        kept, sure = entities != NOTHING, sure * ~table.traced
        weights = memberships(entities) * sure
        sure = np.where(table.traced, linked * np.append(weights.max(axis=1), 0)[entities], sure).astype(np.float32)
        types = weights @ types / weights.sum(axis=1, keepdims=True)
        return cls(network, windows, reading, given, table.keeping(kept), entities[kept], sure[kept], types)

    def document(self, section: Document, plausibility: np.ndarray, floor: float) -> Document:
        """Give the section with these findings. Of overlapping windows, each word counts in the one that it centres."""
        mentions, relations = self._mentions, list(self.network.schema.relations)
        best = dict[tuple[int, int, int], float]()
        for head, tail, relation, score in self._triples(plausibility, floor) if len(self.table) > 1 else ():
            key = self._named[head], self._named[tail], relation
            if key[0] != key[1]:
                best[key] = max(score, best.get(key, 0.0))
        is_listed = (self.sure >= _LISTED) & ~self.table.traced & self._is_central(self.table.places[:, 0], slice(None))
        listed = np.flatnonzero(is_listed).tolist()
        shown = {*listed, *(row for key in best for row in key[:2])}
        return section._replace(
            mentions=tuple(mentions[row] for row in listed),
            triples=tuple(Triple(mentions[h], relations[r], mentions[t], score) for (h, t, r), score in best.items()),
            entities=tuple(self._entities(section, shown)) if self.network.schema.linked else (),
        )

    @cached_property
    def _mentions(self) -> list[Mention]:
        if self.given:
            return [mention for window in self.windows for mention in window.mentions]
        names = [None if name == UNTYPED else name for name in self.network.schema.types]
        kinds = self.types.argmax(axis=1)[self.entities].tolist()
        each = zip(self.table.passage.tolist(), self.table.marks, kinds, strict=True)
        spans = ((self.windows[number].characters(mark), names[kind]) for number, mark, kind in each)
        return [Mention(start, end, kind) for (start, end), kind in spans]

    @cached_property
    def _rows(self) -> list[np.ndarray]:
        """The mentions of each entity."""
        return [np.flatnonzero(row) for row in memberships(self.entities)]

    @cached_property
    def _naming(self) -> list[list[int]]:
        """The mentions that may name each entity."""
        sure, matches, naming = self.sure * ~self.table.traced, self.table.matches, []
        for rows in self._rows:
            own = sure[rows] * ((self.table.kinds[rows] == NAME) + 1e-3)
            support = (matches[np.ix_(rows, rows)] == Match.SAME) @ own
            usual = matches[rows[(support * own).argmax()], rows]
            is_sure = own >= _NAMING * own.max()
            naming.append(rows[(usual == Match.SAME) & (own > 0) | ((usual >= Match.FIRST) & is_sure)].tolist())
        return naming

    @cached_property
    def _named(self) -> list[int]:
        """For an anaphor, the last name of its entity in the same sentence. For any other mention, itself."""
        last, named = dict[tuple[int, int], int](), list[int]()
        for row, key in enumerate(zip(self.entities.tolist(), self.table.passage.tolist(), strict=True)):
            if not self.table.traced[row]:
                last[key] = row
            named.append(last.get(key, row))
        return named

    def _entities(self, section: Document, shown: set[int]) -> Iterator[Entity]:
        for rows, naming in zip(self._rows, self._naming, strict=True):
            if not shown.isdisjoint(rows.tolist()):
                kept = [row for row in rows.tolist() if row in shown or row in naming or self.table.traced[row]]
                yield entity_of(section, [self._mentions[row] for row in kept], [self._mentions[row] for row in naming])

    def _is_central(self, words: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
        """Whether these words are in the cores of those mentions' windows."""
        cores = (np.array([window.core for window in self.windows]) + self.table.edges[:-1, None])[self.table.passage]
        return (cores[rows, 0] <= words) & (words < cores[rows, 1])

    def _triples(self, plausibility: np.ndarray, floor: float) -> Iterator[Scored]:
        table, schema, types = self.table, self.network.schema, self.types[self.entities]
        stated, vectors, fits = [], list[np.ndarray](), []
        for rows, words in table.groups():
            inputs = self.reading.words[words], self.reading.spans[words], table.places[rows] - words.start, types[rows]
            chances, *more = self.network.score("relate", *inputs)
            fit = _type_fit(types[rows], plausibility)
            stated.append(chances.reshape(-1, chances.shape[2]))
            vectors += (one.reshape(-1, one.shape[2]) for one in more)
            fits.append((fit * self._lead(chances * fit)).reshape(stated[-1].shape))
        (heads, tails), nothing = table.pairs, np.zeros((0, len(schema.relations)), np.float32)
        (starts, ends), is_one = table.places.T, self.entities[heads] == self.entities[tails]
        middles = (np.minimum(starts[heads], starts[tails]) + np.maximum(ends[heads], ends[tails]) - 1) // 2
        both = self.sure[heads] * self.sure[tails] * (heads != tails)
        chances = np.concatenate([nothing, *stated]) * (both > 0)[:, None]
        scores = (both * self._is_central(middles, heads))[:, None] * chances * np.concatenate([nothing, *fits])
        scores[is_one] *= np.array([name in schema.reflexive for name in schema.relations])
        if schema.across and len(self.types) > 1:
            facts = self._facts(chances * np.minimum(1, 2 * both[:, None]), vectors, plausibility)
            yield from self._evidence(facts, scores, floor)
            scores = scores * is_one[:, None]
        for pair, relation in np.argwhere((scores >= floor) & (scores > 0)).tolist():
            yield int(heads[pair]), int(tails[pair]), relation, float(scores[pair, relation])

    def _facts(self, stated: np.ndarray, vectors: Sequence[np.ndarray], plausibility: np.ndarray) -> np.ndarray:
        """(E, E, R) scores. A graph takes no empty input, so there are two more pairs, in a cell that is not read."""
        table, size, members = self.table, len(self.types), memberships(self.entities)
        cells = np.append(self.entities[table.pairs[0]] * size + self.entities[table.pairs[1]], [0, 0])
        pairs = np.concatenate([*vectors, np.zeros((2, self.reading.spans.shape[2]), np.float32)])
        features = entity_pair_features(table, self.entities, self.types.argmax(axis=1))
        inputs = members.astype(np.float32), features, cells, np.pad(stated, ((0, 2), (0, 0))), pairs
        (logits,) = self.network.score("reason", *self.reading[1:], table.places, self.types, *inputs)
        sure = (members * self.sure).max(axis=1)
        both = sure[:, None] * sure * ~np.eye(size, dtype=bool)
        scores = both[..., None] * _type_fit(self.types, plausibility) / (1 + np.exp(-logits.clip(min=-60)))
        return scores * self._lead(scores)

    def _lead(self, scores: np.ndarray) -> np.ndarray | float:
        """Give each of (N, N, R) scores as a share of its pair's best, either way round, if relations are described.

        A sentence that states one of those gives some score to any that is worded like it.
        """
        if not self.network.schema.described:
            return 1.0
        best = scores.max(axis=2, keepdims=True)
        return scores / np.maximum(best, best.transpose(1, 0, 2)).clip(min=1e-9)

    def _evidence(self, facts: np.ndarray, scores: np.ndarray, floor: float) -> Iterator[Scored]:
        """A fact's score goes to its best triple. With none in one sentence, it goes to the nearest two names."""
        (heads, tails), shared = self.table.pairs.tolist(), defaultdict(list)
        for pair, ends in enumerate(zip(*self.entities[self.table.pairs].tolist(), strict=True)):
            shared[ends].append(pair)
        rows = {mention: row for row, mention in enumerate(self._mentions)}
        for head, tail, relation in np.argwhere((facts >= floor) & (facts > 0)).tolist():
            score = float(facts[head, tail, relation])
            if not (pairs := shared.get((head, tail))):
                one, other = nearest_pair(*([self._mentions[row] for row in self._naming[end]] for end in (head, tail)))
                yield rows[one], rows[other], relation, score
                continue
            best = pairs[(own := scores[pairs, relation]).argmax()]
            for pair, stated in zip(pairs, own.tolist(), strict=True):
                if pair == best or (stated >= floor and stated > 0):
                    yield heads[pair], tails[pair], relation, score if pair == best else min(score, stated)


def _type_fit(types: np.ndarray, plausibility: np.ndarray) -> np.ndarray:
    """(heads, tails, relations) how well (M, T) types suit each relation. The likeliest are shown, so they must."""
    fit, likeliest = types @ np.tensordot(types, plausibility, 1).transpose(0, 2, 1), types.argmax(axis=1)
    return fit * (plausibility[likeliest][:, :, likeliest].transpose(0, 2, 1) > 0)
