from dataclasses import replace

import pytest
import torch

from platform.tracking.champion import moves, set_champion
from platform.tracking.gate import run_gate
from platform.tracking.packaging import register
from platform.tracking.store import Store
from platform.tracking.versions import aliased
from trainables.evaluation.changes import gain_on_episodes
from trainables.evaluation.metrics import Score
from trainables.models.classifier.classifier import Classifier
from trainables.recipes.episodic.outcome import ScoresOnEpisodes

TERMS = {"data_hash": "d", "split_hash": "s", "evaluation": "e"}


def test_the_higher_score_wins_among_models_on_the_same_terms(plan, model_folder, tmp_path):
    store, strong, weak = Store.open(tmp_path), Classifier.load(model_folder), Classifier.load(model_folder)
    with torch.no_grad():
        weak.method.encoder.conv.weight[4:] = 0

    def challenge(classifier, terms=TERMS):
        run = store.client.create_run(store.experiment()).info.run_id
        version = register(store, "m", classifier, run, terms).version
        assert register(store, "m", classifier, run, terms).version == version
        return run_gate(store, "m", version, ScoresOnEpisodes(classifier, plan.dataset, classifier.config))[0]

    assert challenge(weak).wins
    set_champion(store, "m", 1, "gate", "first")
    other_data = challenge(strong, TERMS | {"data_hash": "other"})
    assert not other_data.wins and "other data" in other_data.reason
    better = challenge(strong)
    assert better.wins and 0 < better.gain[1] < better.gain[0] < better.gain[2] and "within noise" not in better.reason
    set_champion(store, "m", 3, "gate", "better")
    set_champion(store, "m", 3, "gate", "said twice")
    equal = challenge(strong)
    assert not equal.wins and equal.gain == (0, 0, 0) and "within noise" in equal.reason
    assert aliased(store, "m", "champion") == 3
    assert [(move.previous, move.version, move.reason) for move in moves(store, "m")] == [
        (None, 1, "first"),
        (1, 3, "better"),
    ]


def test_a_gain_that_one_relation_carries_is_within_noise():
    theirs = Score(5, 1, "val-gate", 100, 50, 1, dict.fromkeys("abcdefgh", 50.0), 0.2)
    one, every = theirs.by_relation | {"a": 90.0}, dict.fromkeys("abcdefgh", 55.0)
    assert gain_on_episodes([replace(theirs, accuracy=55, by_relation=one)], [theirs]) == pytest.approx((5, 0, 15))
    assert gain_on_episodes([replace(theirs, accuracy=55, by_relation=every)], [theirs]) == pytest.approx((5, 5, 5))
