"""Searches that share a home, run out of time, or cannot succeed."""

import os

from optuna.trial import TrialState

from tests.platform.search.searching import SMALL, Tune, client_of, runs_of, study_of


def test_of_two_searches_in_one_empty_home_the_better_is_champion(tmp_path):
    common = ["--space", "apn_lw_jrl", "--home", "runs", "--concurrent", 1, *SMALL]
    with (
        Tune(tmp_path, *common, "--name", "long", "--trials", 1, "--steps", 100) as long,
        Tune(tmp_path, *common, "--name", "short", "--trials", 50, "--steps", 32, "--time", "0.01s") as short,
    ):
        better, worse = long.result(), short.result()
    assert better["best"]["val"]["10w1s"] > worse["best"]["val"]["10w1s"] + 5
    assert worse["trials"] == 1 and "cut short by --time" in short.log
    champion = client_of(tmp_path / "runs").get_model_version_by_alias("sample-auto", "champion")
    assert champion.tags["search"] == "long" and {better["model"]["version"], worse["model"]["version"]} == {1, 2}


def test_when_every_trial_fails_the_cause_is_given_and_nothing_is_promoted(tmp_path):
    arguments = [
        "--space",
        "pronet",
        "--name",
        "nan",
        "--trials",
        2,
        "--steps",
        8,
        "--set",
        "optimizer.lr=1e30",
        *SMALL,
    ]
    with Tune(tmp_path, *arguments, "--home", "runs") as tune:
        assert tune.process.wait() == 1
    assert "2 of 2 failed" in tune.log.splitlines()[-1] and "NaN" in tune.log.splitlines()[-1]
    client = client_of(tmp_path / "runs")
    parent, children = runs_of(client, "nan")
    assert [run.info.status for run in (parent, *children)] == ["FAILED"] * 3
    assert all("NaN" in run.data.tags["note"] for run in children)
    assert [trial.state for trial in study_of(tmp_path / "runs", "nan").trials] == [TrialState.FAIL] * 2
    assert len(list((tmp_path / "runs").glob("searches/nan/ray/*/*/error.txt"))) == 2  # Tune's own mark
    assert client.search_model_versions() == []


def test_more_workers_than_the_machine_can_place_are_refused(tmp_path):
    workers = os.cpu_count() + 1
    with Tune(tmp_path, "--space", "pronet", "--workers", workers, "--set", f"episodes.batch={workers}") as tune:
        assert tune.process.wait() == 2
    assert f"needs {workers} CPU" in tune.log.splitlines()[-1] and not list(tmp_path.rglob("search.json"))
