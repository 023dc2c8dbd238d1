"""A search as pictures and importances. No user's text is drawn: the page sets that as HTML, in the reader's fonts."""

import io
import warnings
from itertools import accumulate

import matplotlib
import optuna
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from platform.search.journal import Journal, Trial
from trainables.training.checkpoints import best_validation

FEWEST_FOR_IMPORTANCES = 5  # trials
_COLOURS = {"winner": "#0b62c4", "complete": "#56616e", "stopped": "#b4bcc6", "failed": "#c2402f"}


def learning_curves(journal: Journal) -> bytes:
    """An SVG of every trial's validations, with the winner's interval."""
    axes = _axes("Training sentences seen")
    for kind, trials in _by_kind(journal).items():
        for count, trial in enumerate(trial for trial in trials if trial.history):
            seen, accuracy = [p.sentences for p in trial.history], [p.accuracy for p in trial.history]
            width, label = (2, f"winner, trial {trial.number}") if kind == "winner" else (1, kind)
            style = {"color": _COLOURS[kind], "lw": width, "ms": 2 * width + 1, "zorder": width + 1}
            axes.plot(seen, accuracy, "o-", markevery=[-1], label=None if count else label, **style)  # type: ignore[arg-type]
            if kind == "winner":
                low, high = ([p.accuracy + sign * p.ci95 for p in trial.history] for sign in (-1, 1))
                axes.fill_between(seen, low, high, color=_COLOURS[kind], alpha=0.2, lw=0)
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return _svg(axes)


def history(journal: Journal) -> bytes:
    """An SVG of each trial's best accuracy. A failed trial has none, and is marked on the axis."""
    axes = _axes("Trial")
    for kind, trials in _by_kind(journal).items():
        numbers, colour = [trial.number for trial in trials], _COLOURS[kind]
        if kind == "failed":
            on_axis = axes.get_xaxis_transform()
            axes.plot(numbers, [0] * len(numbers), "x", color=colour, label=kind, transform=on_axis, clip_on=False)
        else:
            best = [best_validation(trial.history) for trial in trials]
            accuracy, ci95 = [point.accuracy for point in best], [point.ci95 for point in best]
            axes.errorbar(numbers, accuracy, ci95, fmt="o", ms=5, lw=1, color=colour, label=kind)
    if complete := [trial for trial in journal.trials.values() if trial.state == "complete"]:
        so_far = list(accumulate((best_validation(trial.history).accuracy for trial in complete), max))
        ends = [*(trial.number for trial in complete), max(journal.trials)]
        axes.step(ends, [*so_far, so_far[-1]], where="post", lw=1, color=_COLOURS["winner"], label="best so far")
    axes.set_xlim(-0.5, len(journal.trials) - 0.5)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return _svg(axes)


def importances(journal: Journal) -> dict[str, float]:
    """Optuna's PED-ANOVA for reaching the best quarter of the trials, or nothing when they are too few.

    Optuna leaves out stopped trials, which are most of the bad ones, so here they count with their best accuracy.
    """
    study = optuna.create_study(direction="maximize")
    for frozen in journal.study.trials:
        trial = journal.trials.get(frozen.number)
        if trial and trial.best and trial.state in ("complete", "stopped"):
            varied = {key: span for key, span in frozen.distributions.items() if not span.single()}
            params = {key: frozen.params[key] for key in varied}
            study.add_trial(optuna.trial.create_trial(params=params, distributions=varied, value=trial.best.accuracy))
    if len(study.trials) < FEWEST_FOR_IMPORTANCES or not study.trials[0].params:
        return {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.25)
        return optuna.importance.get_param_importances(study, evaluator=evaluator)


def _by_kind(journal: Journal) -> dict[str, list[Trial]]:
    winner, kinds = journal.winner, {kind: list[Trial]() for kind in _COLOURS}
    for trial in journal.trials.values():
        if trial.state == "failed" or (trial.history and trial.state != "running"):
            kinds["winner" if trial is winner else trial.state].append(trial)
    return {kind: trials for kind, trials in kinds.items() if trials}


def _axes(across: str) -> Axes:
    axes = Figure(figsize=(5.6, 3.3)).add_axes((0.11, 0.14, 0.87, 0.76))
    axes.set(xlabel=across, ylabel="Validation accuracy (%)", axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e6e9ed")
    return axes


def _svg(axes: Axes) -> bytes:
    axes.legend(
        loc="lower left", bbox_to_anchor=(-0.1, 1), ncols=5, frameon=False, fontsize=9, columnspacing=1, handlelength=1
    )
    picture, figure = io.BytesIO(), axes.figure
    assert isinstance(figure, Figure)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "relatune"}):
        figure.savefig(picture, format="svg", metadata={"Date": None})
    return picture.getvalue()
