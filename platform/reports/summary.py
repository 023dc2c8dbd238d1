"""How a search ended, and what `tune` prints of that."""

from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from platform.reports.progress import describe_params
from platform.tracking.records import Payoff, Trial
from platform.tracking.tags import Promotion
from trainables.recipes.outcome import Outcome
from trainables.training.history import best_validation


@dataclass(frozen=True, eq=False)
class Finished:
    name: str
    trials: list[Trial]
    winner: Trial
    outcome: Outcome
    promotion: Promotion
    config_file: Path
    ui_command: str
    payoff: Payoff | None  # None if trial 0 cannot be scored
    averaged: list[int]  # the trials whose weights the model is the mean of, if there are several


def summary_json(done: Finished) -> dict[str, Any]:
    promotion, result = done.promotion, done.outcome.as_json()
    return {
        "search": done.name,
        "trials": len(done.trials),
        "states": Counter(trial.state for trial in done.trials),
        "best": {
            "trial": done.winner.number,
            "averaged": done.averaged,
            "params": done.winner.params,
            "val": result["val"],
            "objective": best_validation(done.winner.history).score,
            "config": str(done.config_file),
        },
        "model": {
            "name": promotion.name,
            "version": promotion.version,
            "aliases": promotion.aliases,
            "uri": promotion.uri,
        },
        "gate": promotion.verdict,
        "payoff": done.payoff and asdict(done.payoff),
        **result,
    }


def summary_lines(done: Finished) -> list[str]:
    promotion = done.promotion
    alias = "champion" if "champion" in promotion.aliases else None
    chosen = done.winner.history[-1].pooled and done.winner.number + len(done.averaged) > 0
    return [
        f"Winner: trial {done.winner.number} of {done.name}, {describe_params(done.winner.params)}",
        *[f"  The model averages the weights of trials {', '.join(map(str, done.averaged))}."] * bool(done.averaged),
        *(f"  {line}" for line in done.outcome.lines()),
        *(["  The same validation chose this trial, so its F1 is optimistic. Only a test file's is not."] * chosen),
        f"Gain:   {done.payoff or 'unknown, since trial 0, the defaults, left no result'}",
        f"Gate:   {promotion.verdict}",
        f"Config: {done.config_file}",
        f"Model:  {promotion.uri}" + (f", also models:/{promotion.name}@{alias}" if alias else ""),
        f"MLflow: {done.ui_command}",
    ]
