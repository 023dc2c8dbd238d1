"""The Optuna journal: the record of a search, from which it is resumed. A trial's identity is its number here."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import FrozenTrial, TrialState

from search_spaces import Choice, Range, Space
from trainables.training.checkpoints import Validation, best_validation

State = Literal["running", "complete", "stopped", "failed"]
_STATES: dict[State, TrialState] = {
    "running": TrialState.RUNNING,
    "complete": TrialState.COMPLETE,
    "stopped": TrialState.PRUNED,
    "failed": TrialState.FAIL,
}


@dataclass(frozen=True)
class Trial:
    """`note` says why a trial was stopped or failed."""

    number: int
    params: dict[str, Any]
    state: State = "running"
    history: list[Validation] = field(default_factory=list)
    note: str = ""

    @property
    def best(self) -> Validation | None:
        return best_validation(self.history) if self.history else None


class Journal:
    """Only one process may have it open. `listeners` hear of every change to a trial."""

    def __init__(self, path: Path, space: Space, budget: int) -> None:
        self.space, self.budget = space, budget
        self.listeners: list[Callable[[Trial], None]] = []
        _repair(path)
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        storage = JournalStorage(JournalFileBackend(str(path)))
        self.study = optuna.create_study(
            storage=storage, study_name="search", direction="maximize", load_if_exists=True
        )
        if not self.study.trials:
            self.study.enqueue_trial({key: space.defaults.flat()[key] for key in space.ranges})
        asked = [frozen for frozen in self.study.trials if frozen.state != TrialState.WAITING]
        self.trials = {frozen.number: _read(frozen) for frozen in asked}
        self.interrupted = [frozen._trial_id for frozen in asked if frozen.state == TrialState.RUNNING]
        self._open: dict[int, optuna.Trial] = {}

    @property
    def remaining(self) -> int:
        """Trials still to be started, or to be taken up again."""
        return self.budget - len(self.trials) + len(self.interrupted)

    @property
    def winner(self) -> Trial | None:
        """The most accurate complete trial; of equals, the first."""
        complete = (trial for trial in self.trials.values() if trial.state == "complete")
        return max(complete, key=lambda trial: (best_validation(trial.history).accuracy, -trial.number), default=None)

    def start_next(self) -> Trial:
        """A trial that an earlier run left unfinished, else TPE's next proposal."""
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
        """Add the validations that are new. Optuna is told the best accuracy so far."""
        trial = self.trials[number]
        if len(history) <= len(trial.history):
            return trial
        merged = trial.history + history[len(trial.history) :]
        for count in range(len(trial.history) + 1, len(merged) + 1):
            self._open[number].set_user_attr(f"validation {count}", asdict(merged[count - 1]))
            self._open[number].report(best_validation(merged[:count]).accuracy, count)
        return self._publish(replace(trial, history=merged))

    def finish(self, number: int, state: State, note: str = "") -> None:
        opened, trial = self._open.pop(number), replace(self.trials[number], state=state, note=note)
        opened.set_user_attr("note", note)
        self.study.tell(
            opened, best_validation(trial.history).accuracy if state == "complete" else None, _STATES[state]
        )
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
    history = [Validation(**point) for key, point in frozen.user_attrs.items() if key.startswith("validation ")]
    return Trial(frozen.number, frozen.params, state, history, frozen.user_attrs.get("note", ""))


def _suggest(trial: optuna.Trial, key: str, span: Range | Choice) -> Any:
    if isinstance(span, Choice):
        return trial.suggest_categorical(key, span.values)
    if isinstance(span.low, int) and isinstance(span.high, int):
        return trial.suggest_int(key, span.low, span.high, log=span.log)
    return trial.suggest_float(key, span.low, span.high, log=span.log)
