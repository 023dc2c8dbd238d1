"""What a person sees while a search runs: one live table on a terminal, and plain lines anywhere else."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.live import Live
from rich.table import Table
from rich.text import Text

from platform.cli.output import console
from platform.search.journal import Journal, Trial

_STYLES = {"running": "", "complete": "green", "stopped": "dim", "failed": "red"}


@contextmanager
def watching(journal: Journal, at_once: int) -> Iterator[None]:
    if not console.is_terminal:
        journal.listeners.append(lambda trial: console.print(_line(journal, trial)))
        yield
        return

    def tell_failure(trial: Trial) -> None:
        if trial.state == "failed":
            console.print(f"Trial {trial.number} failed. {trial.note}", style="red")

    journal.listeners.append(tell_failure)
    with Live(
        console=console,
        get_renderable=lambda: table(journal, at_once, console.height - 7),
        refresh_per_second=1,
        redirect_stdout=False,
        redirect_stderr=False,
    ):
        yield


def describe_params(params: Mapping[str, Any]) -> str:
    return " ".join(f"{key}={_value(value)}" for key, value in params.items()) or "the defaults"


def table(journal: Journal, at_once: int, most_rows: int) -> Table:
    """When the trials do not all fit, it keeps the running ones, the best and the newest."""
    trials = list(journal.trials.values())
    best = max(
        trials, key=lambda trial: trial.best.accuracy if trial.best and trial.state != "failed" else 0, default=None
    )
    shown = sorted(trials, key=lambda trial: (trial.state != "running", trial is not best, -trial.number))[
        : max(1, most_rows)
    ]
    ended = sum(trial.state != "running" for trial in trials)
    left = _search_left(journal, trials, at_once)
    caption = f"{ended} of {journal.budget} trials ended" + (f", about {_clock(left)} left" if left else "")
    grid = Table(box=box.SIMPLE_HEAD, caption=caption, caption_justify="left", pad_edge=False)
    settings = [key.rpartition(".")[2] for key in journal.space.ranges]
    for heading in ("trial", *settings, "progress", "best accuracy", "time left"):
        grid.add_column(heading, justify="right", no_wrap=True)
    for trial in sorted(shown, key=lambda trial: trial.number):
        left = _trial_left(journal, trial)
        cells = (
            str(trial.number),
            *(_value(trial.params.get(key, "")) for key in journal.space.ranges),
            f"{_progress(journal, trial):.0%}",
            f"{trial.best.accuracy:.2f} ± {trial.best.ci95:.2f}" if trial.best else "",
            trial.state if trial.state != "running" else _clock(left) if trial.history else "starting",
        )
        grid.add_row(*map(Text, cells), style=f"{_STYLES[trial.state]} {'bold' if trial is best else ''}")
    return grid


def _line(journal: Journal, trial: Trial) -> str:
    best = f", best {trial.best.accuracy:.2f} ± {trial.best.ci95:.2f}%" if trial.best else ""
    if trial.state != "running":
        return f"trial {trial.number} {trial.state}{best}" + (f": {trial.note}" if trial.note else "")
    if not trial.history:
        return f"trial {trial.number} started: {describe_params(trial.params)}"
    return f"trial {trial.number} at {_progress(journal, trial):.0%}{best}, {_clock(_trial_left(journal, trial))} left"


def _progress(journal: Journal, trial: Trial) -> float:
    training = journal.space.defaults.training
    return len(trial.history) / min(training.validations, training.steps)


def _trial_left(journal: Journal, trial: Trial) -> float:
    """Seconds, if it runs to its end."""
    if not trial.history or trial.state != "running":
        return 0
    last = trial.history[-1]
    return max(0, last.seconds / _progress(journal, trial) - last.seconds - (time.time() - last.time))


def _search_left(journal: Journal, trials: list[Trial], at_once: int) -> float:
    """Seconds, supposing that the trials to come cost what those that have ended did."""
    costs = [trial.history[-1].seconds for trial in trials if trial.history and trial.state != "running"]
    if not costs:
        return 0
    running = [_trial_left(journal, trial) for trial in trials]
    return max(*running, (sum(running) + (journal.budget - len(trials)) * sum(costs) / len(costs)) / at_once)


def _value(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def _clock(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02}"
