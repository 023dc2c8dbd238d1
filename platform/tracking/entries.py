"""A run's curves, scores, settings and provenance, as MLflow takes them."""

import sys
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from mlflow.entities import Metric, Param

from platform.runs.plan import Plan
from trainables.evaluation.episodic import Score
from trainables.training.checkpoints import Validation, best_validation


def curve(history: list[Validation], known: int = 0) -> list[Metric]:
    """Of the validations after the first `known`."""
    return [
        Metric(name, value, int(point.time * 1000), point.sentences)
        for count, point in enumerate(history[known:], start=known + 1)
        for name, value in {
            "accuracy": point.accuracy,
            "accuracy_ci95": point.ci95,
            "best_accuracy": best_validation(history[:count]).accuracy,
            **point.metrics,
        }.items()
    ]


def score_metrics(part: str, scores: list[Score], when: float) -> list[Metric]:
    return [
        Metric(f"{part}_{score.key}{suffix}", value, int(when * 1000), 0)
        for score in scores
        for suffix, value in (("", score.accuracy), ("_ci95", score.ci95), ("_episodes", score.episodes))
    ]


def params(values: Mapping[str, Any]) -> list[Param]:
    return [Param(key, str(value)) for key, value in values.items()]


def provenance(plan: Plan) -> dict[str, str]:
    dataset = plan.dataset
    return {
        "space": plan.space.name,
        "data": dataset.name,
        "data_hash": dataset.corpus.hash,
        "vectors_hash": dataset.pretrained.hash,
        "split": dataset.split.name,
        "objective": plan.objective,
        "version.python": sys.version.split()[0],
        **{f"version.{name}": version(name) for name in ("relatune", "torch", "ray", "optuna", "mlflow", "numba")},
    }
