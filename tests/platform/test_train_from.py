"""`train --from MODEL`."""

import json

import pytest
from torch.testing import assert_close

from tests.lessons import CORPUS
from tests.spaces import settings, small
from trainables import Classifier

STILL = {"training.steps": 1, "optimizer.lr": 1e-9, "evaluation.episodes": 50, "evaluation.final_episodes": 50}


def test_a_run_starts_with_the_saved_weights_and_keeps_the_words_that_its_data_lacks(command, model_folder, tmp_path):
    kept = [row for row in CORPUS if row.relation < "S30" and "charter" not in row.tokens]
    (tmp_path / "own.jsonl").write_text("".join(json.dumps(row._asdict()) + "\n" for row in kept))
    done = command(
        "train",
        "--space",
        "apn_lw_jrl",
        "--data",
        "own.jsonl",
        "--from",
        model_folder,
        "--out",
        "next",
        *settings(STILL),
    )
    assert done.returncode == 0, done.stderr
    before, after = Classifier.load(model_folder), Classifier.load(tmp_path / "next")
    assert after.config.encoder == before.config.encoder and "charter" in after.pretrained.words
    assert_close(after.method.state_dict(), before.method.state_dict())
    assert set(after.trained_on) >= set(before.trained_on) > set(after.origin["split"]["train"])


def test_a_transformer_goes_on_from_its_fine_tuned_weights(command, tmp_path):
    first = command("train", "--space", "simple_fsre", "--out", "first", *settings(small("simple_fsre", steps=10)))
    second = command("train", "--space", "simple_fsre", "--from", "first", "--out", "second", *settings(STILL))
    assert (first.returncode, second.returncode) == (0, 0), first.stderr + second.stderr
    assert_close(*(Classifier.load(tmp_path / name).method.state_dict() for name in ("first", "second")))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(("gnn",), "has the method prototypical"), (("pronet", "--set", "encoder.filters=8"), "change the shape")],
)
def test_a_model_that_does_not_fit_is_refused(command, model_folder, arguments, cause):
    done = command("train", "--space", *arguments, "--from", model_folder, "--out", "next")
    assert done.returncode == 2 and cause in done.stderr
