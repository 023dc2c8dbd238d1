"""A few steps of each method give the losses that they gave in the release, on any processor."""

import pytest

from tests.released.release import ON_EASY, POINTS, PRINTED_LOSS, losses_in, on_bert, output_of, settings, small

ON_THE_SAMPLE = ["pronet_pjrl", "apn_ld", "apn_lw_jrl", "apn_wide", "proto_hatt", "cteg", "accurate", "frozen"]
LARGE_STEPS = {"training.steps": 4, "training.validations": 2, "optimizer.lr": 0.004}  # CTEG's take long
STEEP = {"gnn": 0.01, "mlman": 0.02}  # their losses fall so fast that processors part by up to a tenth of this


@pytest.mark.parametrize("space", ON_THE_SAMPLE)
def test_a_method_learns_and_scores_as_it_did(space, command, assert_as_released):
    done = command(
        "train", *small(space), *settings(LARGE_STEPS if space == "cteg" else {}), "--out", "model", "--json"
    )
    result = output_of(done)
    assert_as_released(f"losses-{space}", losses_in(done.stderr), PRINTED_LOSS)
    assert_as_released(f"scores-{space}", {part: result[part] for part in ("val", "test")}, POINTS)


@pytest.mark.parametrize("space", ["gnn", "snail", "metanet", "mlman", "simple_fsre"])
def test_a_slow_learner_learns_easy_relations_as_it_did(space, command, assert_as_released):
    done = command("train", *small(space), "--out", "model")
    assert done.returncode == 0, done.stderr
    assert_as_released(f"losses-{space}", losses_in(done.stderr), STEEP.get(space, PRINTED_LOSS))


def test_a_space_over_word_vectors_learns_on_a_transformer_as_it_did(command, assert_as_released):
    done = command("train", "--space", "apn_lw_jrl", *ON_EASY, *settings(on_bert()), "--out", "model")
    assert done.returncode == 0, done.stderr
    assert_as_released("losses-apn_lw_jrl-on-bert", losses_in(done.stderr), PRINTED_LOSS)


def test_bert_pair_takes_its_first_steps_as_it_did(command, assert_as_released):
    """Over a random BERT it stays at chance, so the run is stopped halfway."""
    done = command("train", *small("bert_pair"), "--out", "model")
    assert_as_released("losses-bert_pair", losses_in(done.stderr)[:5], PRINTED_LOSS)
