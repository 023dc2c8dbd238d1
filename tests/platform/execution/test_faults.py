"""Trials whose processes are killed, or that fail by themselves, on a Ray with two CPUs."""

from dataclasses import replace

import psutil
import pytest
import ray
from torch.testing import assert_close

from platform.execution.cluster import ray_session
from platform.execution.executor import checkpoints_of, run_trials
from platform.search.journal import Journal
from search_spaces import Choice
from tests.platform.search.searching import wait_for
from trainables.launch.worker import Placement
from trainables.training.loop import train


@pytest.fixture(scope="module", autouse=True)
def two_cpus():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_OVERRIDE_RESOURCES", '{"CPU": 2}')
        with ray_session():
            yield


def journal_of(plan, folder, later_trials, **changes):
    """Trial 0 is the defaults, and the others have the given settings."""
    defaults = plan.space.defaults.set(changes)
    keys = {key for trial in later_trials for key in trial}
    trials = [{key: trial.get(key, defaults.flat()[key]) for key in keys} for trial in [{}, *later_trials]]
    ranges = {key: Choice(tuple(dict.fromkeys(trial[key] for trial in trials))) for key in keys}
    journal = Journal(folder / "journal.log", replace(plan.space, defaults=defaults, ranges=ranges), len(trials))
    for params in trials[1:]:
        journal.study.enqueue_trial(params)
    return journal


def titled(title):
    ours = {process.pid for process in psutil.Process().children(recursive=True)}
    return [p for p in psutil.process_iter(["cmdline"]) if p.pid in ours and title in " ".join(p.info["cmdline"] or ())]


def kill_at(journal, plans):
    """When trial 0 reaches each number of validations, kill a process of ours with the given title."""

    def listener(trial):
        if trial.number == 0 and plans and len(trial.history) >= min(plans):
            titled(plans.pop(min(plans)))[0].kill()

    journal.listeners.append(listener)


def test_a_killed_trial_goes_on_and_failed_ones_give_their_cause(plan, checkpoint, tmp_path):
    journal = journal_of(plan, tmp_path, [{"encoder.filters": 10**13}, {"optimizer.lr": 1e30}, {"optimizer.lr": 1e-4}])
    kill_at(journal, kills := {1: "ray::ImplicitFunc"})
    run_trials(journal, plan.task, Placement(), 1, str(tmp_path))

    killed, out_of_memory, nan, weak = journal.trials.values()
    assert not kills and [trial.state for trial in journal.trials.values()] == [
        "complete",
        "failed",
        "failed",
        "stopped",
    ]
    assert "allocate memory" in out_of_memory.note and "NaN" in nan.note and len(weak.history) == 1
    saved = checkpoints_of(str(tmp_path), 0).load()
    assert saved.history == killed.history  # clock times included, so it did not start again
    assert_close(saved.best, checkpoint.best, rtol=0, atol=0)


def test_a_team_outlasts_a_killed_worker_and_driver_and_a_stopped_one_frees_its_cpus(plan, tmp_path):
    changes = {"training.steps": 240, "training.validations": 16}
    journal = journal_of(plan, tmp_path, [{"optimizer.lr": 1e-3}, {"optimizer.lr": 1e30}], **changes)
    kill_at(journal, kills := {1: "ray::RayTrainWorker", 6: "ray::ImplicitFunc"})
    run_trials(journal, plan.task, Placement(workers=2), 1, str(tmp_path))

    killed, weak, nan = journal.trials.values()
    assert not kills and [trial.state for trial in journal.trials.values()] == ["complete", "stopped", "failed"]
    assert len(weak.history) < 16 and nan.note.startswith("NaN")  # the third could only start on the second's CPUs
    assert checkpoints_of(str(tmp_path), 0).load().history == killed.history
    wait_for(lambda: ray.available_resources().get("CPU") == 2 and not titled("ray::TrainController"))
    alone = train(journal.space.defaults, plan.task, lambda history: None)
    for ours, theirs in zip(killed.history, alone.history, strict=True):
        assert ours.metrics["loss"] == pytest.approx(theirs.metrics["loss"], rel=0.01)
