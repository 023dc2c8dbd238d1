"""What a person sees while a search runs: one live table on a terminal, and plain lines anywhere else."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from statistics import fmean
from typing import Any

from rich import box
from rich.live import Live
from rich.table import Table
from rich.text import Text

from platform.cli.output import console
from platform.tracking.records import SearchRecord, Trial
from trainables.recipes.choosing import FINALISTS
from trainables.support.progress import clock, heartbeat

_STYLES = {"running": "", "complete": "green", "stopped": "dim", "failed": "red"}


@contextmanager
def watching(search: SearchRecord, at_once: int, final_run: float = 0.0) -> Iterator[Callable[[Trial], None]]:
    """Gives the function to call whenever a trial changes. `final_run` is the recipe's."""
    has_estimate = False

    def tell(trial: Trial) -> None:
        nonlocal has_estimate
        console.print(_line(search, trial))
        if not has_estimate and (left := _search_left(search, list(search.trials.values()), at_once, final_run)):
            console.print(f"Search time: about {clock(left)}, less if trials are stopped. See --trials and --time.")
            has_estimate = True

    if not console.is_terminal:
        with heartbeat(lambda: console.print(_caption(search, list(search.trials.values()), at_once, final_run))):
            yield tell
        return

    def tell_failure(trial: Trial) -> None:
        if trial.state == "failed":
            console.print(f"Trial {trial.number} failed. {trial.note}", style="red")

    with Live(
        console=console,
        get_renderable=lambda: table(search, at_once, console.height - 7, final_run),
        refresh_per_second=1,
        redirect_stdout=False,
        redirect_stderr=False,
    ):
        yield tell_failure


def describe_params(params: Mapping[str, Any]) -> str:
    return " ".join(f"{key}={_value(value)}" for key, value in params.items()) or "the defaults"


def table(search: SearchRecord, at_once: int, most_rows: int, final_run: float = 0.0) -> Table:
    """When the trials do not all fit, it keeps the running ones, the best and the newest."""
    trials = list(search.trials.values())
    best = max(trials, key=lambda one: one.best.score if one.best and one.state != "failed" else 0, default=None)
    ranked = sorted(trials, key=lambda trial: (trial.state != "running", trial is not best, -trial.number))
    shown = ranked[: max(1, most_rows)]
    caption = _caption(search, trials, at_once, final_run)
    grid = Table(box=box.SIMPLE_HEAD, caption=caption, caption_justify="left", pad_edge=False)
    settings = [key.rpartition(".")[2] for key in search.space.ranges]
    for heading in ("trial", *settings, "progress", f"best {search.metric}", "time left"):
        grid.add_column(heading, justify="right", no_wrap=True)
    for trial in sorted(shown, key=lambda trial: trial.number):
        left = _trial_left(search, trial)
        cells = (
            str(trial.number),
            *(_value(trial.params.get(key, "")) for key in search.space.ranges),
            f"{_progress(search, trial):.0%}",
            f"{trial.best.score:.2f} ± {trial.best.ci95:.2f}" if trial.best else "",
            trial.state if trial.state != "running" else clock(left) if trial.history else "starting",
        )
        grid.add_row(*map(Text, cells), style=f"{_STYLES[trial.state]} {'bold' if trial is best else ''}")
    return grid


def _caption(search: SearchRecord, trials: list[Trial], at_once: int, final_run: float) -> str:
    ended, left = sum(trial.state != "running" for trial in trials), _search_left(search, trials, at_once, final_run)
    return f"{ended} of {search.budget} trials ended" + (f", about {clock(left)} left" if left else "")


def _line(search: SearchRecord, trial: Trial) -> str:
    best = f", best {trial.best.score:.2f} ± {trial.best.ci95:.2f}%" if trial.best else ""
    if trial.state != "running":
        return f"trial {trial.number} {trial.state}{best}" + (f": {trial.note}" if trial.note else "")
    if not trial.history:
        return f"trial {trial.number} started: {describe_params(trial.params)}"
    return f"trial {trial.number} at {_progress(search, trial):.0%}{best}, {clock(_trial_left(search, trial))} left"


def _progress(search: SearchRecord, trial: Trial) -> float:
    return len(trial.history) / search.validations


def _trial_left(search: SearchRecord, trial: Trial) -> float:
    """Estimate the seconds until the trial's end."""
    if not trial.history or trial.state != "running":
        return 0
    last = trial.history[-1]
    return max(0, last.seconds / _progress(search, trial) - last.seconds - (time.time() - last.time))


def _search_left(search: SearchRecord, trials: list[Trial], at_once: int, final_run: float) -> float:
    """Estimate the seconds left, if later trials cost what the ended ones did, or else the running ones."""
    costs = [trial.history[-1].seconds for trial in trials if trial.history and trial.state != "running"]
    costs = costs or [trial.history[-1].seconds / _progress(search, trial) for trial in trials if trial.history]
    if not costs:
        return 0
    running = [_trial_left(search, trial) for trial in trials]
    left = max(*running, (sum(running) + (search.budget - len(trials)) * fmean(costs)) / at_once)
    validation = fmean(trial.history[-1].seconds / len(trial.history) for trial in trials if trial.history)
    return left + min(search.budget, FINALISTS) * final_run * validation  # the leaders then train in turn


def _value(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)
