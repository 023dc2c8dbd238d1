"""The other models over word vectors. Their default runs take under 20 minutes on one core."""

from typing import Any

from search_spaces.space import Range, Space
from trainables.config import Config

# These score each query with a network of its own, so they are validated on fewer.
_FEW_EPISODES = {
    "training.validations": 4,
    "evaluation.queries": 1,
    "evaluation.episodes": 100,
    "evaluation.final_episodes": 1000,
}
_ADAM = {"optimizer.kind": "adamw", "optimizer.lr": 1e-3, "optimizer.warmup": 0.02}
_FIVE_WAY = {"episodes.way": 5, "episodes.shot": 1, "episodes.queries": 5, "episodes.batch": 4}
_ADAM_RANGES = {"optimizer.lr": Range(1e-4, 1e-2, log=True), "method.dropout": Range(0.0, 0.5)}


def _space(name: str, settings: dict[str, Any], ranges: dict[str, Range]) -> Space:
    return Space(name, Config().set({"method.kind": name, **settings}), ranges)


SPACES = (
    _space(
        "proto_hatt",
        {
            "evaluation.shots": [5],
            "training.validations": 6,
            "evaluation.episodes": 300,
            "evaluation.final_episodes": 2000,
        },
        {"optimizer.lr": Range(0.02, 1.0, log=True), "episodes.way": Range(5, 40)},
    ),
    _space("gnn", _FIVE_WAY | _ADAM | _FEW_EPISODES | {"evaluation.ways": [5]}, _ADAM_RANGES),
    _space(
        "snail", _FIVE_WAY | _ADAM | _FEW_EPISODES | {"evaluation.ways": [5], "evaluation.shots": [1]}, _ADAM_RANGES
    ),
    _space(
        "metanet",
        _FIVE_WAY | _ADAM | _FEW_EPISODES | {"evaluation.ways": [5]},
        {"optimizer.lr": _ADAM_RANGES["optimizer.lr"]},
    ),
    _space("mlman", _FIVE_WAY | _ADAM | _FEW_EPISODES | {"encoder.filters": 200}, _ADAM_RANGES),
)
