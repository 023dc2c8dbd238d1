"""Trials whose processes are killed, or that fail by themselves, on a Ray with two CPUs."""

import re
from dataclasses import replace

import psutil
import pytest
import ray
from optuna.trial import TrialState
from torch.testing import assert_close

from platform.execution.cluster import Placement
from platform.execution.internals import ON_THE_HEAD
from platform.search.journal import Journal
from platform.search.trials import checkpoints_of, run_trials
from search_spaces import Choice
from tests.platform.search.searching import SMALL, client_of, json_of, runs_of, study_of, wait_for
from trainables.support.errors import RunError
from trainables.training.loop import train

pytestmark = pytest.mark.usefixtures("two_cpus")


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
    errors = [file.read_text().count("Failure # ") for file in sorted(tmp_path.glob("ray/*/trial-[12]-*/error.txt"))]
    assert errors == [1, 1]  # Tune did not restart them
    saved = checkpoints_of(str(tmp_path), 0).load()
    assert saved.history == killed.history  # clock times included, so it did not start again
    assert_close(saved.best, checkpoint.best, rtol=0, atol=0)


def test_a_search_names_the_cause_when_ray_ends_a_trial_for_memory(plan, tmp_path, monkeypatch):
    def fit(tuner):
        try:
            raise ray.exceptions.OutOfMemoryError("1 worker(s) were killed")
        except ray.exceptions.RayError as error:
            raise RuntimeError("Caught unexpected exception") from error  # as Tune's manager of actors does

    monkeypatch.setattr("ray.tune.Tuner.fit", fit)
    with pytest.raises(RunError, match="out of memory"):
        run_trials(journal_of(plan, tmp_path, []), plan.task, Placement(), 1, str(tmp_path))


def test_workers_outlast_a_kill_serve_every_later_trial_and_then_free_their_cpus(plan, tmp_path):
    changes = {"training.steps": 64, "training.validations": 8}
    journal = journal_of(
        plan, tmp_path, [{"optimizer.lr": 1e-3}, {"optimizer.lr": 1e30}, {"encoder.filters": 10**13}], **changes
    )
    kill_at(journal, kills := {1: "ray::RayTrainWorker", 4: "ray::ImplicitFunc"})
    workers = {}
    journal.listeners.append(lambda t: workers.update({t.number: {p.pid for p in titled("ray::RayTrainWorker")}}))
    run_trials(journal, plan.task, Placement(workers=2), 1, str(tmp_path))

    killed, weak, nan, out_of_memory = journal.trials.values()
    assert not kills and [trial.state for trial in journal.trials.values()] == [
        "complete",
        "stopped",
        "failed",
        "failed",
    ]
    assert len(weak.history) < 8 and nan.note.startswith("NaN") and "allocate memory" in out_of_memory.note
    assert len(workers[0]) == 2 and workers[0] == workers[1] == workers[2]
    assert checkpoints_of(str(tmp_path), 0).load().history == killed.history
    wait_for(lambda: ray.available_resources().get("CPU") == 2 and not titled("ray::TrainController"))
    alone = train(journal.space.defaults, plan.task, lambda history: None)
    for ours, theirs in zip(killed.history, alone.history, strict=True):
        assert ours.metrics["loss"] == pytest.approx(theirs.metrics["loss"], rel=0.01)


def test_ray_still_has_the_head_resource_and_the_folder_that_we_gave_it():
    assert set(ON_THE_HEAD) <= set(ray.cluster_resources())
    assert not ray.nodes()[0]["ObjectStoreSocketName"].startswith("/tmp/ray/")


def test_when_every_trial_fails_the_cause_is_given_and_nothing_is_promoted(command, tmp_path):
    arguments = ["--space", "pronet", "--name", "nan", "--trials", 2, "--steps", 8, "--set", "optimizer.lr=1e30"]
    done = command("tune", *arguments, *SMALL, "--home", "runs")
    assert done.returncode == 1 and "2 of 2 failed" in (last := done.stderr.splitlines()[-1]) and "NaN" in last
    client = client_of(tmp_path / "runs")
    parent, children = runs_of(client, "nan")
    assert [run.info.status for run in (parent, *children)] == ["FAILED"] * 3
    assert all("NaN" in run.data.tags["note"] for run in children)
    assert [trial.state for trial in study_of(tmp_path / "runs", "nan").trials] == [TrialState.FAIL] * 2
    assert len(list((tmp_path / "runs").glob("searches/nan/ray/*/*/error.txt"))) == 2  # Tune's own mark
    assert client.search_model_versions() == []


def test_more_workers_than_the_machine_can_place_are_refused(command, tmp_path):
    done = command("tune", "--space", "pronet", "--workers", 3, "--set", "episodes.batch=3")
    assert done.returncode == 2 and "needs 3 CPU" in done.stderr and not list(tmp_path.rglob("search.json"))


def test_an_extended_search_says_what_it_gained_and_its_new_winner_meets_the_gate(command, tmp_path):
    (tmp_path / "slow.py").write_text(
        "from search_spaces import SPACES, Choice, Space\n"
        "defaults = SPACES['pronet'].defaults.set({'optimizer.lr': 1e-6})\n"
        "SPACE = Space('slow', defaults, {'optimizer.lr': Choice((1e-6, 0.1))})\n"
    )
    first = command("tune", "--space", "slow.py", "--name", "more", "--trials", 1, "--steps", 30, *SMALL)
    assert "+0.00 points against the defaults" in first.stdout, first.stderr
    study_of(tmp_path / "relatune-runs", "more").enqueue_trial({"optimizer.lr": 0.1})
    result = json_of(command("tune", "--resume", "more", "--trials", 2, "--json"))
    assert (result["trials"], result["best"]["trial"], result["model"]["version"]) == (2, 1, 2)
    gain, (low, _), _ = result["payoff"].values()
    at_the_gate = re.match(r"made champion: (\S+) points against version 1", result["gate"])[1]
    assert low > 0 and float(at_the_gate) == pytest.approx(gain, abs=0.006)
    assert json_of(command("tune", "--resume", "more", "--json")) == result
