"""Each formula against a slow loop written from the paper."""

import math

import pytest
import torch
from torch.testing import assert_close

from search_spaces.prototypical import SPACES
from trainables.data.corpus import Label
from trainables.data.rng import EpisodeRng
from trainables.data.tensors import Support

SMALL = {"encoder.filters": 12, "method.dropout": 0, "method.label_dropout": 0, "loss.margin": 0.3, "loss.alpha": 0.7}
CASES = {space.name: space.defaults.set(SMALL) for space in SPACES}
CASES["literal"] = CASES["apn_lw_jrl"].set(
    {"loss.reduction": "sum", "loss.triplet_distance": "squared", "method.label_hidden": 0}
    | {"method.gate_low": 0, "method.gate_high": 1, "method.shot_discount": 0}
)


def prototype(method, support, label, extra_logit=0.0):
    config, p = method.config, sum(support) / len(support)
    if config.label == "none":
        return p
    if config.label == "words":
        words = [method.encoder.words.weight[word] for word in label["name"][0] if word]
        c = method.g(method.g_hidden(sum(words) / len(words)))
    else:
        c = method.encoder.plain(label)[0]
    gate = config.gate_low + (config.gate_high - config.gate_low) * torch.sigmoid(method.h(c))
    gate = torch.sigmoid(torch.logit(gate) + extra_logit)
    return gate * p + (1 - gate) * c


def slow_loss(method, texts, relations, rows, shot):
    loss = method.objective
    x = [list(method.encoder.plain(texts.sentences.take(group))) for group in rows]
    prototypes = [prototype(method, x[i][:shot], texts.labels.take(relation)) for i, relation in enumerate(relations)]
    power = 2 if loss.triplet_distance == "squared" else 1
    entropies, triplets = [], []
    for i, group in enumerate(x):
        for query in group[shot:]:
            logits = torch.stack([-(query - p).square().sum() for p in prototypes])
            entropies.append(logits.logsumexp(0) - logits[i])
        candidates = x if loss.triplets == "sample" else [[p] for p in prototypes]
        for anchor in group:
            farthest = max(torch.dist(anchor, other) for other in candidates[i])
            nearest = min(
                torch.dist(anchor, other) for j, others in enumerate(candidates) if j != i for other in others
            )
            triplets.append((loss.margin + farthest**power - nearest**power).clamp(min=0))
    entropy, triplet = (sum(terms) / (len(terms) if loss.reduction == "mean" else 1) for terms in (entropies, triplets))
    return entropy if loss.triplets == "none" else entropy + loss.alpha * triplet


@pytest.mark.parametrize("case", CASES)
def test_the_loss_and_its_gradient(case, plan):
    task, noise = plan.task, EpisodeRng(0, torch.arange(2))
    method, episodes = CASES[case].build(task.pretrained), task.train.draw(noise, 4, 2, 3)
    fast = method.loss(task.texts, episodes, noise)["loss"]
    slow = (
        sum(slow_loss(method, task.texts, *pair, 2) for pair in zip(episodes.relations, episodes.rows, strict=True)) / 2
    )
    assert_close(fast, slow, rtol=1e-4, atol=1e-5)
    fast_gradients, slow_gradients = (torch.autograd.grad(loss, list(method.parameters())) for loss in (fast, slow))
    assert_close(fast_gradients, slow_gradients, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("case", CASES)
def test_prediction_weighs_each_label_by_its_number_of_examples(case, plan):
    texts, classes = plan.task.texts, torch.tensor([2, 0, 2, 1, 2, 1])
    method = CASES[case].build(plan.task.pretrained).eval()
    support = Support(texts.sentences.take(torch.arange(6)), classes, texts.labels.take(torch.arange(3)))
    queries = texts.sentences.take(torch.tensor([100, 200]))
    x, expected = method.encoder.plain(support.sentences), torch.empty(2, 3)
    for i in range(3):
        extra = method.config.shot_discount * math.log(i + 1)
        p = prototype(method, list(x[classes == i]), texts.labels.take(torch.tensor(i)), extra)
        expected[:, i] = -(method.encoder.plain(queries) - p).square().sum(dim=1)
    assert_close(method.score(method.prepare(support), queries), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("case", ["apn_lw", "apn_ld"])
def test_a_name_without_words_gets_a_warning_and_the_plain_prototype(case, plan, caplog):
    config, task = CASES[case], plan.task
    labels = config.encoder.featurizer(task.pretrained).labels([Label("R1"), Label("river_borders")])
    method = config.build(task.pretrained).eval()
    sentences = task.texts.sentences.take(torch.arange(2))
    prototypes, plain = method.prepare(Support(sentences, torch.arange(2), labels))[0], method.encoder(sentences)
    assert "R1" in caplog.text and "river" not in caplog.text
    assert prototypes[0].equal(plain[0]) and not prototypes[1].equal(plain[1]) and prototypes.isfinite().all()


def test_identical_sentences_give_a_finite_gradient(plan):
    task, noise = plan.task, EpisodeRng(0, torch.arange(1))
    method, episodes = CASES["apn_lw_jrl"].build(task.pretrained), task.train.draw(noise, 3, 1, 1)
    episodes.rows.fill_(0)
    method.loss(task.texts, episodes, noise)["loss"].backward()
    assert all(parameter.grad.isfinite().all() for parameter in method.parameters())
