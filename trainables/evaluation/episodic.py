"""Accuracy over episodes. Each sentence is encoded once, and the episodes are the same for every model."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from trainables.config import EvaluationConfig
from trainables.data.episodes import Episodes, Pool
from trainables.data.rng import EpisodeRng
from trainables.data.tensors import Features, Texts
from trainables.distributed import SINGLE_PROCESS, ProcessGroup
from trainables.encoders.precision import in_bulk
from trainables.methods.base import Method

SEED = 2**31 - 1
_SENTENCES_AT_ONCE = 1024
_EPISODES_AT_ONCE = 4096  # drawn together; they are scored in smaller groups that stay in a CPU's cache
_SCORED_AT_ONCE = {"cpu": 2**13, "cuda": 2**18}  # sentences


@dataclass(frozen=True)
class Score:
    """Accuracy in percent, with the half-width of its 95% interval over episodes."""

    way: int
    shot: int
    part: str
    episodes: int
    accuracy: float
    ci95: float
    by_relation: dict[str, float]
    sameness: float  # the share of queries answered as their episode's first is: 1 after a collapse, NaN after a NaN

    @property
    def key(self) -> str:
        return f"{self.way}w{self.shot}s"

    def describe(self, split: str) -> str:
        return (
            f"{self.way}-way {self.shot}-shot: {self.accuracy:.2f} ± {self.ci95:.2f}% "
            f"({split} split, {self.part}, {self.episodes:,} episodes)"
        )


def mean_accuracy(scores: list[Score]) -> tuple[float, float]:
    """The objective: the mean over settings, and its interval. Each setting has episodes of its own."""
    return sum(score.accuracy for score in scores) / len(scores), math.hypot(*(s.ci95 for s in scores)) / len(scores)


class Evaluator:
    """Scores one method, as it is now, on one pool. A team shares out both the sentences and the episodes."""

    @torch.no_grad()
    @in_bulk()
    def __init__(self, method: Method, texts: Texts, pool: Pool, group: ProcessGroup = SINGLE_PROCESS) -> None:
        self.method, self.group, self.device = method.eval(), group, pool.rows.device
        mine = texts.sentences.take(group.share(pool.rows))
        chunks = [method.precompute(chunk) for chunk in mine.chunks(_SENTENCES_AT_ONCE)]
        arrays = {name: group.join(torch.cat([chunk[name] for chunk in chunks])) for name in chunks[0].arrays}
        self.texts = Texts(Features(arrays), method.precompute_labels(texts.labels.take(pool.relations)))
        # From here on, rows and relations are numbered within the pool.
        rows, relations = (torch.arange(len(items), device=self.device) for items in (pool.rows, pool.relations))
        self.pool = replace(pool, rows=rows, relations=relations)

    def logits(
        self, way: int, shot: int, queries: int, episodes: int, seed: int = SEED
    ) -> Iterator[tuple[Episodes, Tensor]]:
        """This worker's episodes in groups, each with its (E, N·Q, N) logits."""
        self.method.limits.check(way, shot)
        self.pool.check(way, shot, queries)
        first = (way * 2**12 + shot) * 2**32  # so that no two settings share an episode
        size = max(1, _SCORED_AT_ONCE[self.device.type] // (way * (shot + queries)))
        for numbers in self.group.share(first + torch.arange(episodes, device=self.device)).split(_EPISODES_AT_ONCE):
            if len(numbers):
                drawn = self.pool.draw(EpisodeRng(seed, numbers), way, shot, queries)
                for relations, rows in zip(drawn.relations.split(size), drawn.rows.split(size), strict=True):
                    group = Episodes(relations, rows, shot)
                    with torch.no_grad(), in_bulk():
                        logits = self.method.score_episodes(self.texts, group)
                    yield group, logits

    def score(self, way: int, shot: int, queries: int, episodes: int, seed: int = SEED) -> Score:
        names = self.pool.names
        totals = torch.zeros(2 * len(names) + 2, dtype=torch.float64, device=self.device)
        right, asked, (squares, same) = totals[: len(names)], totals[len(names) : -2], totals[-2:]
        for group, logits in self.logits(way, shot, queries, episodes, seed):
            best = logits.max(dim=-1)
            hits = (best.indices == group.targets).view(-1, way, queries).sum(dim=-1).double() / queries
            right.index_add_(0, group.relations.flatten(), hits.flatten())
            asked.index_add_(0, group.relations.flatten(), torch.ones_like(hits).flatten())
            squares += hits.mean(dim=1).square().sum()
            same += ((best.indices == best.indices[:, :1]) + 0 * best.values).mean(dim=1).sum()
        self.group.sum(totals)
        mean = float(right.sum() / asked.sum())
        ci95 = 1.96 * math.sqrt(max(0.0, float(squares) / episodes - mean**2) / max(1, episodes - 1))
        pairs = zip(names, right.tolist(), asked.tolist(), strict=True)
        by_relation = {name: 100 * hits / count for name, hits, count in pairs if count}
        return Score(way, shot, self.pool.name, episodes, 100 * mean, 100 * ci95, by_relation, float(same) / episodes)

    def scores(self, config: EvaluationConfig, episodes: int) -> list[Score]:
        return [self.score(way, shot, config.queries, episodes) for way, shot in config.settings]
