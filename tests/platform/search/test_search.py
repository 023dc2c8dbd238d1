"""One whole search, on FewRel where it is at hand, watched by strace where that is possible."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import mlflow
import pytest

from tests.platform.search.searching import SMALL, Tune, client_of, runs_of, study_of

SHARED = Path(__file__).resolve().parents[4] / "shared" / "data"
FEWREL = ["--data", SHARED / "fewrel", "--vectors", SHARED / "glove" / "glove.6B.50d.subset.txt.gz", "--split", "dev"]
SOURCES, NAME = (FEWREL, "fewrel-dev") if SHARED.is_dir() else ([], "sample-auto")
LOOPBACK_UP = "import fcntl, socket, struct; fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH22x', b'lo', 0x41))"


def traced(trace):
    """A prefix and an environment: no network but loopback, and none of the settings that keep Ray and MLflow quiet."""
    if not shutil.which("strace") or subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode:
        return {}
    strace = [
        "strace",
        "-f",
        "-qq",
        "--seccomp-bpf",
        "-e",
        "trace=connect,sendto,sendmsg",
        "-e",
        "signal=none",
        "-s",
        "0",
    ]
    prefix = ["unshare", "--net", "sh", "-c", '"$0" -c "$1" && shift && exec "$@"', sys.executable, LOOPBACK_UP]
    env = {
        name: value for name, value in os.environ.items() if not name.startswith(("RAY_", "MLFLOW_", "GLOO_", "AWS_"))
    }
    (home := trace.parent / "user").mkdir()
    env = {
        name: value for name, value in env.items() if name not in ("CI", "PYTEST_CURRENT_TEST")
    }  # MLflow heeds these
    return {
        "prefix": [*prefix, *strace, "-o", str(trace)],
        "env": env | {"HOME": str(home)},
    }


def assert_loopback_only(trace):
    if not trace.exists():
        pytest.skip("needs strace, and the right to make a network namespace")
    addresses = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', trace.read_text()))
    assert addresses and addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert not (trace.parent / "user" / "ray_bootstrap_config.yaml").exists()


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    folder, trace = tmp_path_factory.mktemp("search"), tmp_path_factory.mktemp("trace") / "trace"
    arguments = ["--space", "apn_lw_jrl", *SOURCES, "--trials", 4, "--steps", 60, "--home", "runs", *SMALL]
    with Tune(folder, *arguments, "--concurrent", 2, **traced(trace)) as tune:
        result = tune.result()
        assert tune.processes() == []
    home = folder / "runs"
    return SimpleNamespace(result=result, log=tune.log, folder=folder, home=home, client=client_of(home), trace=trace)


def members_of(result):
    return result["best"]["averaged"] or [result["best"]["trial"]]


def test_the_winner_is_champion_and_has_a_signature(search):
    assert search.result["model"].items() >= {"name": NAME, "version": 1, "aliases": ["challenger", "champion"]}.items()
    version = search.client.get_model_version_by_alias(NAME, "champion")
    assert search.client.get_run(version.run_id).data.tags["trial"] == "+".join(map(str, members_of(search.result)))
    assert mlflow.models.Model.load(version.source.removeprefix("file://")).signature.inputs
    assert set(search.result["best"]["val"]) == {"5w1s", "5w5s", "10w1s", "10w5s"}


def test_mlflow_has_a_parent_and_a_finished_child_for_each_trial(search):
    parent, children = runs_of(search.client, search.result["search"])
    trials = study_of(search.home, search.result["search"]).trials
    assert len(children) == len(trials) == search.result["trials"] == 4
    assert trials[0].params == {"loss.margin": 0.5, "loss.alpha": 1, "optimizer.lr": 0.1, "episodes.way": 20}
    assert len({str(trial.params) for trial in trials}) == 4
    assert {run.info.status for run in (parent, *children)} == {"FINISHED"}
    for run, trial in zip(children, trials, strict=True):
        assert {key: float(run.data.params[key]) for key in trial.params} == trial.params
        assert (
            len(run.data.tags["data_hash"]) == 64
            and run.data.tags["version.ray"]
            and 0 < run.data.metrics["lambda"] < 1
        )
    curve = search.client.get_metric_history(children[0].info.run_id, "accuracy")
    assert [point.step for point in curve] == [12_000, 24_000, 36_000, 48_000]
    assert trials[0].value == max(point.value for point in curve)
    assert search.result["best"]["objective"] == trials[search.result["best"]["trial"]].value
    assert (search.result["payoff"]["gain"] > 0) == (members_of(search.result) != [0])


def test_the_searchs_own_run_has_its_winners_settings_and_a_name_that_differs_early(search):
    parent, children = runs_of(search.client, search.result["search"])
    assert parent.data.params.items() >= children[search.result["best"]["trial"]].data.params.items()
    assert parent.info.run_name == f"{parent.data.tags['search_id'][:4]} {search.result['search']}"
    assert children[0].info.run_name == f"trial-0 of {parent.info.run_name}"


def test_everything_is_in_the_home_and_only_the_winner_and_the_defaults_keep_checkpoints(search):
    assert [path.name for path in search.folder.iterdir()] == ["runs"] and not list(search.folder.rglob("mlruns"))
    assert search.client.get_model_version(NAME, "1").source.startswith(search.home.as_uri())
    assert {int(path.name) for path in search.home.glob("searches/*/trials/*")} == {0, *members_of(search.result)}


def test_piped_progress_is_plain_lines_of_our_own(search):
    ours = r"(Using the|episodes\.way is|Search|The objective is|trial \d+|\d+ of \d+ trials|Scoring|Registered) "
    assert [line for line in search.log.splitlines() if not re.match(ours, line)] == []
    assert "trial 0 complete" in search.log and "\x1b" not in search.log


def test_the_exported_config_trains_to_the_same_accuracy(search, command):
    arguments = ["--space", "apn_lw_jrl", *SOURCES, "--config", search.result["best"]["config"], "--threads", 1]
    again = json.loads(command("train", *arguments, "--out", "again", "--json").stdout)["val"]
    assert (again == search.result["best"]["val"]) != bool(search.result["best"]["averaged"])


def test_the_champion_is_evaluated_by_its_uri(search, command):
    arguments = [
        "--model",
        f"models:/{NAME}@champion",
        "--home",
        search.home,
        *SOURCES,
        "--part",
        "val",
        "--episodes",
        300,
    ]
    assert (
        json.loads(command("evaluate", *arguments, "--json").stdout)["accuracy"] == search.result["best"]["val"]["5w1s"]
    )
    missing = command("evaluate", "--model", "models:/nothing@champion", "--home", search.home)
    assert missing.returncode == 2 and "nothing" in missing.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--set", "loss.reduction=sum"], "loss.reduction was mean, and is now sum"),
        (["--set", "loss.margin=0.5"], "the range of loss.margin was"),
        (["--steps", 61], "training.steps was 60, and is now 61"),
        (["--space", "pronet"], "the space was apn_lw_jrl, and is now pronet"),
        (["--trials", 3], "--trials was 4, and is now 3"),
        (["--vectors", "five.txt"], "the vectors' hash was"),
        (["--data", "sample", "--split", "split.json"], "the data's hash was" if SOURCES else "the split's hash was"),
    ],
)
def test_resuming_with_other_options_is_refused(search, command, tmp_path, arguments, cause):
    (tmp_path / "five.txt").write_text("the 1 2\n")
    (tmp_path / "split.json").write_text('{"train": ["S00", "S01"], "val": ["S02", "S03"]}')
    done = command("tune", "--resume", search.result["search"], "--home", search.home, *arguments)
    assert done.returncode == 2 and cause in done.stderr


def test_a_name_is_not_reused_and_a_wrong_one_gets_the_nearest(search, command):
    name = search.result["search"]
    assert "already a search" in command("tune", "--space", "pronet", "--name", name, "--home", search.home).stderr
    assert f"Did you mean '{name}'" in command("tune", "--resume", name[:-1], "--home", search.home).stderr


def test_a_search_connects_to_loopback_only(search):
    assert_loopback_only(search.trace)


def test_train_on_two_workers_gives_one_workers_model_and_connects_to_loopback_only(
    command, tmp_path, tmp_path_factory
):
    arguments = ["--space", "apn_lw_jrl", "--steps", "8", *SMALL, "--json"]
    trace = tmp_path_factory.mktemp("trace") / "trace"
    how = traced(trace)
    both = [
        *how.get("prefix", ()),
        sys.executable,
        "-m",
        "platform.train",
        *arguments,
        "--workers",
        "2",
        "--out",
        "two",
    ]
    done = subprocess.run(both, env=how.get("env"), cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    alone = json.loads(command("train", *arguments, "--out", "one").stdout)
    assert json.loads(done.stdout)["test"] == pytest.approx(alone["test"], abs=0.1)
    assert_loopback_only(trace)
