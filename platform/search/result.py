"""Which trials a search's model is made of, and whether the search paid. Both are kept in the search's folder."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from platform.search.journal import Journal
from platform.search.trials import checkpoints_of
from platform.tracking.records import Payoff
from trainables.evaluation.changes import gain_on_episodes
from trainables.evaluation.metrics import Score
from trainables.recipes.choosing import Finished, choose
from trainables.recipes.recipe import Recipe
from trainables.support.errors import RunError
from trainables.support.files import read_versioned, reading, write_file

FORMAT = 1  # of `result.json`, and of the `gate-scores.json` that release 3012127 left


@dataclass(frozen=True)
class Result:
    """`trials` are the winner, and any others that its weights are averaged with."""

    trials: list[int]
    payoff: Payoff | None  # None if trial 0, the defaults, left no result


_DEFAULTS = Result([0], Payoff(0.0, None, "they are the winner"))


def result_of(recipe: Recipe, journal: Journal, folder: Path, storage: str) -> Result:
    """It is chosen again only when more trials have finished. Call it only if one has."""
    complete = [number for number, trial in journal.trials.items() if trial.state == "complete"]
    earlier = _DEFAULTS
    if (file := folder / "result.json").exists():
        saved = read_versioned(file, FORMAT)
        with reading(file):
            earlier = Result(saved["trials"], saved["payoff"] and Payoff(**saved["payoff"]))
            if saved["complete"] == complete:
                return earlier
    result = _chosen(recipe, journal, folder, storage, earlier)
    write_file(file, json.dumps({"format": FORMAT, "complete": complete, **asdict(result)}))
    return result


def finished(recipe: Recipe, journal: Journal, storage: str, number: int) -> Finished:
    if not (checkpoint := checkpoints_of(storage, number).load()):
        raise RunError(f"The checkpoints of trial {number} are missing from {storage}.")
    return Finished(recipe.space.trial(journal.trials[number].params), checkpoint)


def _chosen(recipe: Recipe, journal: Journal, folder: Path, storage: str, earlier: Result) -> Result:
    numbers = [trial.number for trial in journal.finalists]
    # In a search that was extended, those that lost the earlier choice have no checkpoints left.
    kept = [number for number in numbers if checkpoints_of(storage, number).exists()] or numbers
    if kept == [0]:
        return earlier if earlier.trials == [0] else _DEFAULTS
    unpaired = (last.pooled and not last.parts for last in (journal.trials[number].history[-1] for number in kept))
    if 0 not in kept or any(unpaired):
        return Result(kept[:1], _earlier_payoff(journal, folder))
    trials = {number: finished(recipe, journal, storage, number) for number in kept}
    decided = choose(trials, recipe.measure, bool(recipe.final_run), recipe.fallbacks(trials[0].config))
    if decided.challenger == (0,):
        return _DEFAULTS
    gain, low, high = decided.gain
    return Result([*decided.trials], Payoff(gain, (low, high), recipe.deciding_data))


def _earlier_payoff(journal: Journal, folder: Path) -> Payoff | None:
    """Release 3012127 kept no parts, and only its winner's checkpoints. On episodes it kept the scores of trial 0."""
    winner, first = journal.finalists[0], journal.trials[0]
    if winner is first:
        return _DEFAULTS.payoff
    if first.state == "complete" and first.best and winner.best and winner.best.pooled:
        return Payoff(winner.best.score - first.best.score, None, "on the folds that chose it, so optimistic")
    kept = read_versioned(file, FORMAT) if (file := folder / "gate-scores.json").exists() else {}
    if not kept.keys() >= {"0", key := str(winner.number)}:
        return None
    with reading(file):
        gain, low, high = gain_on_episodes(*([Score(**score) for score in kept[one]] for one in (key, "0")))
    return Payoff(gain, (low, high), kept[key][0]["part"])
