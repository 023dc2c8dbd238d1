"""The losses of one example: of its spans, of the links between its mentions, of their pairs, and of its facts.

What a source lacks need not be false. If it has the share c of what is true, then something that the network gives
the probability p goes unmarked with the probability 1 - c·p, and the loss is the logarithm of that.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, pad

from trainables.data.documents import UNTYPED
from trainables.models.extractor.entity_pairs import entity_pair_features, memberships
from trainables.models.extractor.linking import NOTHING, link_features, resolve
from trainables.models.extractor.mentions import MentionTable
from trainables.models.extractor.network import Labels, Network, at_places
from trainables.models.extractor.schema import Schema
from trainables.models.extractor.scorers import MAX_SPAN_WORDS
from trainables.recipes.extractor.examples import Example, Numbered

LOSSES = ("entity_loss", "link_loss", "relation_loss", "fact_loss")
_CONFIDENT = 0.8  # from this probability on, the network's own link for an unmarked anaphor is taken as true
_ALMOST = 1 - 1e-5  # keeps a logarithm finite
_RIVAL = 0.01  # a pair is taken to state a fact if it has this share of the likeliest pair's probability


@dataclass(frozen=True, eq=False)
class ExampleLoss:
    network: Network
    schema: Schema
    labels: Labels
    example: Example
    pretraining: bool  # the network starts from nothing, so its own answers are no guide

    def __call__(self, for_spans: Tensor, words: Tensor) -> Tensor:
        """(4,) the `LOSSES`, from the inputs of the span scorer and of the other scorers."""
        table, zero = MentionTable(self.example.passages), words.new_zeros(())
        spans, logs = self.network.spans(for_spans, self.labels.types, self.labels.background)
        entity_loss, types = self._spans(table, logs)
        entity_loss = entity_loss * self.example.coverage.spans
        if len(table) < 2 or table.traced.all():
            return torch.stack([entity_loss, zero, zero, zero])
        link_loss, entities = self._links(table, words, spans, types)
        if not (self.example.coverage.relations or self.example.facts or self.example.rejected):
            return torch.stack([entity_loss, link_loss, zero, zero])
        table, kept = table.keeping(is_kept := entities != NOTHING), np.flatnonzero(is_kept)
        members = self._tensor(memberships(entities := entities[kept])).float()
        named = members * self._tensor(~table.traced)
        types = named @ types[kept] / named.sum(dim=1, keepdim=True)
        relation_loss, stated, vectors = self._pairs(table, words, spans, types[entities], kept, entities)
        coverage = self.example.coverage
        if not (coverage.facts and coverage.in_context and self.schema.across and len(types) > 1):
            return torch.stack([entity_loss, link_loss, relation_loss, zero])
        features = entity_pair_features(table, entities, types.argmax(dim=1).cpu().numpy())
        cells = self._tensor(entities[table.pairs[0]] * len(types) + entities[table.pairs[1]])
        inputs = self._tensor(table.places), types, members, self._tensor(features), cells, stated, vectors
        (logits,) = self.network.reason(self.labels, words, spans, *inputs)
        true, apart = self._table(self.example.facts, table, entities), ~torch.eye(len(types), dtype=torch.bool)
        fact_loss = marked_loss(logits[apart], true[apart], coverage.relations)
        if self.example.rejected:
            fact_loss = fact_loss - logsigmoid(-logits[self._table(self.example.rejected, table, entities)]).sum()
        return torch.stack([entity_loss, link_loss, relation_loss, fact_loss])

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.labels.types.device)

    def _spans(self, table: MentionTable, logs: Tensor) -> tuple[Tensor, Tensor]:
        """Also return the (M, T) types of the mentions. Where a mark leaves a choice, the network makes it."""
        coverage, names = self.example.coverage, list(self.schema.types)
        unmarked = np.array([1.0, *(coverage.unmarked.get(name, 0.0) for name in names)], np.float32)
        allowed = np.ones((len(table), len(unmarked)), np.float32)
        for row, mark in zip(allowed, table.marks, strict=True):
            if not mark.traced and (kind := mark.type or UNTYPED) in names:
                row[:] = [False, *(name == kind or name in coverage.vague.get(kind, ()) for name in names)]
        (starts, ends), ends_of_passages = table.places.T, np.repeat(table.edges[1:], np.diff(table.edges))
        others = np.arange(len(logs))[:, None] + np.arange(MAX_SPAN_WORDS) < ends_of_passages[:, None]
        is_span = ~table.traced & (ends - starts <= MAX_SPAN_WORDS)
        others[starts[is_span], (ends - starts - 1)[is_span]] = False
        marked = at_places(logs, self._tensor(table.places)) + self._tensor(allowed).log()
        rest = (logs + self._tensor(unmarked).log()).logsumexp(dim=2) if unmarked[1:].any() else logs[..., 0]
        loss = -marked[self._tensor(is_span)].logsumexp(dim=1).sum() - (rest * self._tensor(others)).sum()
        return loss, marked[:, 1:].detach().softmax(dim=1)

    def _links(self, table: MentionTable, words: Tensor, spans: Tensor, types: Tensor) -> tuple[Tensor, np.ndarray]:
        """Any earlier mention of its entity is a right antecedent. Also return the (M,) entities."""
        coverage = self.example.coverage
        features, priors = link_features(table, types.argmax(dim=1).cpu().numpy())
        (learnt,) = self.network.link(self.labels, words, spans, self._tensor(table.places), self._tensor(features))
        logits = learnt + self._tensor(priors)
        entities, sure = resolve(table, logits.detach().cpu().numpy(), range(len(table)))
        is_marked = np.array([mark.entity is not None for mark in table.marks])
        known = np.where(is_marked, coverage.links or table.traced, (not self.pretraining) & (sure >= _CONFIDENT))
        right = (entities[:, None] == entities) & (priors > -1e3)
        starts_one = (entities == NOTHING) | ~right.any(axis=1)
        logs = pad(logits, (1, 0)).log_softmax(dim=1)
        right = self._tensor(np.concatenate([starts_one[:, None], right], axis=1))
        return -logs.masked_fill(~right, -1e4).logsumexp(dim=1)[self._tensor(known)].sum(), entities

    def _pairs(
        self, table: MentionTable, words: Tensor, spans: Tensor, types: Tensor, kept: np.ndarray, entities: np.ndarray
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Also return the (P, R) probabilities and the (P, W) vectors. `kept` has the rows that the mentions had.

        A fact that no triple places is stated at least once (Riedel et al., 2010), so its likeliest pairs are taken as
        true. Its other pairs may or may not state it, and have no loss.
        """
        example, places, (heads, tails) = self.example, self._tensor(table.places), table.pairs
        scored = [
            self.network.score_pairs(self.labels, words[part], spans[part], places[rows] - part.start, types[rows])
            for rows, part in table.groups()
        ]
        if not scored:
            return words.new_zeros(()), words.new_zeros(0, len(self._relations)), spans.new_zeros(0, spans.shape[2])
        related, logits, vectors = (
            torch.cat([one.flatten(0, 1) for one in part]) for part in zip(*scored, strict=True)
        )
        stated = related.sigmoid()[:, None] * logits.sigmoid() * self._tensor(heads != tails)[:, None]

        true, pairs = (
            torch.zeros_like(logits, dtype=torch.bool),
            {(*ends,): n for n, ends in enumerate(kept[table.pairs].T.tolist())},
        )
        is_related = torch.zeros_like(related, dtype=torch.bool)
        for head, relation, tail in example.triples:
            is_related[pairs[head, tail]] = True
            if relation in self._relations:
                true[pairs[head, tail], self._relations[relation]] = True
        cells = self._tensor(entities[heads] * (entities.max() + 1) + entities[tails])
        holds, unplaced = (
            self._table(facts, table, entities).flatten(0, 1) for facts in (example.facts, example.unplaced)
        )
        chances = stated.detach()
        best = torch.zeros_like(holds, dtype=chances.dtype).scatter_reduce(
            0, cells[:, None].expand_as(chances), chances, "amax"
        )
        true |= unplaced[cells] & (chances >= best[cells] * (1.0 if self.pretraining else _RIVAL)) & (chances > 0)

        is_related, may_hold = is_related | true.any(dim=1), holds[cells] & ~true & example.coverage.facts
        is_open = may_hold.any(dim=1)
        if self.schema.worded:  # such a network asks whether a pair is related either way
            reverse = [pairs[tail, head] for head, tail in pairs]
            is_related, is_open = is_related | is_related[reverse], is_open | is_open[reverse]
        # Where only sentences are annotated, nothing is known of the pairs with an anaphor.
        known = (heads != tails) & (example.coverage.facts | ~(table.traced[heads] | table.traced[tails]))
        known = self._tensor(known) & (is_related | ~is_open)
        if example.coverage.others:
            unmarked = -torch.log1p(-min(example.coverage.relations, _ALMOST) * stated[known & ~is_related])
            loss = unmarked.sum() - logsigmoid(related[known & is_related]).sum()
        else:
            loss = marked_loss(related[known], is_related[known], example.coverage.relations)
        if example.rejected:
            false = self._table(example.rejected, table, entities).flatten(0, 1)[cells]
            loss = loss - torch.log1p(-_ALMOST * stated[false]).sum()
        which = is_related[:, None] & ~may_hold if example.coverage.rivals else true
        return loss + marked_loss(logits[which], true[which], 1.0), stated, vectors

    @cached_property
    def _relations(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.schema.relations)}

    def _table(self, facts: Sequence[Numbered], table: MentionTable, entities: np.ndarray) -> Tensor:
        """(E, E, R) whether each is among the facts."""
        numbers = {mark.entity: number for mark, number in zip(table.marks, entities.tolist(), strict=True)}
        true = np.zeros((entities.max() + 1, entities.max() + 1, len(self._relations)), bool)
        for head, relation, tail in facts:
            if relation in self._relations:
                true[numbers[head], numbers[tail], self._relations[relation]] = True
        return self._tensor(true)


def marked_loss(logits: Tensor, marked: Tensor, coverage: float) -> Tensor:
    unmarked = logsigmoid(-logits)
    if coverage < 1:
        unmarked = torch.logaddexp(unmarked, logsigmoid(logits) + math.log(1 - coverage))
    return -torch.where(marked, logsigmoid(logits), unmarked).sum()
