"""Turns cues into probabilities, with weights fitted on relations that the model did not train on."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot, pad

from trainables.data.episodes import Pool
from trainables.data.tensors import Support, Texts
from trainables.encoders.precision import in_bulk
from trainables.inference.cues import CUES, Cues, alone, encode_texts
from trainables.inference.softmax import fit_softmax
from trainables.methods.base import Method

NO_THRESHOLD = 'This model has no threshold for "none of these". Teach it negative examples, and name their label.'
_MOST_RELATIONS, _MOST_SENTENCES = 40, 200  # that are encoded, so that the fit takes as long on any corpus


class _Draws(NamedTuple):
    """The episodes of a fit. `queries` are of its relations, and as many again express none of them."""

    episodes: int = 120
    shots: tuple[int, ...] = (1, 2, 3, 5, 10, 20)
    most_way: int = 10
    queries: int = 30

    @classmethod
    def within(cls, method: Method) -> "_Draws":
        draws, limits = cls(40, (1, 2, 5), 5, 5) if method.costly else cls(), method.limits
        way = limits.way or draws.most_way
        return cls(draws.episodes, (limits.shot,) if limits.shot else draws.shots, way, max(way, draws.queries))


@dataclass(frozen=True)
class Calibration:
    """Weights of the `CUES`. The defaults give the softmax of the method's logits, and no "none of these".

    `which` gives each relation's logit, if the sentence expresses one of them, and `adapted` does so from the cosines
    alone. `whether` gives each relation's log odds against "none of these": its constant term is the threshold, set
    for text of which half is "none".
    """

    which: tuple[float, ...] = alone("logit")
    adapted: tuple[float, ...] = alone("cosine")
    whether: tuple[float, ...] | None = None

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Calibration":
        weights = {name: values and tuple(map(float, values)) for name, values in saved.items()}
        if any(
            len(values or ()) != len(CUES) for name, values in weights.items() if (name, values) != ("whether", None)
        ):
            raise ValueError(f"its calibration must weigh {len(CUES)} cues")
        return cls(**weights)


def as_weights(values: tuple[float, ...]) -> Tensor:
    return torch.tensor(values, dtype=torch.float64)


def with_none(which: Tensor, whether: Tensor) -> Tensor:
    """(…, N) logits of both kinds to (…, N + 1) probabilities, of which the last is that of "none of these".

    The odds are averaged over the relations, so more relations do not by themselves make "none" less likely.
    """
    odds = whether.logsumexp(dim=-1, keepdim=True) - math.log(whether.shape[-1])
    return torch.cat([which.softmax(dim=-1) * odds.sigmoid(), (-odds).sigmoid()], dim=-1)


@in_bulk()
def calibrate(method: Method, texts: Texts, pool: Pool) -> Calibration:
    """Fit on episodes of mixed way, with even and uneven shots. The pool needs two relations of two sentences."""
    random, draws = np.random.default_rng(0), _Draws.within(method)
    chosen = np.sort(random.permutation(len(pool.names))[: max(_MOST_RELATIONS, draws.most_way)]).tolist()
    by_relation = pool.rows.split(pool.counts.tolist())
    rows = [by_relation[r][random.permutation(len(by_relation[r]))[:_MOST_SENTENCES]] for r in chosen]
    texts = Texts(texts.sentences.take(torch.cat(rows)), texts.labels.take(pool.relations[chosen]))
    texts = encode_texts(method.eval(), texts)
    groups = np.split(np.arange(len(texts.sentences)), np.cumsum([len(group) for group in rows])[:-1])

    drawn = [_episode(method, texts, groups, draws, random) for _ in range(draws.episodes)]
    cues, offsets, targets, had_none = (torch.cat(parts) for parts in zip(*drawn, strict=True))
    if not cues.isfinite().all():
        return Calibration()
    start, known = torch.zeros(len(CUES), dtype=torch.float64), targets[:, -1] == 0
    which, adapted = (
        fit_softmax(cues[known, :-1] * used, offsets[known, :-1], targets[known, :-1], start)
        for used in (1, torch.tensor([not name.startswith("logit") for name in CUES]))
    )
    whether = [fit_softmax(cues[had_none], offsets[had_none], targets[had_none], start)] if had_none.any() else []
    return Calibration(*(tuple(values.tolist()) for values in (which, adapted, *whether)))


def _episode(
    method: Method, texts: Texts, groups: list[np.ndarray], draws: _Draws, random: np.random.Generator
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Cues, offsets and targets as `fit_softmax` takes them, with "none" last; and whether "none" could occur."""
    _, choices, most, asked_of_each_kind = draws
    way = method.limits.way or int(random.integers(1 if len(groups) == 2 else 2, min(most, len(groups)) + 1))
    relations = random.permutation(len(groups))
    shots = random.choice(choices, way) if random.random() < 0.5 else np.full(way, random.choice(choices))
    support, queries = [], []
    for relation, shot in zip(relations[:way], shots, strict=True):
        rows = random.permutation(groups[relation])
        support.append(rows[: min(shot, len(rows) - 1)])
        queries.append(random.choice(rows[len(support[-1]) :], asked_of_each_kind // way))
    answers = torch.arange(way).repeat_interleave(asked_of_each_kind // way)
    if has_none := way < len(groups):
        queries.append(random.choice(np.concatenate([groups[other] for other in relations[way:]]), len(answers)))
        answers = pad(answers, (0, len(answers)), value=most)

    classes = torch.arange(way).repeat_interleave(torch.tensor([len(rows) for rows in support]))
    examples, asked = (texts.sentences.take(torch.from_numpy(np.concatenate(rows))) for rows in (support, queries))
    cues = Cues(method, Support(examples, classes, texts.labels.take(torch.from_numpy(relations[:way]))))
    offsets = as_weights((-math.log(way),) * way + (-math.inf,) * (most - way) + (0.0,))
    return (
        pad(cues.of(asked), (0, 0, 0, most + 1 - way)),
        offsets.expand(len(answers), -1),
        one_hot(answers, most + 1).double(),
        torch.full((len(answers),), has_none),
    )
