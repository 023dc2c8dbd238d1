"""The Optuna journal: the record of a search, from which it is resumed. A trial's identity is its number here."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import optuna
from optuna.pruners import SuccessiveHalvingPruner
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import FrozenTrial, TrialState

from platform.tracking.records import MIN_TRIALS_FOR_IMPORTANCES, SearchRecord, State, Trial
from search_spaces import Choice, Range, Space
from trainables.evaluation.paired import paired_gain
from trainables.support.files import reading
from trainables.training.history import Validation, best_validation

REDUCTION = 3  # one trial in this many goes on from a rung
FIRST_RUNG = 1 / 8  # of a trial's validations
EVIDENCE = 80  # percent: a trial is stopped only if this interval of its lag leaves out zero
_STATES: dict[State, TrialState] = {
    "running": TrialState.RUNNING,
    "complete": TrialState.COMPLETE,
    "stopped": TrialState.PRUNED,
    "failed": TrialState.FAIL,
}


class Journal(SearchRecord):
    """Only one process may have it open. `listeners` hear of every change to a trial."""

    def __init__(self, path: Path, space: Space, budget: int) -> None:
        super().__init__(space, budget, {})
        self.listeners: list[Callable[[Trial], None]] = []
        _repair(path)
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        with reading(path):
            storage = JournalStorage(JournalFileBackend(str(path)))
        # Every trial validates at the same numbers of sentences seen, so a count of validations is ASHA's clock.
        first_rung = max(1, round(self.validations * FIRST_RUNG))
        pruner = SuccessiveHalvingPruner(min_resource=first_rung, reduction_factor=REDUCTION)
        self.study = optuna.create_study(
            storage=storage, pruner=pruner, study_name="search", direction="maximize", load_if_exists=True
        )
        if not self.study.trials:
            self.study.enqueue_trial({key: space.defaults.flat()[key] for key in space.ranges})
        self._count_budget(budget)
        asked = [frozen for frozen in self.study.trials if frozen.state != TrialState.WAITING]
        self.trials = {frozen.number: _read(frozen) for frozen in asked}
        self.interrupted = [frozen._trial_id for frozen in asked if frozen.state == TrialState.RUNNING]
        self._open: dict[int, optuna.Trial] = {}

    def extend(self, trials: int) -> None:
        """Raise the budget for good, if that is more than it was."""
        if trials > self._asked:
            self.study.set_user_attr("trials", trials)
            self._count_budget(trials)

    def retry_failed(self) -> None:
        """Run the settings of each failed trial again, as a new trial beyond the budget."""
        retried = {frozen.user_attrs.get("retry of") for frozen in self.study.trials}
        for trial in self.trials.values():
            if trial.state == "failed" and trial.number not in retried:
                self.study.enqueue_trial(trial.params, {"retry of": trial.number})
        self._count_budget(self._asked)

    def _count_budget(self, asked: int) -> None:
        self._asked = max(asked, self.study.user_attrs.get("trials", 0))
        self.budget = self._asked + sum("retry of" in frozen.user_attrs for frozen in self.study.trials)

    @property
    def remaining(self) -> int:
        """Trials still to be started, or to be taken up again."""
        return self.budget - len(self.trials) + len(self.interrupted)

    def start_next(self) -> Trial:
        """Return a trial that an earlier run left unfinished, else TPE's next proposal."""
        self.study.sampler = optuna.samplers.TPESampler(
            seed=(self.space.defaults.training.seed * 1_000_003 + len(self.trials)) % 2**32,  # so a resume repeats none
            n_startup_trials=max(3, self.budget // 4),
            constant_liar=True,
        )
        opened = optuna.Trial(self.study, self.interrupted.pop(0)) if self.interrupted else self.study.ask()
        params = {key: _suggest(opened, key, span) for key, span in self.space.ranges.items()}
        self._open[opened.number] = opened
        return self._publish(replace(self.trials.get(opened.number, Trial(opened.number, {})), params=params))

    def record(self, number: int, history: list[Validation]) -> Trial:
        """Add the validations that are new, and end the trial if it is complete or behind.

        Optuna is told the best accuracy so far. Trial 0, the space's defaults, is never stopped.
        """
        known, opened, behind = self.trials[number].history, self._open[number], False
        merged = known + history[len(known) :]
        for count in range(len(known) + 1, len(merged) + 1):
            opened.set_user_attr(f"validation {count}", merged[count - 1].to_json())
            opened.report(best_validation(merged[:count]).score, count)
            behind |= opened.should_prune() and self._is_clearly_behind(merged[:count])
        if len(merged) > len(known):
            self._publish(replace(self.trials[number], history=merged))
        if len(merged) >= self.validations:
            self.finish(number, "complete")
        elif behind and number > 0:
            self.finish(number, "stopped", "behind at an ASHA rung")
        return self.trials[number]

    def _is_clearly_behind(self, history: list[Validation]) -> bool:
        """Compare it, part by part, with the trial that led at the same point. A rank alone may be noise."""
        others = (trial.history[: len(history)] for trial in self.trials.values() if len(trial.history) >= len(history))
        ours = best_validation(history)
        leader = max(map(best_validation, others), key=lambda point: point.score, default=ours)
        return not (ours.parts and leader.parts) or paired_gain(ours.parts, leader.parts, EVIDENCE)[2] < 0

    def finish(self, number: int, state: State, note: str = "") -> None:
        opened, trial = self._open.pop(number), replace(self.trials[number], state=state, note=note)
        opened.set_user_attr("note", note)
        self.study.tell(opened, best_validation(trial.history).score if state == "complete" else None, _STATES[state])
        self._publish(trial)

    def _publish(self, trial: Trial) -> Trial:
        self.trials[trial.number] = trial
        for listener in self.listeners:
            listener(trial)
        return trial


def _repair(path: Path) -> None:
    """Undo what a killed writer or a full disk leaves: Optuna's lock, and half a line."""
    path.with_name(f"{path.name}.lock").unlink(missing_ok=True)
    with path.open("ab") as file:
        file.truncate(path.read_bytes().rfind(b"\n") + 1)


def _read(frozen: FrozenTrial) -> Trial:
    state = next(name for name, theirs in _STATES.items() if theirs == frozen.state)
    history = [Validation.from_json(point) for key, point in frozen.user_attrs.items() if key.startswith("validation ")]
    return Trial(frozen.number, frozen.params, state=state, history=history, note=frozen.user_attrs.get("note", ""))


def _suggest(trial: optuna.Trial, key: str, span: Range | Choice) -> Any:
    if isinstance(span, Choice):
        return trial.suggest_categorical(key, span.values)
    if isinstance(span.low, int) and isinstance(span.high, int):
        return trial.suggest_int(key, span.low, span.high, log=span.log)
    return trial.suggest_float(key, span.low, span.high, log=span.log)


def importances(journal: Journal) -> dict[str, float]:
    """Return Optuna's PED-ANOVA for reaching the best quarter of the trials, or nothing when they are too few.

    Optuna leaves out stopped trials, which are most of the bad ones, so here they count with their best accuracy.
    """
    study = optuna.create_study(direction="maximize")
    for frozen in journal.study.trials:
        trial = journal.trials.get(frozen.number)
        if trial and trial.best and trial.state in ("complete", "stopped"):
            varied = {key: span for key, span in frozen.distributions.items() if not span.single()}
            params = {key: frozen.params[key] for key in varied}
            study.add_trial(optuna.trial.create_trial(params=params, distributions=varied, value=trial.best.score))
    if len(study.trials) < MIN_TRIALS_FOR_IMPORTANCES or not study.trials[0].params:
        return {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.25)
        return optuna.importance.get_param_importances(study, evaluator=evaluator)
