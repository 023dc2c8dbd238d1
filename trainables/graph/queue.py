"""Chooses what to ask a person next: a fact, or a whole passage.

The quick refit is a Gaussian process that corrects the model's logits, over the encoder's states of the pool's
candidates (Laplace's approximation; Rasmussen and Williams, 2006). A question is useful where the answer is in doubt,
and where nothing like it has been answered yet.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trainables.graph.decisions import Effects, Passage, Place
from trainables.graph.places import fact_at
from trainables.graph.pool import Pool
from trainables.graph.store import Store

FACTS_BETWEEN = 2  # questions about single facts, between two passages
_NEWTON_STEPS, _MAX_LABELS = 8, 500


@dataclass(frozen=True, eq=False)
class Queue:
    pool: Pool

    def next(self, store: Store, effects: Effects, skipped: Collection[str | Passage] = ()) -> str | Passage | None:
        """Give a fact's id or a passage. `skipped` has those that the person has passed over."""
        done = effects.complete
        usefulness = self.usefulness(self._labels(effects, done))
        facts = (one for one in self._facts(store, usefulness) if one not in skipped)
        passages = (one for one in self._passages(usefulness) if one not in skipped and one not in done)
        recent = [*effects.decisions.values()][-FACTS_BETWEEN:]
        is_due = len(recent) == FACTS_BETWEEN and not any(decision.passage for decision in recent)
        return (next(passages, None) if is_due else None) or next(facts, None) or next(passages, None)

    def _facts(self, store: Store, usefulness: np.ndarray) -> Iterator[str]:
        """Past the pool, the graph's other undecided facts follow, the most doubtful first."""
        for _, place, relation, _, is_stored in map(self.pool.candidates.__getitem__, np.argsort(-usefulness)):
            if is_stored and (fact := fact_at(store.database, place, relation)):
                yield fact
        yield from store.database.column(
            "select id from facts where status is null order by abs(score - 0.5) limit 500"
        )

    def _passages(self, usefulness: np.ndarray) -> list[Passage]:
        """Rank them by their use for each decision that they will take: one, and one for each fact that is shown."""
        candidates, size = self.pool.candidates, len(self.pool.passages)
        owners = np.array([one.passage for one in candidates], np.int64)
        cost = 1 + np.bincount(owners, [1.0 if one.is_stored else one.score for one in candidates], size)
        worth = np.bincount(owners, usefulness, size) / cost
        return [self.pool.passages[number] for number in np.argsort(-worth, stable=True)]

    def _labels(self, effects: Effects, complete: Collection[Passage]) -> dict[int, bool]:
        said: dict[tuple[Place | None, str], bool] = {
            (claim.place, claim.relation): status == "accepted" for _, claim, status in effects.standing()
        }
        labels = {}
        for number, (passage, place, relation, _, _) in enumerate(self.pool.candidates):
            if (place, relation) in said:
                labels[number] = said[place, relation]
            elif (own := self.pool.passages[passage]) in complete and own.holds(place):
                labels[number] = False
        return labels

    @cached_property
    def _logits(self) -> np.ndarray:
        scores = np.array([candidate.score for candidate in self.pool.candidates]).clip(0.02, 0.98)
        return np.log(scores / (1 - scores))

    @cached_property
    def _kernel(self) -> np.ndarray:
        """(N, N) how alike the model's errors on two candidates are taken to be."""
        relations = np.unique([candidate.relation for candidate in self.pool.candidates], return_inverse=True)[1]
        same = (relations[:, None] == relations).astype(np.float32)
        kernel = 0.5 + 0.5 * same + 0.5 * np.eye(len(same), dtype=np.float32)
        if (states := self.pool.states) is not None:
            heads, tails, pairs = (np.square((part @ part.T).clip(min=0)) for part in states.transpose(1, 0, 2))
            kernel += heads + tails + 2 * same * pairs
        return kernel

    def refit(self, labels: dict[int, bool]) -> tuple[np.ndarray, np.ndarray]:
        """Give the mean and the variance of each candidate's logit, after these answers."""
        known, logits = [*labels][-_MAX_LABELS:], self._logits
        across, truth = self._kernel[known].astype(float), np.array([labels[number] for number in known], float)
        among, shift = across[:, known], np.zeros(len(known))
        for _ in range(_NEWTON_STEPS):
            chances = _sigmoid(logits[known] + shift)
            noise = 1 / (chances * (1 - chances)).clip(min=0.02)
            inverse = np.linalg.inv(among + np.diag(noise))
            weights = inverse @ (shift + (truth - chances) * noise)
            shift = among @ weights
        return logits + weights @ across, self._kernel.diagonal() - (inverse @ across * across).sum(axis=0)

    def usefulness(self, labels: dict[int, bool]) -> np.ndarray:
        """Give what each candidate's answer would tell: the fall in the entropy of its logit."""
        means, variances = self.refit(labels)
        chances = _sigmoid(means)
        gain = np.log1p(variances * chances * (1 - chances))
        gain[[*labels]] = 0
        return gain


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits))
