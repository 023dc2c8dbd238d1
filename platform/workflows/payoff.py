"""Whether a search paid: its winner against trial 0, which ran the defaults."""

import json
from dataclasses import asdict
from pathlib import Path

from platform.runs.outcome import Payoff, best_of
from platform.runs.own_data import OwnPlan
from platform.runs.plan import Plan
from platform.runs.records import Trial
from platform.search.journal import Journal
from platform.search.trials import checkpoints_of
from platform.tracking.gate import gain_interval
from trainables.evaluation.metrics import Score, mean_accuracy
from trainables.files import read_versioned, reading, write_file
from trainables.launch.scoring import final_scores, with_embedder

FORMAT = 1  # of `gate-scores.json`


def payoff_of(plan: Plan | OwnPlan, journal: Journal, folder: Path, storage: str) -> Payoff | None:
    """Their scores on the gate's sentences are kept in the search's folder, and so outlast the checkpoints."""
    winner, first = journal.winner, journal.trials[0]
    assert winner and winner.best
    if winner is first:
        return Payoff(0.0, None, "they are the winner")
    if first.state != "complete" or not first.best:
        return None
    if isinstance(plan, OwnPlan):
        return Payoff(winner.best.accuracy - first.best.accuracy, None, "on the folds that chose it, so optimistic")
    file, pool = folder / "gate-scores.json", plan.dataset.validation_pools(plan.space.defaults)[1]
    kept = read_versioned(file, FORMAT) if file.exists() else {}

    def scores(trial: Trial) -> list[Score]:
        if (key := str(trial.number)) not in kept and (checkpoint := checkpoints_of(storage, trial.number).load()):
            model = best_of(plan, config := plan.space.trial(trial.params), checkpoint)
            kept[key] = [*map(asdict, with_embedder(model, final_scores, plan.task.texts, pool, config.evaluation))]
            write_file(file, json.dumps({"format": FORMAT, **kept}))
        with reading(file):
            return [Score(**score) for score in kept.get(key, ())]

    if not ((theirs := scores(first)) and (ours := scores(winner))):
        return None
    return Payoff(mean_accuracy(ours)[0] - mean_accuracy(theirs)[0], gain_interval(ours, theirs), pool.name)
