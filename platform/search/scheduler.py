"""ASHA over a search's journal."""

from types import SimpleNamespace
from typing import Any

from ray.tune.schedulers import ASHAScheduler, TrialScheduler

from platform.search.journal import Trial
from trainables.training.checkpoints import best_validation

REDUCTION = 3
FIRST_RUNG = 1 / 8  # of a trial's budget


class Halving:
    """Asks Ray's ASHA whether a trial should stop.

    Every trial validates at the same numbers of sentences seen, so a count of validations is its clock. Trials are
    known by their number in the journal, which outlasts Tune's ids, and a resumed search replays its past to the rungs.
    """

    def __init__(self, validations: int) -> None:
        self.validations = validations
        grace = max(1, round(validations * FIRST_RUNG))
        self.asha = ASHAScheduler("validation", "best", "max", validations, grace, REDUCTION)
        self.heard: dict[int, int] = {}

    def should_stop(self, trial: Trial) -> bool:
        """Hear the trial's new validations. Trial 0, the space's defaults, is never stopped."""
        handle: Any = SimpleNamespace(trial_id=trial.number)
        controller: Any = None
        if trial.number not in self.heard:
            self.asha.on_trial_add(controller, handle)
        counts = range(self.heard.get(trial.number, 0) + 1, min(len(trial.history) + 1, self.validations))
        self.heard[trial.number] = len(trial.history)
        results = [{"validation": count, "best": best_validation(trial.history[:count]).accuracy} for count in counts]
        verdicts = [self.asha.on_trial_result(controller, handle, result) for result in results]
        return trial.number > 0 and len(trial.history) < self.validations and TrialScheduler.STOP in verdicts
