import json
from dataclasses import replace

import pytest

from platform.search.journal import Journal
from platform.search.result import result_of
from platform.search.trials import checkpoints_of
from trainables.training.checkpoints import Checkpoint
from trainables.training.history import Validation


def history(*accuracies):
    return [Validation(step, 800 * step, step, step, value, 0.5, {}) for step, value in enumerate(accuracies, start=1)]


def test_optuna_is_told_the_best_accuracy_and_not_the_last(plan, tmp_path):
    journal = Journal(tmp_path / "journal.log", plan.space, 2)
    journal.record(journal.start_next().number, history(50, 70, 60))
    assert journal.study.trials[0].value == 70 and journal.study.trials[0].intermediate_values == {1: 50, 2: 70, 3: 70}


def test_a_journal_cut_off_in_a_write_is_taken_up_where_it_was(plan, tmp_path):
    path = tmp_path / "journal.log"
    first = Journal(path, plan.space, 5)
    for number in range(2):
        first.record(first.start_next().number, history(50 + number))
    first.finish(0, "stopped", "why")
    with path.open("a") as file:
        file.write('{"op_code": 5, "wor')
    path.with_name("journal.log.lock").symlink_to(path)

    second = Journal(path, plan.space, 5)
    assert second.trials == first.trials and second.remaining == 4
    assert second.start_next() == first.trials[1]
    assert second.start_next().params not in [trial.params for trial in first.trials.values()]
    assert Journal(path, plan.space, 5).trials == second.trials


def test_only_a_complete_trial_can_win(plan, tmp_path):
    journal = Journal(tmp_path / "journal.log", plan.space, 3)
    for accuracy, state in ((60, "complete"), (90, "failed"), (95, None)):
        trial = journal.record(journal.start_next().number, history(accuracy))
        if state:
            journal.finish(trial.number, state)
    assert journal.winner.number == 0


@pytest.mark.parametrize("reopened", [False, True])
def test_asha_stops_a_trial_that_is_behind_but_never_the_first_or_a_finished_one(plan, tmp_path, reopened):
    space = replace(plan.space, defaults=plan.space.defaults.set({"training.validations": 16}))
    journal = Journal(tmp_path / "journal.log", space, 5)
    first = journal.start_next().number
    assert journal.record(journal.start_next().number, history(*[80] * 16)).state == "complete"
    assert journal.record(first, history(10, 11)).state == "running"
    journal.finish(first, "complete")
    if reopened:
        journal = Journal(tmp_path / "journal.log", space, 5)

    weak = journal.start_next().number
    assert journal.record(weak, history(10)).state == "running"  # the first rung is at 2
    assert journal.record(weak, history(10, 11)).state == "stopped"
    assert journal.record(journal.start_next().number, history(85, 20)).state == "running"  # its best so far counts
    assert journal.record(journal.start_next().number, history(*[10] * 16)).state == "complete"


def test_more_trials_and_retries_raise_the_budget_for_good_and_only_once(plan, tmp_path):
    first = Journal(path := tmp_path / "journal.log", plan.space, 2)
    first.record(first.start_next().number, history(50, 60, 70))
    first.finish((failed := first.start_next()).number, "failed", "a dead GPU")
    for _ in range(2):
        first.extend(3)
        first.retry_failed()
    again = Journal(path, plan.space, 2)
    again.extend(2)
    assert (first.budget, again.budget, again.remaining) == (4, 4, 2)
    assert again.start_next().params == failed.params != again.start_next().params


@pytest.mark.parametrize(("shares", "state"), [((0.3, 0.4, 0.5, 0.6), "stopped"), ((0.8, 0.1, 0.9, 0.1), "running")])
def test_a_trial_that_is_behind_is_stopped_only_if_its_parts_agree(plan, tmp_path, shares, state):
    def point(shares):
        return Validation(1, 800, 1, 1, 25 * sum(shares), 9, {}, [[share, 1] for share in shares])

    journal = Journal(tmp_path / "journal.log", plan.space, 2)
    journal.record(journal.start_next().number, [point((0.35, 0.45, 0.55, 0.65))])
    assert journal.record(journal.start_next().number, [point(shares)]).state == state


def test_an_extended_search_with_no_new_finalist_keeps_the_gain_that_it_measured(plan, tmp_path):
    journal = Journal(tmp_path / "journal.log", plan.space, 3)
    for accuracy in (70, 60, 50):
        journal.record(journal.start_next().number, history(*[accuracy] * journal.validations))
    checkpoints_of(str(tmp_path), 0).save(Checkpoint(history(70), {}, {}))
    payoff = {"gain": -0.4, "interval": [-1, 0.2], "measured_on": "val-gate"}
    (tmp_path / "result.json").write_text(
        json.dumps({"format": 1, "complete": [0, 1], "trials": [0], "payoff": payoff})
    )
    assert result_of(plan, journal, tmp_path, str(tmp_path)).payoff.gain == -0.4
