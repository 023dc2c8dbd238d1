"""Searches that the release began.

The interrupted trials' checkpoints hold AdamW's moments, and weights that training would not give. So a trial lands
where the release's does only if it goes on from both.
"""

import json

import pytest
from optuna.trial import TrialState

from tests.platform.search.searching import client_of, json_of, runs_of, study_of
from tests.released.release import FILES, POINTS, output_of

LOSS = 0.001


@pytest.fixture
def resume(command, two_cpus):
    return lambda home, name: json_of(command("tune", "--resume", name, "--home", home, "--json"))


def curves_of(home, name, trial):
    """Of a trial's run in MLflow, against the sentences seen."""
    client = client_of(home)
    run = runs_of(client, name)[1][trial].info.run_id
    histories = {metric: client.get_metric_history(run, metric) for metric in ("loss", "accuracy")}
    return {metric: sorted((point.step, point.value) for point in points) for metric, points in histories.items()}


def run_ids(home, name):
    parent, children = runs_of(client_of(home), name)
    return [run.info.run_id for run in (parent, *children)]


def aliases_of(home):
    aliases = client_of(home).get_registered_model("sample-auto").aliases
    return {alias: int(aliases[alias]) for alias in ("champion", "challenger")}


def test_a_cnn_search_goes_on_and_its_winner_beats_a_released_champion(home, resume, command, assert_as_released):
    before, runs = study_of(home, "cnn").trials, run_ids(home, "cnn")
    assert [trial.state for trial in before] == [TrialState.COMPLETE, TrialState.RUNNING]
    rollback = ("registry", "rollback", "sample-auto", "--home", home, "--json")
    assert output_of(command(*rollback))["version"] == 1  # which is far behind, whichever trial wins
    result = resume(home, "cnn")

    # The interrupted trial leads throughout, so no rule would stop it. The third is whatever TPE now proposes.
    after = study_of(home, "cnn").trials
    assert [(trial.params, trial.state) for trial in after[:2]] == [(t.params, TrialState.COMPLETE) for t in before]
    assert len(after) == 3 and after[2].state.is_finished()
    assert run_ids(home, "cnn")[: len(runs)] == runs
    curves = curves_of(home, "cnn", 1)
    assert_as_released("resumed-cnn-losses", curves["loss"], LOSS)
    assert_as_released("resumed-cnn-accuracies", curves["accuracy"], POINTS)

    assert sum(result.pop("states").values()) == 3
    assert_as_released("resumed-cnn", result, any_value=("best", "test", "ci95", "gate"))
    assert aliases_of(home) == {"champion": 4, "challenger": 4}
    assert output_of(command(*rollback))["version"] == 1


def test_a_transformer_search_goes_on_and_its_winner_loses_to_the_released_champion(home, resume, assert_as_released):
    runs = run_ids(home, "transformer")
    assert [trial.state for trial in study_of(home, "transformer").trials] == [TrialState.RUNNING]
    result = resume(home, "transformer")

    assert run_ids(home, "transformer")[: len(runs)] == runs
    assert_as_released("resumed-transformer-losses", curves_of(home, "transformer", 0)["loss"], LOSS)
    assert_as_released("resumed-transformer", result, POINTS, any_value=("gate",))
    assert result["gate"].startswith("not promoted") and "cannot compete" not in result["gate"]
    assert aliases_of(home) == {"champion": 3, "challenger": 4}


def test_a_finished_search_gets_its_missing_review_and_nothing_else(home, resume, command, assert_as_released):
    """The page is made from the release's journal, checkpoint and gate result."""
    client, best = client_of(home), home / "searches" / "first" / "best.json"
    show = ("registry", "show", "sample-auto", 1, "--home", home, "--json")
    shown, runs, settings = output_of(command(*show)), run_ids(home, "first"), json.loads(best.read_bytes())["settings"]
    client.delete_model_version_tag("sample-auto", "1", "review")

    assert_as_released("resumed-finished", resume(home, "first"), POINTS)
    assert run_ids(home, "first") == runs and aliases_of(home) == {"champion": 3, "challenger": 3}
    assert json.loads(best.read_bytes())["settings"].items() >= settings.items()
    again = output_of(command(*show))
    assert (again["page"], again["accuracies"][0]) == (shown["page"], shown["accuracies"][0])


def test_best_json_trains_the_winner_again(command, home, assert_as_released):
    done = command("train", "--space", "apn_lw_jrl", "--config", FILES / "best.json", "--out", "model", "--json")
    result = output_of(done)
    assert_as_released("train-best", result, POINTS, any_value=("seconds", "episodes_per_second"))
    searched = runs_of(client_of(home), "first")[0].data.metrics
    assert result["test"]["5w2s"] == pytest.approx(searched["test_5w2s"], abs=POINTS)
