"""From the network's scores to a document's mentions, entities and triples."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trainables.data.batches import filled
from trainables.data.corpus import Span
from trainables.data.documents import Document
from trainables.data.entities import grouped
from trainables.data.pairs import MAX_ENTITIES
from trainables.models.extractor.findings import Findings
from trainables.models.extractor.mentions import MAX_MENTIONS
from trainables.models.extractor.passages import Marked, Window
from trainables.models.extractor.reading import Reading, Scorer

log = logging.getLogger(__name__)

FLOOR = 0.02  # triples are kept down to this score, so that any higher threshold can be tried on them
UNSEEN = 0.1  # multiplies the score of a relation between types that none of its examples had
_CANDIDATE = 0.1  # a span is paired with others if it is an entity with at least this probability
_PIECE_BATCH_SIZE = 4096


@dataclass(frozen=True, eq=False)
class Decoder:
    network: Scorer
    floor: float = FLOOR
    given_entities: bool = False
    unseen: float = UNSEEN

    def decode(self, sections: Sequence[Document]) -> list[Document]:
        """Give each section the mentions that are likelier than not, and the triples that score `floor` or more."""
        reader, schema = self.network.reader, self.network.schema
        blank = [one._replace(triples=(), listed=(), symmetric=tuple(sorted(schema.symmetric))) for one in sections]
        blank = blank if self.given_entities else [one._replace(mentions=(), entities=()) for one in blank]
        runs = [
            (sum(map(self._size, run)), number, run)
            for number, section in enumerate(blank)
            for run in filled(reader.windows(section), self._size, _PIECE_BATCH_SIZE)
        ]
        found: list[list[Document]] = [[] for _ in sections]
        for batch in filled(sorted(runs, key=lambda run: run[0]), lambda run: run[0], _PIECE_BATCH_SIZE):
            packs = [reader.packs([window.passage for window in run], schema.context) for _, _, run in batch]
            for (_, number, run), reading in zip(batch, self.network.read(packs), strict=True):
                found[number] += self._findings(blank[number], run, reading)
        if not all(window.is_whole for _, _, run in runs for window in run):
            log.warning(
                "Sentences of over %d word pieces were read in overlapping windows. "
                "A relation that spans more than half of one may be missed.",
                reader.featurizer.max_length,
            )
        return [_together(section, parts) for section, parts in zip(blank, found, strict=True)]

    def _size(self, window: Window) -> int:
        return self.network.reader.size(window.passage.words)

    @cached_property
    def _plausibility(self) -> np.ndarray:
        return self.network.schema.plausibility(self.unseen)

    def _findings(self, section: Document, windows: Sequence[Window], reading: Reading) -> Iterator[Document]:
        if not self.given_entities:
            windows = list(self._with_mentions(windows, reading.logs, section.source))
        stretches, first = list(filled(windows, lambda window: len(window.passage.mentions), MAX_MENTIONS)), 0
        if self.network.schema.linked and sum(any(w.passage.mentions for w in part) for part in stretches) > 1:
            log.warning(
                "%s has over %d mentions on about a page, so it was read in parts. A fact that spans two is missed.",
                *(section.source or "A text", MAX_MENTIONS),
            )
        for stretch in stretches:
            words = slice(first, first := first + sum(len(window.places) for window in stretch))
            if any(not mention.traced for window in stretch for mention in window.passage.mentions):
                part = Reading(*(table[words] for table in reading))
                findings = Findings.of(self.network, stretch, part, self.given_entities)
                yield findings.document(section, self._plausibility, self.floor)

    def _with_mentions(self, windows: Sequence[Window], logs: np.ndarray, source: str) -> Iterator[Window]:
        first = 0
        for window in windows:
            spans = self._spans(logs[first : (first := first + len(window.places))], source)
            passage = window.passage._replace(mentions=[Marked(*span) for span in spans])
            yield window._replace(passage=passage.with_anaphors() if self.network.schema.linked else passage)

    def _spans(self, logs: np.ndarray, source: str) -> list[Span]:
        """Choose the likeliest span first, and each later one that crosses none of those chosen."""
        p_entity = 1 - np.exp(logs[..., 0])
        likely = p_entity >= _CANDIDATE
        kept: list[Span] = []
        for start, extra in np.argwhere(likely)[np.argsort(-p_entity[likely], stable=True)].tolist():
            span = start, start + extra + 1
            if span[1] <= len(logs) and not any(self._conflict(span, other) for other in kept):
                if len(kept) == MAX_ENTITIES:
                    log.warning("%s has a sentence of over %d entities. The likeliest were kept.", source, MAX_ENTITIES)
                    break
                kept.append(span)
        return sorted(kept)

    def _conflict(self, one: Span, other: Span) -> bool:
        overlap = one[0] < other[1] and other[0] < one[1]
        nest = (one[0] - other[0]) * (one[1] - other[1]) <= 0
        return overlap and not (nest and self.network.schema.nested)


def _together(section: Document, parts: Sequence[Document]) -> Document:
    mentions = sorted((mention for part in parts for mention in part.mentions), key=lambda mention: mention[:2])
    triples = (triple for part in parts for triple in part.triples)
    entities = [part.entities for part in parts]
    return section._replace(
        mentions=tuple(mentions),
        triples=tuple(sorted(triples, key=lambda triple: (triple.head[:2], triple.tail[:2], -triple.score))),
        entities=entities[0] if len(parts) == 1 else grouped(section._replace(mentions=()), entities),
    )
