"""One search, from its options to a registered winner."""

import contextlib
import logging
import math
import shlex
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mlflow.exceptions import MlflowException

from platform.cli.output import others_to
from platform.execution.cluster import check_placement, ray_session, trials_at_once
from platform.execution.executor import checkpoints_of, inside, run_trials
from platform.reports.progress import watching
from platform.runs.outcome import Outcome, conclude
from platform.runs.plan import Plan
from platform.search.definition import DEFAULT_TRIALS, Search
from platform.search.journal import Journal, Trial
from platform.tracking.run_log import Mirror
from platform.tracking.store import Store
from platform.workflows.promotion import Promotion, promote_winner, registered_name
from platform.workflows.train import gpus_by_default
from trainables.errors import InputError, RunError
from trainables.launch.worker import Placement

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Finished:
    search: Search
    plan: Plan
    trials: list[Trial]
    winner: Trial
    outcome: Outcome
    promotion: Promotion
    config_file: Path
    store: Store


def run_search(search: Search, plan: Plan, home: Path, seconds: float | None) -> Finished:
    request = search.request
    model_name = registered_name(request.model_name, plan)
    placement = Placement(request.workers or 1, gpus_by_default(request.gpus_per_worker))
    check_placement(placement)
    home.mkdir(parents=True, exist_ok=True)
    with others_to(home / "ray.log"), contextlib.ExitStack() as stack:
        # Ray starts before anything is recorded, because it may yet refuse the placement.
        ray_stack = stack.enter_context(contextlib.ExitStack())
        ray_stack.enter_context(ray_session(request.storage))
        at_once = trials_at_once(placement, request.concurrent)
        folder = stack.enter_context(search.held(home))
        stack.enter_context(_resumable(search, home))
        store = Store.open(home)
        journal = Journal(folder / "journal.log", plan.space, request.trials or DEFAULT_TRIALS)
        mirror = stack.enter_context(Mirror(store, search, plan, journal))
        storage = inside(request.storage, f"{search.name}-{search.id[:8]}") if request.storage else str(folder)

        log.info(f"Search {search.name}: {journal.budget} trials, {min(at_once, journal.budget)} at a time")
        log.info(f"Accuracy is the {plan.objective}")
        if journal.remaining:
            with watching(journal, at_once):
                run_trials(journal, plan.task, placement, at_once, storage, seconds or math.inf)
        ray_stack.close()
        winner = _winner(journal)
        mirror.flush()
        for trial in journal.trials.values():
            if trial is not winner:
                checkpoints_of(storage, trial.number).delete()

        log.info("Scoring and registering trial %d", winner.number)
        config, checkpoint = plan.space.trial(winner.params), checkpoints_of(storage, winner.number).load()
        if checkpoint is None:
            raise RunError(f"The checkpoints of the winner, trial {winner.number}, are missing from {storage}.")
        outcome = conclude(plan, config, checkpoint)
        (folder / "best.json").write_text(config.to_json())
        mirror.log_winner(winner, outcome, folder / "best.json")
        review = request.promote == "review"
        promotion = promote_winner(
            store, model_name, search, plan, journal, outcome, mirror.run_ids[winner.number], review
        )
        log.info("Registered %s: %s", promotion.uri, promotion.verdict)
    return Finished(
        search, plan, list(journal.trials.values()), winner, outcome, promotion, folder / "best.json", store
    )


def _winner(journal: Journal) -> Trial:
    if unfinished := [str(trial.number) for trial in journal.trials.values() if trial.state == "running"]:
        raise RunError(f"Ray Tune ended before trials {', '.join(unfinished)} did.")
    if not journal.winner:
        failed = [trial for trial in journal.trials.values() if trial.state == "failed"]
        count = f"{len(failed)} of {len(journal.trials)}"
        raise _NoWinnerError(f"No trial finished, and {count} failed. Trial {failed[0].number}: {failed[0].note}")
    return journal.winner


class _NoWinnerError(RunError):
    """Resuming would not help."""


@contextlib.contextmanager
def _resumable(search: Search, home: Path) -> Iterator[None]:
    """However the search is cut short, say how to go on."""
    command = shlex.join([sys.executable, "-m", "platform.tune", "--resume", search.name, "--home", str(home)])
    try:
        yield
    except KeyboardInterrupt:
        log.info("Interrupted. To go on:\n  %s", command)
        raise
    except (InputError, _NoWinnerError):
        raise
    except Exception as error:
        cause: BaseException = error
        while not isinstance(cause, RunError | OSError) and cause.__context__:  # Tune wraps what its scheduler raises
            cause = cause.__context__
        if not isinstance(cause, RunError | OSError) and not isinstance(error, MlflowException):
            log.info("The search can be resumed:\n  %s", command)
            raise
        raise RunError(f"{cause}\nOnce that is mended, go on with:\n  {command}") from None
