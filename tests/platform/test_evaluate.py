import json

from tests.lessons import RELATIONS, rows, write


def test_case_2_an_evaluation_names_the_relations_that_are_too_short(command, model_folder, tmp_path):
    file = write(tmp_path / "few.csv", rows([1, 4, 9]))
    done = command("evaluate", "--model", model_folder, "--data", file, "--shot", 4)
    assert done.returncode == 2 and "need 5 sentences" in done.stderr
    assert f"{RELATIONS[0]} (1), {RELATIONS[1]} (4)." in done.stderr


def test_a_none_rate_is_scored_and_described(command, model_folder):
    arguments = ("evaluate", "--model", model_folder, "--shot", 5, "--episodes", 100, "--none-rate", 0.5)
    done = command(*arguments, "--json")
    result = json.loads(done.stdout)
    assert (result["way"], result["shot"], result["episodes"], result["none_rate"]) == (5, 5, 100, 0.5)
    assert result["accuracy"] - result["ci95"] > 50 and "flatters" not in done.stderr
    done = command(*arguments, "--part", "val")
    assert '5-way 5-shot, 50% "none": ' in done.stdout and "threshold was fitted on 12" in done.stderr


def test_none_needs_a_relation_to_spare(command, model_folder, tmp_path):
    file = write(tmp_path / "three.csv", rows([5] * 3))
    arguments = ("evaluate", "--model", model_folder, "--data", file, "--episodes", 10, "--none-rate", 0.15)
    assert json.loads(command(*arguments, "--json").stdout)["way"] == 2
    done = command(*arguments, "--way", 3)
    assert done.returncode == 2 and "a relation outside the episode" in done.stderr
