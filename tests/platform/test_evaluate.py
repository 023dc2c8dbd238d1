import json

from tests.lessons import CORPUS, RELATIONS, rows, write


def test_an_evaluation_names_the_relations_that_are_too_short(command, model_folder, tmp_path):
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


def test_shot_0_classifies_by_the_names_alone(command, model_folder, tmp_path):
    def accuracy(labels):
        file = write(tmp_path / "named.csv", [row | {"relation": labels[row["relation"]]} for row in rows([30] * 10)])
        done = command("evaluate", "--model", model_folder, "--data", file, "--shot", 0, "--episodes", 300, "--json")
        return json.loads(done.stdout)["accuracy"] if done.returncode == 0 else done.stderr

    names = [CORPUS.labels[relation].name for relation in RELATIONS]
    own, others = (dict(zip(RELATIONS, order, strict=True)) for order in (names, names[1:] + names[:1]))
    assert accuracy(own) > accuracy(others) + 3
    assert "these have none: R1" in accuracy(own | {RELATIONS[0]: "R1"})


def test_shot_0_is_refused_for_a_model_that_reads_no_names(command):
    short = ("--steps", 10, "--set", "training.validations=1", "--set", "evaluation.final_episodes=20")
    assert command("train", "--space", "pronet", "--out", "model", *short).returncode == 0
    done = command("evaluate", "--model", "model", "--shot", 0)
    assert done.returncode == 2 and "0-shot needs a model that reads the relations' names" in done.stderr
