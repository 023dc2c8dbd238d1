"""How a search chooses among its finalists."""

import pytest
import torch

from trainables.evaluation.paired import paired_gain
from trainables.recipes.choosing import Finished, Measured, averaged, choose
from trainables.recipes.extractor.folds import _order_seed
from trainables.training.checkpoints import Checkpoint
from trainables.training.config import Config
from trainables.training.history import Validation


def chosen(scores, changes=(), retrains=False, start=None):
    """`scores` has each candidate's share of right answers on the data that ranks, and on the data that decides."""
    history, numbers = [Validation(1, 1, 1, 1, 50, 1, {})], [key[0] for key in scores if len(key) == 1]
    configs = {n: Config().set({"optimizer.lr": 0.1 + n} | dict(changes).get(n, {})) for n in numbers}

    def measure(trials):
        ranks, decides = scores[tuple(round(trial.config.optimizer.lr) for trial in trials)]
        return Measured([[ranks, 1]] * 4, [([[ranks, 1]] * 4, [[decides, 1]] * 4)])

    trials = {n: Finished(configs[n], Checkpoint(history, {}, {})) for n in numbers}
    starts = [trials.pop(start)] if start else []
    return choose(trials, measure, retrains, starts)


def test_a_leader_that_does_not_lead_on_other_data_leaves_the_defaults():
    decided = chosen({(0,): (0.5, 0.5), (1,): (0.7, 0.45), (1, 0): (0.6, 0.9)})
    assert (decided.trials, decided.challenger, decided.gain[0]) == ((0,), (1,), pytest.approx(-5))


@pytest.mark.parametrize("untrained, gain", [(0.4, 20), (0.65, 5), (0.8, -10)])
def test_the_gain_is_over_the_untrained_start_where_the_defaults_would_give_that(untrained, gain):
    decided = chosen({(0,): (0.5, 0.5), (1,): (0.7, 0.7), (1, 0): (0.6, 0.6), (9,): (untrained, untrained)}, start=9)
    assert decided.gain[0] == pytest.approx(gain) and decided.trials == ((1,) if gain > 0 else (0,))


def test_the_average_of_the_leaders_can_win():
    decided = chosen({(0,): (0.5, 0.5), (1,): (0.6, 0.5), (2,): (0.7, 0.5), (3,): (0.55, 0.5), (2, 1, 3): (0.8, 0.6)})
    assert decided.trials == (2, 1, 3) and decided.gain[0] == pytest.approx(10)


def test_where_the_result_is_trained_again_the_average_stands_for_a_luckier_leader():
    scores = {(0,): (0.5, 0.5), (1,): (0.9, 0.9), (2,): (0.6, 0.5), (1, 0, 2): (0.7, 0.6)}
    varied = {n: {"extractor.start": "starter", "extractor.passes": 10 + n} for n in range(3)}
    assert chosen(scores, varied).trials == (1,) and chosen(scores, varied, retrains=True).trials == (1, 0, 2)


def test_another_architecture_is_not_averaged():
    scores = {(0,): (0.5, 0.5), (1,): (0.7, 0.6)}
    assert chosen(scores, {1: {"encoder.entity_share": 0.5}}).trials == (1,)


def test_weights_are_averaged_and_counts_are_not():
    mean = averaged([{"w": torch.tensor([value]), "n": torch.tensor(3)} for value in (1.0, 2.0, 6.0)])
    assert mean["w"] == 3 and mean["n"].dtype == torch.long


def test_pairing_shows_a_small_steady_gain_among_parts_that_differ_widely():
    theirs = [[right, 100] for right in (10, 90, 30, 70, 50, 20)]
    gain, low, high = paired_gain([[right + 1 + place % 2, 100] for place, (right, _) in enumerate(theirs)], theirs)
    assert gain == pytest.approx(1.5) and 1 <= low < gain < high <= 2


def test_a_drawn_rate_gives_an_extractor_another_order_and_a_typed_one_does_not():
    seeds = [_order_seed(Config().set({"optimizer.lr": lr})) for lr in (1e-3, 1.2e-3, 7.84312957e-4, 8.19460213e-4)]
    assert seeds[:2] == [0, 0] and len(set(seeds)) == 3
