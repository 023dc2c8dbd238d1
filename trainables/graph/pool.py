"""A sample of a graph's passages, with the triples that may be in them and the encoder's states for each."""

import random
from bisect import bisect_right
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from trainables.data.batches import batched
from trainables.data.documents import Document, Mention
from trainables.graph.database import Database
from trainables.graph.decisions import Passage, Place
from trainables.graph.passages import StoredText
from trainables.models.extractor.extractor import Extractor
from trainables.models.extractor.reading import Scorer, type_probabilities

MAX_PASSAGES, MAX_OF_ONE_TEXT, MAX_CANDIDATES = 300, 60, 3000
_FLOOR = 0.05  # the least score of a triple that the graph lacks, and that may have been missed


class Candidate(NamedTuple):
    passage: int  # the one that has its later end
    place: Place
    relation: str
    score: float
    is_stored: bool


@dataclass(frozen=True, eq=False)
class Pool:
    texts: dict[str, StoredText]
    passages: Sequence[Passage]
    candidates: Sequence[Candidate]
    states: np.ndarray | None = None  # (candidates, 3, W) unit vectors of the head, the tail and the pair

    @classmethod
    def draw(cls, database: Database, done: Collection[Passage]) -> Self:
        """This needs no model, and has only the triples that the graph holds."""
        texts, passages, candidates = dict[str, StoredText](), list[Passage](), list[Candidate]()
        for key in database.column("select hash from texts order by hash limit ?", MAX_PASSAGES + len(done)):
            if len(passages) >= MAX_PASSAGES or len(candidates) >= MAX_CANDIDATES:
                break
            texts[key] = text = StoredText.read(database, key)
            own = [passage for passage in text.passages() if passage not in done]
            own = sorted(random.Random(key).sample(own, min(len(own), MAX_OF_ONE_TEXT)))
            for _, relation, score, place in text.triples:
                start = max(place.head[0], place.tail[0])
                if (at := bisect_right(own, start, key=lambda one: one.start) - 1) >= 0 and start < own[at].end:
                    candidates.append(Candidate(len(passages) + at, place, relation, score, True))
            passages += own
        return cls(texts, passages, candidates[:MAX_CANDIDATES])

    def read_by(self, model: Extractor) -> Self:
        """Add the triples that scored too little for the graph, and the states."""
        known, candidates = {candidate[1:3] for candidate in self.candidates}, list(self.candidates)
        found = model.candidates((self._sentences(one.text, one[1:]) for one in self.passages), _FLOOR)
        for number, (passage, document) in enumerate(zip(self.passages, found, strict=True)):
            for head, relation, tail, score in document.triples:
                if ((place := Place(passage.text, head[:2], tail[:2])), relation) not in known:
                    candidates.append(Candidate(number, place, relation, score, False))
        if not (candidates := sorted(candidates, key=lambda one: (not one.is_stored, -one.score))[:MAX_CANDIDATES]):
            return self
        states = dict(self._states(model.network.scorer(), [*dict.fromkeys(one.place for one in candidates)]))
        return replace(self, candidates=candidates, states=np.stack([states[one.place] for one in candidates]))

    def _sentences(self, key: str, *spans: tuple[int, int]) -> Document:
        return Document(self.texts[key].text, sentences=tuple(self.texts[key].sentences_in(*spans)))

    def _states(self, scorer: Scorer, places: Sequence[Place]) -> Iterator[tuple[Place, np.ndarray]]:
        """Each sentence is read once. Two ends that share none have no vector as a pair."""
        ends = dict[tuple[str, tuple[int, int]], set[Mention]]()
        for text, span in ((place.text, span) for place in places for span in place[1:]):
            ends.setdefault((text, self.texts[text].sentences_in(span)[0]), set()).add(Mention(*span))
        windows = [
            (key, window)
            for (key, sentence), own in ends.items()
            for window in scorer.reader.windows(Document(self.texts[key].text, "", (*sorted(own),), (), (sentence,)))
            if window.mentions
        ]
        alone, pairs = dict[Hashable, np.ndarray](), dict[Hashable, np.ndarray]()
        for batch in batched(windows, 64):
            readings = scorer.read([[window.passage.words] for _, window in batch])
            for (key, window), reading in zip(batch, readings, strict=True):
                edges = np.array([mark[:2] for mark in window.passage.mentions])
                (logs, words, spans), cells = reading, reading.cells(edges)
                types = type_probabilities(logs[cells], scorer.schema)
                own = [(key, mention[:2]) for mention in window.mentions]
                alone |= dict(zip(own, np.asarray(spans[cells].tolist(), np.float32), strict=True))
                if len(own) > 1 and scorer.schema.linked:
                    vectors = scorer.score("relate", words, spans, edges, types)[1]
                    pairs |= {(a, b): vectors[h, t] for h, a in enumerate(own) for t, b in enumerate(own)}
        nothing = np.zeros_like(next(iter(alone.values())))
        for place in places:
            head, tail = (place.text, place.head), (place.text, place.tail)
            parts = np.stack([alone.get(head, nothing), alone.get(tail, nothing), pairs.get((head, tail), nothing)])
            yield place, parts / np.linalg.norm(parts, axis=1, keepdims=True).clip(min=1e-9)
