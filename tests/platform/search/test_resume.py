"""Searches that are interrupted, killed, or short of disk."""

import os
import shlex
import signal
import subprocess

import pytest
from optuna.trial import TrialState

from tests.platform.search.searching import SMALL, Tune, client_of, json_of, runs_of, study_of, wait_for

SEARCH = ["--space", "apn_lw_jrl", "--name", "night", "--home", "runs", *SMALL]
RESUME = ["--resume", "night", "--home", "runs"]


def assert_whole(home, trials):
    client, study = client_of(home), study_of(home, "night")
    parent, children = runs_of(client, "night")
    assert [run.data.tags["trial"] for run in children] == [str(number) for number in range(trials)]
    assert {run.info.status for run in (parent, *children)} == {"FINISHED"}
    assert len({str(trial.params) for trial in study.trials}) == len(study.trials) == trials
    assert {trial.state for trial in study.trials} <= {TrialState.COMPLETE, TrialState.PRUNED}
    for run, trial in zip(children, study.trials, strict=True):
        assert len(client.get_metric_history(run.info.run_id, "accuracy")) == len(trial.intermediate_values)
    (version,) = client.search_model_versions()
    assert str(client.get_model_version_by_alias("sample-auto", "champion").version) == str(version.version) == "1"


def test_six_trials_outlast_ctrl_c_sigterm_and_two_kills(command, tmp_path):
    home = tmp_path / "runs"
    first = [*SEARCH, "--trials", 6, "--steps", 100, "--concurrent", 1]
    first += ["--set", "evaluation.final_episodes=6000"]  # so that the gate lasts long enough to be killed in
    for arguments, moment, number in (
        (first, "trial 2 started", signal.SIGINT),
        (RESUME, "trial 3 started", signal.SIGTERM),
    ):
        with Tune(tmp_path, *arguments) as tune:
            tune.until(moment)
            (os.killpg if number == signal.SIGINT else os.kill)(tune.process.pid, number)
            assert tune.process.wait() == 130, tune.log
            assert tune.processes() == []
        assert shlex.split(tune.log.splitlines()[-1])[1:] == [
            "-m",
            "platform.tune",
            "--resume",
            "night",
            "--home",
            str(home),
        ]
        parent, children = runs_of(client_of(home), "night")
        assert parent.info.status == "KILLED" and "RUNNING" not in {run.info.status for run in children}
        assert client_of(home).search_model_versions() == []

    with Tune(tmp_path, *RESUME) as tune:
        tune.until("trial 4 started")
    assert TrialState.RUNNING in {trial.state for trial in study_of(home, "night").trials}

    client = client_of(home)
    with Tune(tmp_path, *RESUME) as tune:
        wait_for(lambda: tune.process.poll() is not None or client.search_model_versions())
    assert "champion" not in client.get_registered_model("sample-auto").aliases, "killed too late to test anything"

    assert json_of(command("tune", *RESUME, "--json"))["trials"] == 6
    assert_whole(home, 6)


def test_a_full_disk_gets_a_clear_message_and_the_search_goes_on_afterwards(command, tmp_path):
    (home := tmp_path / "runs").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", home], capture_output=True).returncode:
        pytest.skip("needs the right to mount a small file system")
    try:
        with Tune(tmp_path, *SEARCH, "--trials", 2, "--steps", 200, "--concurrent", 1) as tune:
            tune.until("trial 0 at")
            with pytest.raises(OSError, match="No space left"), (home / "filler").open("wb", buffering=0) as filler:
                while True:
                    filler.write(bytes(2**20))
            assert tune.process.wait() == 1, tune.log
        assert "No space left" in tune.log and "--resume night" in tune.log and "Traceback" not in tune.log
        (home / "filler").unlink()
        assert command("tune", *RESUME).returncode == 0
        assert_whole(home, 2)
    finally:
        subprocess.run(["umount", "--lazy", home], check=True)
