"""Chooses a search's result among its leading trials, the average of their weights, and the defaults.

Some data ranks the candidates. The best of them replaces the defaults only if it also leads on other data, since the
best of many looks better than it is on the data that ranked it.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from trainables.evaluation.paired import Parts, paired_gain, percent
from trainables.methods.base import Weights
from trainables.training.checkpoints import Checkpoint
from trainables.training.config import Config

FINALISTS = 3
# Runs whose other settings differ have weights that mean other things, even where their shapes agree.
_FREE = ("optimizer.", "loss.", "episodes.", "training.steps", "training.validations")
_FREE_ENDS: tuple[str, ...] = (".passes", ".batch", "dropout", ".masked", ".replaced")
_FREE_ENDS += (".negatives", ".negative_weight", ".swapped")


class Finished(NamedTuple):
    config: Config
    checkpoint: Checkpoint


class Measured(NamedTuple):
    """A candidate's score on the data that `ranks`, and on each pair of data that ranks and other data that decides."""

    ranks: Parts
    splits: Sequence[tuple[Parts, Parts]]


class Decided(NamedTuple):
    """`trials` are the result: one, or several to average. `gain` is the challenger's, with its 95% interval."""

    trials: Sequence[int]
    challenger: Sequence[int]
    gain: Sequence[float]


def choose(
    trials: Mapping[int, Finished],
    measure: Callable[[Sequence[Finished]], Measured],
    retrains: bool = False,
    starts: Sequence[Finished] = (),
) -> Decided:
    """Trial 0 ran the defaults. `measure` scores the average of some trials, which may be one.

    If the recipe `retrains` its result on all the data, the leader's luck is lost, so the average always stands for it.
    The defaults give one of the untrained `starts` if that beats trial 0, and then that is the model to beat.
    """

    @cache
    def measured(numbers: tuple[int, ...]) -> Measured:
        return measure([trials[number] for number in numbers])

    def best(ranking: Callable[[Measured], Parts]) -> tuple[int, ...]:
        leader, *others = sorted(trials, key=lambda number: (-percent(ranking(measured((number,)))), number))
        alike = [number for number in others if _can_average(trials[leader], trials[number])]
        average = leader, *sorted(alike[: FINALISTS - 1])
        return average if retrains else max((leader,), average, key=lambda numbers: percent(ranking(measured(numbers))))

    challenger = best(lambda one: one.ranks)
    defaults = max([measured((0,)), *(measure([start]) for start in starts)], key=lambda one: percent(one.ranks))
    ours, theirs = list[Sequence[float]](), list[Sequence[float]]()
    for place, (_, deciding) in enumerate(defaults.splits if challenger != (0,) else ()):
        ours += measured(best(lambda one, place=place: one.splits[place][0])).splits[place][1]  # type: ignore[misc]
        theirs += deciding
    gain = paired_gain(ours, theirs) if ours else (0.0, 0.0, 0.0)
    return Decided(challenger if gain[0] > 0 else (0,), challenger, gain)


def _can_average(one: Finished, other: Finished) -> bool:
    ours, theirs = one.config.flat(), other.config.flat()
    differing = (key for key in ours if ours[key] != theirs.get(key))
    has_weights = all(run.checkpoint.folds or not run.checkpoint.history[-1].pooled for run in (one, other))
    return has_weights and all(key.startswith(_FREE) or key.endswith(_FREE_ENDS) for key in differing)


def averaged(runs: Sequence[Weights]) -> Weights:
    """Runs from one start stay near each other, so the mean of their weights works too (Wortsman et al., 2022)."""
    if len(runs) == 1:
        return runs[0]
    return {
        name: (sum(run[name] for run in runs) / len(runs) if first.is_floating_point() else first)  # type: ignore[misc]
        for name, first in runs[0].items()
    }
