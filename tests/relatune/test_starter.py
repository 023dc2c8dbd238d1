import csv
import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

import relatune
from platform.workflows.starter import CLASSIFIER_CONFIG, train_starter
from relatune.starters import weights
from relatune.starters.corpus import HELD_OUT, StarterCorpus
from relatune.starters.task import StarterTask
from relatune.starters.weights import CLASSIFIER, load_starter
from tests.extraction import facts
from tests.lessons import CORPUS, RELATIONS
from tests.spaces import tiny_bert
from trainables import Classifier, InputError
from trainables.data.episodes import Pool, rows_by_relation
from trainables.data.rng import EpisodeRng
from trainables.data.tensors import Features, Texts
from trainables.methods.embedder import Embedder
from trainables.training.config import Config, read_settings

UNRELATED = [row._replace(tail=(0, 1)) for row in list(CORPUS)[:40]]
SAMPLE = StarterCorpus.of(list(CORPUS)[::4], UNRELATED, dict(CORPUS.labels))


@pytest.fixture(scope="module")
def starter():
    try:
        return load_starter()
    except InputError:
        pytest.skip("needs the starter's encoder, which `make models` downloads")


def test_the_shipped_starter_is_small_pinned_and_made_by_the_recipe():
    assert sum(file.stat().st_size for file in CLASSIFIER.iterdir()) <= 10_000_000
    assert Config().set(read_settings(CLASSIFIER / "config.json")) == CLASSIFIER_CONFIG
    assert len(CLASSIFIER_CONFIG.flat()["encoder.revision"]) == 40
    assert not set(HELD_OUT) & set(json.loads((CLASSIFIER / "starter.json").read_bytes())["trained_on"])


def test_once_its_encoder_is_downloaded_it_asks_nobody(starter):
    script = (
        "import os, sys; sys.addaudithook(lambda event, _: event == 'socket.getaddrinfo' and os._exit(3))\n"
        "import relatune; relatune.load('starter')"
    )
    online = {name: value for name, value in os.environ.items() if not name.startswith("HF_HUB_")}
    assert subprocess.run([sys.executable, "-c", script], env=online).returncode == 0


def test_the_quick_start_needs_no_model_and_saves_one_that_needs_no_starter(command, starter, monkeypatch, tmp_path):
    monkeypatch.setattr("relatune.starters.weights.load_starter", lambda: starter)
    assert command("data", "examples").returncode == 0
    taught = command("teach", "--examples", "examples.csv", "--out", "taught")
    assert taught.returncode == 0, taught.stderr
    monkeypatch.setattr(weights, "CLASSIFIER", tmp_path / "gone")
    monkeypatch.setattr("trainables.encoders.transformer.load_backbone", None)
    answers = csv.DictReader(command("predict", "--model", "taught", "new.csv", "--format", "csv").stdout.splitlines())
    assert [row["relation"] for row in answers] == ["born_in", "works_for", "founded", "based_in"]


def test_a_folder_called_starter_wins_and_no_file_is_replaced_by_the_examples(command, model_folder, tmp_path):
    (tmp_path / "starter").symlink_to(model_folder)
    (tmp_path / "new.csv").write_text("mine")
    assert command("data", "examples").returncode == 2 and (tmp_path / "new.csv").read_text() == "mine"
    assert command("data", "examples", "made-up").returncode == 0
    assert command("teach", "--examples", "made-up/examples.csv", "--out", "taught").returncode == 0
    assert Classifier.load(tmp_path / "taught").config.encoder.kind == "cnn"


def test_an_episode_has_swapped_pairs_of_relations_that_are_not_symmetric_and_unrelated_pairs():
    corpus, rows = SAMPLE.corpus, list(SAMPLE.corpus)
    pool, nothing = Pool.of("all", corpus, rows_by_relation(corpus, corpus.relations)), torch.zeros(len(corpus))
    symmetric = torch.arange(len(corpus.relations)) % 2 == 0
    task = StarterTask(None, Texts(Features({"": nothing}), None), pool, pool, SAMPLE.related, symmetric)
    episode = task.batch(CLASSIFIER_CONFIG, EpisodeRng(0, torch.tensor([3])))
    inverted, inverses = episode.relations[episode.inverted], episode.rows[len(episode.relations) :]
    assert len(inverted) > 1 and not symmetric[inverted].any()
    related = {(tuple(row.tokens), row.tail, row.head, row.relation) for row in rows}
    for relation, own in zip(inverted.tolist(), inverses.tolist(), strict=True):
        assert all((tuple(rows[n].tokens), *rows[n][2:4], corpus.relations[relation]) in related for n in own)
    assert {rows[n].tail for n in episode.unrelated.tolist()} == {(0, 1)}


@pytest.mark.slow
def test_a_starter_loads_as_it_was_trained(tmp_path, monkeypatch):
    changes = {"encoder.model": tiny_bert(), "encoder.revision": "", "encoder.precision": "float32"}
    changes |= {"training.steps": 6, "training.validations": 1, "evaluation.episodes": 10, "episodes.way": 6}
    built, build = [], StarterTask.build
    monkeypatch.setattr(StarterTask, "build", lambda *given: built.append(build(*given)) or built[-1])
    train_starter(CLASSIFIER_CONFIG.set(changes), SAMPLE, tuple(RELATIONS), tmp_path)
    loaded = load_starter(tmp_path)
    sentences = loaded.featurizer.sentences(CORPUS.take(range(8)))
    untrained = replace(loaded, method=loaded.config.build(loaded.pretrained))
    ours, trained, before = (
        Embedder(m).encode(sentences)["vector"] for m in (loaded.method, built[-1], untrained.method)
    )
    assert_close(ours, trained, atol=0.01, rtol=0)
    assert (ours - before).abs().max() > 0.1
    assert loaded.calibration.reject and not set(loaded.trained_on) & set(RELATIONS)


@pytest.mark.slow
def test_the_shipped_starter_was_trained_on_wikipedia_alone(shared):
    data = StarterCorpus.read(shared / "fewrel", shared / "annotated" / "redocred")
    assert data.corpus.hash == json.loads((CLASSIFIER / "starter.json").read_bytes())["origin"]["data_hash"]
    assert all(relation[0] == "P" and relation[1:].isdigit() for relation in data.corpus.relations)


BANANA, BORN = "The <e1>banana</e1> lay next to the <e2>spoon</e2>.", "<e1>Jon Vik</e1> was born in <e2>Bergen</e2>."


@pytest.mark.parametrize("shot", [0, 1, 5])
def test_a_pair_that_is_like_no_example_is_none_unless_a_relation_is_forced(starter, shot):
    with (CLASSIFIER.parents[1] / "examples/examples.csv").open() as file:
        table = list(csv.DictReader(file))
    relations = {row["relation"]: "" for row in table}
    examples = [row for name in relations for row in [row for row in table if row["relation"] == name][:shot]]
    taught = starter.teach(examples, relations=relations)
    assert [answer.relation for answer in taught.predict([BANANA, BORN])] == [None, "born_in"]
    assert taught.predict([BANANA], allow_none=False)[0].relation in relations


def test_the_starter_extracts_until_it_is_taught_and_then_labels_pairs(command, starter, tmp_path):
    command("data", "examples")
    model, documents = relatune.load("starter"), tmp_path / "example" / "documents"
    assert ("Norvale Energy", "headquarters location", "Aberdeen") in facts(model.extract(documents))
    described = relatune.load("starter", relations="example/relations.csv")
    assert ("Norvale Energy", "based_in", "Aberdeen") in facts(described.extract(documents))
    (answer,) = model.teach("examples.csv").predict(["<e1>Jon Vik</e1> was born in <e2>Bergen</e2>."])
    assert answer.relation == "born_in"
