"""What every space's method must do."""

import pytest
import torch
from torch.testing import assert_close

from search_spaces import SPACES
from trainables.classifier import Classifier
from trainables.data.features import Support
from trainables.data.noise import Noise
from trainables.evaluation import Evaluator
from trainables.loop import train

SHORT = {"training.steps": 40, "training.validations": 1, "episodes.way": 10, "episodes.batch": 1}


@pytest.fixture(scope="module", params=SPACES)
def trained(request, plan):
    config = SPACES[request.param].defaults.set(SHORT | {"encoder.filters": 64, "evaluation.episodes": 50})
    method = config.build(plan.task.pretrained).eval()
    untrained = Evaluator(method, plan.task.texts, plan.task.select).score(5, 5, 5, 200).accuracy
    method.load_state_dict(train(config, plan.task, lambda history: None).best)
    return config, method, untrained


def episode(task, way, shot):
    drawn = task.select.draw(Noise(1, torch.arange(1)), way, shot, 2)
    sentences, rows = task.texts.sentences, drawn.rows[0]
    classes = torch.arange(way).repeat_interleave(shot)
    support = Support(sentences.take(rows[:, :shot]), classes, task.texts.labels.take(drawn.relations))
    return drawn, support, sentences.take(rows[:, shot:])


def test_it_learns(trained, plan):
    _, method, untrained = trained
    assert Evaluator(method, plan.task.texts, plan.task.select).score(5, 5, 5, 200).accuracy > untrained + 5


@pytest.mark.parametrize("shot", [1, 2, 5])
def test_evaluation_scores_as_prediction_does_at_any_shot(trained, plan, shot):
    method, texts = trained[1], plan.task.texts
    drawn, support, queries = episode(plan.task, 5, shot)
    precomputed = type(texts)(method.precompute(texts.sentences), method.precompute_labels(texts.labels))
    logits = method.score(method.prepare(support), queries)
    assert logits.shape == (10, 5)
    assert_close(method.score_episodes(precomputed, drawn)[0], logits, rtol=1e-4, atol=1e-3)


def test_a_query_is_scored_alone_and_swapped_relations_swap_their_scores(trained, plan):
    method, (_, support, queries) = trained[1], episode(plan.task, 3, 2)
    logits, swap = method.score(method.prepare(support), queries), torch.tensor([1, 0, 2])
    assert_close(
        method.score(method.prepare(support), queries.take(torch.tensor(3)))[0], logits[3], rtol=1e-4, atol=1e-3
    )
    swapped = Support(support.sentences, swap[support.classes], support.labels.take(swap))
    assert_close(method.score(method.prepare(swapped), queries), logits[:, swap], rtol=1e-4, atol=1e-3)


def test_it_is_saved_and_loaded_whole(trained, plan, tmp_path):
    (config, method, _), task, dataset = trained, plan.task, plan.dataset
    Classifier.from_weights(config, method.state_dict(), task.pretrained, dataset.pretrained, {}, {}).save(tmp_path)
    loaded = Classifier.load(tmp_path).evaluator(dataset.corpus, task.select)
    assert loaded.score(5, 1, 5, 50) == Evaluator(method, task.texts, task.select).score(5, 1, 5, 50)
