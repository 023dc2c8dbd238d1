"""From the network's scores to a document's mentions and triples."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from trainables.data.corpus import Span
from trainables.data.documents import UNTYPED, Document, Mention, Triple
from trainables.data.pairs import MAX_ENTITIES
from trainables.encoders.precision import fast_arithmetic
from trainables.extraction.network import Labels, Network, at_places
from trainables.extraction.passages import Window

log = logging.getLogger(__name__)

FLOOR = 0.02  # triples are kept down to this score, so that any higher threshold can be tried on them
UNSEEN = 0.1  # multiplies the score of a relation between types that none of its examples had
_CANDIDATE, _LISTED = 0.1, 0.5  # the probability of an entity from which it is paired, and listed without a triple
_PASSAGES_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class Decoder:
    """A triple's score is the probability of its entities, of their types suiting the relation, and of the relation."""

    network: Network
    floor: float = FLOOR
    given_entities: bool = False
    unseen: float = UNSEEN

    @torch.no_grad()
    def decode(self, documents: Sequence[Document]) -> list[Document]:
        """Each with the mentions that are likelier than not, and the triples that score `floor` or more."""
        network, labels, reader = self.network, self.network.labels(), self.network.reader
        blank = [d._replace(mentions=d.mentions if self.given_entities else (), triples=()) for d in documents]
        windows = [(number, window) for number, document in enumerate(blank) for window in reader.windows(document)]
        windows.sort(key=lambda item: reader.size(item[1].passage.words))
        mentions: list[list[Mention]] = [[] for _ in documents]
        triples: list[list[Triple]] = [[] for _ in documents]
        for at in range(0, len(windows), _PASSAGES_AT_ONCE):
            group = windows[at : at + _PASSAGES_AT_ONCE]
            passages = [window.passage for _, window in group]
            states = network.states(reader.features(passages).to(network.cases.device))
            with fast_arithmetic(states.device, "float32"):
                words = network.words(states, [len(passage.words) for passage in passages])
            for (number, window), own in zip(group, words, strict=True):
                found = self._window(window, *own, labels, blank[number].source)
                mentions[number] += found[0]
                triples[number] += found[1]
        if not all(window.is_whole for _, window in windows):
            log.warning(
                "Sentences of over %d word pieces were read in overlapping windows. "
                "A relation that spans more than half of one may be missed.",
                reader.featurizer.max_length,
            )
        return [_in_order(*parts) for parts in zip(blank, mentions, triples, strict=True)]

    @cached_property
    def _plausibility(self) -> Tensor:
        return self.network.schema.plausibility(self.unseen).to(self.network.cases.device)

    def _window(
        self, window: Window, for_spans: Tensor, for_pairs: Tensor, labels: Labels, source: str
    ) -> tuple[list[Mention], list[Triple]]:
        """Only what lies in the window's own part, so that no two windows give the same."""
        spans, logs = self.network.spans(for_spans, labels.types)
        found = [entity[:2] for entity in window.passage.entities] if self.given_entities else self._spans(logs, source)
        if not found:
            return [], []
        places = torch.tensor(found, device=spans.device)
        logs = at_places(logs, places)
        types, sure = logs[:, 1:].softmax(dim=1), 1 - logs[:, 0].exp()
        names = list(self.network.schema.types)
        kinds = [None if names[kind] == UNTYPED else names[kind] for kind in types.argmax(dim=1).tolist()]
        if self.given_entities:
            numbers, sure = {name.casefold(): number for number, name in enumerate(names)}, torch.ones_like(sure)
            for row, mention in zip(types, window.mentions, strict=True):
                if (number := numbers.get((mention.type or "").casefold())) is not None:
                    row.zero_()[number] = 1
            mentions = list(window.mentions)
        else:
            edges = ((window.places[start][0], window.places[end - 1][1]) for start, end in found)
            mentions = [Mention(*span, kind) for span, kind in zip(edges, kinds, strict=True)]
        own = range(*window.own)
        listed = [
            m for m, (start, _), p in zip(mentions, found, sure.tolist(), strict=True) if p >= _LISTED and start in own
        ]
        if len(found) < 2:
            return listed, []
        related, which = self.network.score_pairs(for_pairs, spans, places, types, labels)
        suits = torch.einsum("ha,arb,tb->htr", types, self._plausibility, types)
        scores = (sure[:, None] * sure * related.sigmoid()).fill_diagonal_(0)[..., None] * suits * which.sigmoid()
        kept, relations = (scores >= self.floor) & (scores > 0), list(self.network.schema.relations)
        return listed, [
            Triple(mentions[head], relations[relation], mentions[tail], score)
            for (head, tail, relation), score in zip(kept.nonzero().tolist(), scores[kept].tolist(), strict=True)
            if (min(found[head][0], found[tail][0]) + max(found[head][1], found[tail][1]) - 1) // 2 in own
        ]

    def _spans(self, logs: Tensor, source: str) -> list[Span]:
        """The likeliest first, and each later one that crosses none of them."""
        sure = 1 - logs[..., 0].exp()
        likely = sure >= _CANDIDATE
        kept: list[Span] = []
        for start, extra in likely.nonzero()[sure[likely].argsort(descending=True, stable=True)].tolist():
            span = start, start + extra + 1
            if not any(self._clash(span, other) for other in kept):
                if len(kept) == MAX_ENTITIES:
                    log.warning("%s has a sentence of over %d entities. The likeliest were kept.", source, MAX_ENTITIES)
                    break
                kept.append(span)
        return sorted(kept)

    def _clash(self, one: Span, other: Span) -> bool:
        overlap = one[0] < other[1] and other[0] < one[1]
        nest = (one[0] - other[0]) * (one[1] - other[1]) <= 0
        return overlap and not (nest and self.network.schema.nested)


def _in_order(document: Document, mentions: Sequence[Mention], triples: Sequence[Triple]) -> Document:
    """The document with these, as they come in its text."""
    ordered = sorted(triples, key=lambda triple: (triple.head[:2], triple.tail[:2], -triple.score))
    return document._replace(mentions=tuple(sorted(mentions, key=lambda m: m[:2])), triples=tuple(ordered))
