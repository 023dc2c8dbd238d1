"""FewRel 2.0's "none of the above" test: episodes in which a share of the queries express none of the N relations."""

from dataclasses import dataclass

import numpy as np
import torch

from trainables.data.episodes import Pool
from trainables.data.tensors import Support, Texts
from trainables.encoders.precision import in_bulk
from trainables.errors import InputError
from trainables.inference.calibration import NO_THRESHOLD, Calibration, as_weights, with_none
from trainables.inference.cues import Cues, encode_texts
from trainables.methods.base import Method


@dataclass(frozen=True)
class OpenScore:
    """Accuracies in percent: of all queries, with its 95% half-width over episodes, and of the two kinds apart."""

    way: int
    shot: int
    part: str
    episodes: int
    none_rate: float
    accuracy: float
    ci95: float
    known_accuracy: float
    none_accuracy: float

    def describe(self, split: str) -> str:
        return (
            f'{self.way}-way {self.shot}-shot, {100 * self.none_rate:g}% "none": '
            f"{self.accuracy:.2f} ± {self.ci95:.2f}% ({split} split, {self.part}, {self.episodes:,} episodes)"
        )


@in_bulk()
def score_open_set(
    method: Method,
    calibration: Calibration,
    texts: Texts,
    pool: Pool,
    shape: tuple[int, int, int],
    none_rate: float,
    episodes: int,
    seed: int,
) -> OpenScore:
    """Each "none" query is of a random relation outside its episode. The threshold is not told the rate.

    An episode asks as many queries of one kind as of the other, and the two accuracies are weighted by the rate.
    """
    if not 0 <= none_rate <= 1:
        raise InputError(f'The share of "none" queries must be from 0 to 1, not {none_rate}.')
    way, shot, queries = shape
    if not shot:
        raise InputError('The threshold for "none of these" needs examples, so it cannot be measured at 0-shot.')
    method.limits.check(way, shot)
    pool.check(way, shot, queries)
    if way == len(pool.names):
        raise InputError(
            f'"None" queries need a relation outside the episode, and the {pool.name} part has only {way}.'
        )
    if calibration.whether is None:
        raise InputError(NO_THRESHOLD)
    which, whether = as_weights(calibration.which), as_weights(calibration.whether)
    texts = encode_texts(method.eval(), Texts(texts.sentences.take(pool.rows), texts.labels.take(pool.relations)))
    starts, counts, random = pool.starts.numpy(), pool.counts.numpy(), np.random.default_rng(seed)
    classes = torch.arange(way).repeat_interleave(shot)
    targets = torch.stack([torch.arange(way).repeat_interleave(queries), torch.full((way * queries,), way)])

    right = np.empty((episodes, 2))
    for episode in range(episodes):
        relations, outside = np.split(random.permutation(len(counts)), [way])
        rows = np.stack([starts[r] + random.choice(counts[r], shot + queries, replace=False) for r in relations])
        others = random.choice(outside, way * queries)
        asked = np.concatenate([rows[:, shot:].ravel(), starts[others] + random.integers(counts[others])])
        examples, labels = (
            texts.sentences.take(torch.tensor(rows[:, :shot])),
            texts.labels.take(torch.tensor(relations)),
        )
        cues = Cues(method, Support(examples, classes, labels)).of(texts.sentences.take(torch.tensor(asked)))
        answers = with_none(cues @ which, cues @ whether).argmax(dim=1)
        right[episode] = (answers.view(2, -1) == targets).double().mean(dim=1).numpy()
    overall = 100 * right @ (1 - none_rate, none_rate)
    ci95 = 1.96 * overall.std(ddof=1) / episodes**0.5
    figures = (overall.mean(), ci95, *(100 * right.mean(axis=0)))
    return OpenScore(way, shot, pool.name, episodes, none_rate, *map(float, figures))
