"""One search, from its options to a registered winner."""

import contextlib
import functools
import logging
import math
import shlex
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from mlflow.exceptions import MlflowException

from platform.cli.output import others_to
from platform.execution.cluster import cluster_address, concurrent_trials, ray_session
from platform.execution.remote_calls import where_trials_run
from platform.reports.progress import watching
from platform.reports.review import Review
from platform.reports.summary import Finished
from platform.search.commands import commands
from platform.search.definition import Search, search_folder
from platform.search.journal import Journal, importances
from platform.search.preparing import run_tags
from platform.search.result import finished, result_of
from platform.search.trials import checkpoints_of, run_trials
from platform.tracking.fingerprint import RECORD, HashedData
from platform.tracking.records import RunRecord, Trial
from platform.tracking.run_log import PARENT, RunLog
from platform.tracking.store import NoStoreError, Store
from platform.workflows.admission import Entry, admit, with_test_scores
from platform.workflows.naming import check_kind, free_name, wanted_name
from platform.workflows.train import Runner
from trainables.recipes.recipe import Recipe
from trainables.support.errors import InputError, RunError
from trainables.support.files import write_file
from trainables.training.checkpoints import inside

log = logging.getLogger(__name__)

MAX_SHOWN_NAME = 8  # characters of a search's name that MLflow's table has room for, after "trial-12 of"


def run_search(
    search: Search, recipe: Recipe, home: Path, seconds: float | None, retry_failed: bool = False
) -> Finished:
    """Run the remaining trials for at most `seconds`. Then score, register and gate the winner."""
    request = search.request
    wanted, placement = wanted_name(request.model_name, recipe), request.placement
    is_new = not search_folder(home, search.name).exists()
    if is_new and request.model_name:
        with contextlib.suppress(NoStoreError):
            check_kind(Store.open(home, create=False), wanted, recipe.kind)
    data = HashedData.of(recipe.contents(), request.data or "sample")
    home.mkdir(parents=True, exist_ok=True)
    with others_to(home / "ray.log"), contextlib.ExitStack() as stack:
        ray_stack = stack.enter_context(contextlib.ExitStack())

        @functools.cache
        def start_ray() -> int:
            ray_stack.enter_context(ray_session(request.storage))
            return concurrent_trials(placement, request.concurrent)

        if is_new:
            with ThreadPoolExecutor(1) as thread:  # each takes seconds, and Ray's start is mostly waiting
                created = thread.submit(Store.create, home)
                start_ray()  # before a new search is recorded, because Ray may yet refuse the placement
            created.result()
        folder = stack.enter_context(search.held(home))
        stack.enter_context(_resumable(search, home))
        store = Store.open(home)
        journal = Journal(folder / "journal.log", recipe.space, search.trials)
        journal.extend(request.trials or 0)
        if retry_failed:
            journal.retry_failed()
        extended = journal.budget > search.trials and journal.remaining > 0
        run_log = stack.enter_context(_logged(store, search, recipe, journal))
        storage = inside(request.storage, f"{search.name}-{search.id[:8]}") if request.storage else str(folder)

        def choose_name() -> str:
            run_ids = set(run_log.run_ids.values())
            return free_name(store, wanted, recipe.kind, None if request.model_name else data, run_ids)

        if journal.remaining and (expected := choose_name()) != wanted:
            log.warning("%s holds unrelated models, so the winner will be registered as %s.", wanted, expected)

        if journal.remaining:
            at_once = start_ray()
            log.info(f"Search {search.name}: {journal.budget} trials, {min(at_once, journal.budget)} at a time")
            log.info(f"The objective is {journal.metric}: {recipe.objective}")
            with watching(journal, at_once, recipe.final_run) as listener:
                journal.listeners.append(listener)
                run_trials(journal, recipe.task, placement, at_once, storage, seconds or math.inf)
        if on_a_cluster := bool(cluster_address()):
            start_ray()  # so that one worker does all the scoring, even if no trial was left to run
        elif not (recipe.final_run and placement.workers > 1):  # or the final run needs Ray too
            ray_stack.close()
        _check_finished(journal)
        run_log.flush()
        log.info("Scoring the leading trials")
        stack.enter_context(where_trials_run(placement))
        journal.chosen = (result := result_of(recipe, journal, folder, storage)).trials
        winner, averaged = journal.trials[result.trials[0]], result.trials if result.trials[1:] else []
        log.info("Scoring and registering %s", _made_of(journal))
        members = [finished(recipe, journal, storage, number) for number in result.trials]
        write_file(best := folder / "best.json", members[0].config.to_json())
        runner = Runner(placement.workers, placement.gpus_per_worker, None, home, request.storage, on_a_cluster)
        outcome = recipe.conclude_average(members, runner.weights)
        for number in journal.trials.keys() - {0, *result.trials}:  # an extended search meets the defaults again
            checkpoints_of(storage, number).delete()
        tags = {RECORD: data.fingerprint.to_tag(), "search": search.name, "space": recipe.space.name}
        tags |= {"averaged": ",".join(map(str, averaged))} if averaged else {}
        with store.lock():  # another command may have taken the name while the trials ran
            outcome = with_test_scores(store, name := choose_name(), outcome, recipe.test)
            scored = _with_settings(replace(winner, scores=outcome.episode_scores, metrics=outcome.metrics()), recipe)
            own = "+".join(map(str, result.trials))
            if averaged:  # a run of its own holds its model, so that the winner's may hold another later
                run_log.add(own, f"average-{own}", replace(scored, history=[]))
                run_log.flush()
            for key in (PARENT, own):
                run_log.add_result(key, scored, {"winner": own}, best)
            about = partial(with_search, search, journal, recipe.objective, best)
            run_id, for_review = run_log.run_ids[own], request.promote == "review"
            promotion = admit(store, name, Entry(outcome, run_id, about, tags, for_review, extended))
        log.info("Registered %s: %s", promotion.uri, promotion.verdict)
    trials = [*journal.trials.values()]
    return Finished(search.name, trials, winner, outcome, promotion, best, store.ui_command(), result.payoff, averaged)


def with_search(search: Search, journal: Journal, objective: str, config_file: Path, review: Review) -> Review:
    """Add a search to the review of its winner."""
    try:
        shares: dict[str, float] | None = importances(journal)
    except Exception as error:  # the rest of the page is worth having
        log.warning("The review page goes without the search's importances: %r", error)
        shares = None
    facts = {"Search": f"{search.name}, {_made_of(journal)}", **review.facts}
    again = commands(search, len(journal.trials), config_file)
    return replace(review, commands=again, facts=facts, search=journal, objective=objective, importances=shares)


@contextlib.contextmanager
def _logged(store: Store, search: Search, recipe: Recipe, journal: Journal) -> Iterator[RunLog]:
    space, tags = recipe.space, {"search": search.name, "search_id": search.id, **run_tags(recipe)}
    settings = {"trials": search.trials} | {f"range.{key}": asdict(span) for key, span in space.ranges.items()}
    varied = {*space.ranges, "training.steps", "training.validations"}  # the winner's are added when it is known
    settings |= {key: value for key, value in space.defaults.in_effect().items() if key not in varied}

    def copy(trial: Trial) -> None:
        if set(trial.params) == set(space.ranges):  # or it was cut off while it was being proposed
            run_log.add(str(trial.number), f"trial-{trial.number}", _with_settings(trial, recipe))

    with RunLog(store, _run_name(search), tags, RunRecord(settings=settings), "search_id", "trial") as run_log:
        for trial in journal.trials.values():
            copy(trial)
        journal.listeners.append(copy)
        yield run_log


def _run_name(search: Search) -> str:
    """MLflow's table shows only the start of a run's name, so a long name begins with a part of the search's id."""
    return search.name if len(search.name) <= MAX_SHOWN_NAME else f"{search.id[:4]} {search.name}"


def _with_settings(trial: Trial, recipe: Recipe) -> Trial:
    return replace(trial, settings=recipe.space.trial(trial.params).in_effect())


def _made_of(journal: Journal) -> str:
    return ("the average of trials " if journal.chosen[1:] else "trial ") + ", ".join(map(str, journal.chosen))


def _check_finished(journal: Journal) -> None:
    if not journal.winner:
        failed = [trial for trial in journal.trials.values() if trial.state == "failed"]
        count = f"{len(failed)} of {len(journal.trials)}"
        raise _NoWinnerError(f"No trial finished, and {count} failed. Trial {failed[0].number}: {failed[0].note}")


class _NoWinnerError(RunError):
    """Resuming would not help, unless with `--retry-failed`."""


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
    except (RunError, OSError, MlflowException) as error:
        raise RunError(f"{error}\nOnce that is mended, go on with:\n  {command}") from None
    except Exception:
        log.info("The search can be resumed:\n  %s", command)
        raise
