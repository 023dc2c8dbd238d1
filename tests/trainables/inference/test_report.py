from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.stats import binomtest
from sklearn.metrics import f1_score

from tests.lessons import CORPUS, MARKED, RELATIONS, rows
from tests.spaces import small_plan
from trainables import Classifier
from trainables.data.corpus import Corpus
from trainables.data.tensors import Features, Support
from trainables.embedder import Embedder
from trainables.inference import adaptation
from trainables.inference.cues import SHRINKAGE, Cues, CueWeights


@pytest.fixture(scope="module")
def model(model_folder):
    return Classifier.load(model_folder)


def test_the_cues_are_the_methods_logit_and_a_cosine_in_the_fitted_metric(model):
    sentences = model.featurizer.sentences(CORPUS.take(np.arange(0, 400, 20)))
    classes, labels = (
        torch.tensor([2, 0, 1, 2] * 4 + [3] * 4),
        model.featurizer.labels(list(CORPUS.labels.values())[:3]),
    )
    with torch.no_grad():
        x = model.method.encoder(sentences)
        prepared = model.method.prepare(Support(sentences.take(torch.arange(16)), classes[:16], labels))
        logits = model.method.score(prepared, sentences)
        support = Support(Features({"vector": x}), classes, model.method.precompute_labels(labels))
    cues = dict(
        zip(CueWeights._fields, Cues(Embedder(model.method), support).of(support.sentences).unbind(-1), strict=True)
    )
    assert torch.allclose(cues["logit"].float(), logits, atol=1e-3)

    x = x.double()
    means = torch.stack([x[classes == relation].mean(dim=0) for relation in range(4)])
    scatter = sum(torch.outer(v - means[c], v - means[c]) for v, c in zip(x[:16], classes[:16], strict=True))
    metric = (scatter + SHRINKAGE * scatter.trace() / len(scatter) / (16 - 3) * torch.eye(len(scatter))).inverse()
    cosines = torch.tensor([[q @ metric @ m / (q @ metric @ q * (m @ metric @ m)).sqrt() for m in means] for q in x])
    assert torch.allclose(torch.cat([cues["cosine"], cues["negative"][:, :1]], dim=1), cosines, atol=1e-5)


def test_an_example_is_scored_by_a_model_that_was_never_taught_it(model, monkeypatch):
    monkeypatch.setattr(adaptation, "PRIOR_EXAMPLES", 1e12)  # so that both sides have the same weights
    taught = model.teach(rows([1, 3, 6, 6]))
    verdicts = {verdict.example: verdict for verdict in taught.report().verdicts}
    assert len(verdicts) == 15
    for rank in range(6):
        groups = [[e for e in verdicts if e.relation == relation] for relation in taught.relations]
        left_out = [group[rank] for group in groups if rank < len(group)]
        others = model.teach([example.instance for example in taught.examples.items if example not in left_out])
        for example, answer in zip(left_out, others.predict([e.pair for e in left_out]), strict=True):
            assert answer.relation == verdicts[example].predicted
            assert answer.score == pytest.approx(verdicts[example].score, abs=1e-3)


def test_labels_that_mean_nothing_score_at_chance(model):
    table = rows([20] * 10)
    labels = np.random.default_rng(0).permutation(np.arange(200) % 10)
    report = model.teach(
        [row | {"relation": f"R{label}"} for row, label in zip(table, labels, strict=True)] * 2
    ).report()
    assert len(report.verdicts) == 200 and report.interval[0] < 10 < report.interval[1]


def test_the_figures_are_the_usual_ones(model):
    report = model.teach(rows([12, 8, 4, 10, 10])).report()
    true, predicted = zip(*((v.example.relation, v.predicted) for v in report.verdicts), strict=True)
    wrong = [{a, b} for a, b in zip(true, predicted, strict=True) if a != b]
    assert report.accuracy == pytest.approx(100 * (44 - len(wrong)) / 44)
    assert report.macro_f1 == pytest.approx(100 * f1_score(true, predicted, average="macro"))
    wilson = binomtest(44 - len(wrong), 44).proportion_ci(method="wilson")
    assert report.interval == pytest.approx((100 * wilson.low, 100 * wilson.high), abs=0.01)
    assert all(wrong.count({a, b}) == times for a, b, times in report.confused)
    assert report.confused[0][2] == max(map(wrong.count, wrong))


def test_the_interval_holds_the_accuracy_on_other_sentences(model):
    random, held = np.random.default_rng(0), 0
    groups = [[row for row in CORPUS if row.relation == relation] for relation in RELATIONS]
    for _ in range(20):
        shuffled = [[group[row] for row in random.permutation(len(group))] for group in groups]
        taught = model.teach([row for group in shuffled for row in group[:8]])
        others = Corpus.of(row for group in shuffled for row in group[8:])
        answers = [answer.relation for answer in taught.predict(others)]
        low, high = taught.report().interval
        held += low <= 100 * np.mean(np.array(answers) == others.table["relation"].to_pylist()) <= high
    assert held >= 17


def test_a_mislabelled_example_is_the_first_suspect(model):
    taught, asked = model.teach(rows([20] * 5)), MARKED[RELATIONS[0]][30:]
    answers = taught.predict(asked, top=5)
    clearest = max(range(len(asked)), key=lambda row: (answers[row].relation == RELATIONS[0]) * answers[row].score)
    suspects = taught.teach({answers[clearest].top[-1][0]: [asked[clearest]]}).report().suspects
    assert (suspects[0].example.text, suspects[0].predicted) == (asked[clearest], RELATIONS[0])
    assert len(suspects) < 10


def test_a_twin_relation_makes_its_twin_worse(model):
    taught = model.teach(rows([20] * 4))
    worst, *_ = taught.teach({"twin": MARKED[RELATIONS[2]][20:40]}).report().worse_than(taught.report())
    assert (worst.relation, worst.examples, worst.lost_to) == (RELATIONS[2], 20, "twin")
    assert worst.right_before == taught.report().by_relation[RELATIONS[2]]["right"] > worst.right_now
    assert taught.report().worse_than(taught.report()) == []


def test_it_counts_the_examples_that_the_threshold_rejects(model):
    *weights, threshold = model.calibration.reject
    counts = [
        replace(model, calibration=replace(model.calibration, reject=reject)).teach(rows([10] * 3)).report().rejected
        for reject in (CueWeights(*weights, threshold - 50), CueWeights(*weights, threshold + 50), None)
    ]
    assert counts == [30, 0, None]


def test_one_example_each_gives_no_figures(model):
    report = model.teach(rows([1] * 3)).report()
    assert (report.accuracy, report.interval, report.macro_f1, report.untested) == (None, None, None, RELATIONS[:3])


def test_an_examples_own_label_has_no_say_in_the_weights_that_score_it(model):
    taught = model.teach(rows([6] * 3))
    held_out = taught.predictor.held_out
    relabelled = replace(held_out, classes=held_out.classes.index_fill(0, torch.tensor(0), 2))
    before, after = held_out.logits()[0], relabelled.logits()[0]
    assert before[0].equal(after[0]) and not before[1].equal(after[1])


def test_for_a_method_tied_to_its_shot_a_relation_with_too_few_examples_repeats_them():
    plan = small_plan("proto_hatt", {"episodes.shot": 4, "evaluation.shots": [4]})
    embedder = Embedder(plan.task.build(plan.space.defaults))
    vectors, labels = embedder.encode(plan.task.texts.sentences.take(torch.arange(6))), plan.task.texts.labels

    def logits(chosen):
        support = Support(
            vectors.take(torch.tensor(chosen)), (torch.tensor(chosen) >= 2).long(), labels.take(torch.arange(2))
        )
        return Cues(embedder, support).of(vectors)[..., 0]

    assert logits([0, 1, 2, 3, 4, 5]).equal(logits([0, 1, 0, 1, 2, 3, 4, 5]))
