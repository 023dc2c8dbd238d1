import random

import pytest
import torch
from torch.testing import assert_close

from relatune.starters.weights import untrained_extractor
from search_spaces import SPACES
from tests.extraction import SENTENCE, annotated, write_lines
from tests.spaces import tiny_bert
from trainables import InputError
from trainables.data.documents import Document, Mention, Triple
from trainables.data.rng import EpisodeRng
from trainables.evaluation.labelled import LabelledTexts
from trainables.evaluation.scores import Scores
from trainables.models.extractor.extractor import Extractor
from trainables.models.extractor.passages import Marked, Passage
from trainables.recipes.extractor.examples import Coverage, Example, with_other_names
from trainables.recipes.extractor.folds import ExtractorFolds
from trainables.recipes.extractor.task import Start, training_order
from trainables.training.loop import train

CONFIG = SPACES["extractor"].defaults.set({"extractor.passes": 1})


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    texts = LabelledTexts.read(write_lines(tmp_path_factory.mktemp("texts") / "train.jsonl", annotated(24)))
    return ExtractorFolds.of(texts, {"starter": Start.of(untrained_extractor(tiny_bert()))}, seen=())


def test_each_document_is_held_out_once_unless_the_start_has_seen_it(data):
    documents = data.texts.documents
    assert sorted(number for fold in data.folds for number in fold) == list(range(len(documents)))
    again = ExtractorFolds.of(data.texts, data.starts, seen={document.text for document in documents[:5]})
    assert min(number for fold in again.folds for number in fold) == 5
    examples = data.run(CONFIG, data.folds[0])[1].examples
    trained = {" ".join(passage.words).replace(" .", ".") for example in examples for passage in example.passages}
    assert trained == {d.text for d in documents} - {d.text for d in data.held_out(1).documents}
    with pytest.raises(InputError, match="too little data"):
        ExtractorFolds.of(data.texts, data.starts, seen={document.text for document in documents[3:]})


def test_one_long_document_is_held_out_by_sentence(data):
    text = "Ana Reis works for Acme{}. "
    mentions = [Mention(26 * n + start, 26 * n + end, "x") for n in range(10) for start, end in ((0, 8), (19, 24))]
    triples = [Triple(head, "works_for", tail) for head, tail in zip(mentions[::2], mentions[1::2], strict=True)]
    whole = Document("".join(map(text.format, range(10))), "memo", tuple(mentions), tuple(triples))
    split = ExtractorFolds.of(LabelledTexts("memo", [whole]), data.starts, seen=())
    assert [*map(len, split.folds)] == [4, 3, 3]
    assert {d.words(d.triples[0].tail) for d in split.texts.documents} == {f"Acme{n}" for n in range(10)}


def test_a_batch_has_the_same_loss_however_workers_share_it(data):
    config, task = data.run(CONFIG)
    network, rng = task.build(config), EpisodeRng(0, torch.arange(8))
    shares = [task.loss(network, config, share)["loss"] for share in rng.split(2)]
    assert_close(task.loss(network, config, rng)["loss"], sum(shares) / 4)


@pytest.mark.parametrize("change", ["passes=2", "batch=4", "replaced=0", "masked=0.5", "dropout=0", "rank=4"])
def test_every_setting_changes_what_is_learned(data, change):
    configs = CONFIG, CONFIG.set(dict([f"extractor.{change}".split("=")]))
    before, after = (train(*data.run(config), lambda history: None).latest["cases"] for config in configs)
    assert not before.equal(after)


def test_a_halfway_network_has_the_mean_of_the_start_and_the_trained_weights(data):
    config, task = data.run(CONFIG)
    learned = train(config, task, lambda history: None).latest
    first, last, mean = (task.trained(config, *more).weights for more in ([None], [learned], [learned, True]))
    assert_close(mean, {name: (first[name] + last[name]) / 2 for name in first})


def test_a_new_label_starts_as_the_known_one_that_finds_its_examples(extractor_folder, tmp_path):
    rows = annotated(48, seed=5)[::6] + annotated(48, seed=6)[1::6] + annotated(24, seed=7)[4::6]
    for row in rows:
        row["entities"] = [one | {"label": one["label"][::-1]} for one in row["entities"] if one["label"] != "city"]
        row["relations"] = [one | {"type": "R7"} for one in row["relations"]]
    start, texts = Extractor.load(extractor_folder), LabelledTexts.read(write_lines(tmp_path / "new.jsonl", rows))
    folds = ExtractorFolds.of(texts, {"starter": Start.of(start)}, seen=()).compared_with({"starter": start})
    config, task = folds.run(CONFIG.set({"extractor.passes": 0}))
    assert task.likeness[:2] == ({"nosrep": "person", "ynapmoc": "company"}, {"R7": "works_for"})
    Extractor(task.trained(config, None), start.pretrained, 0.3).save(tmp_path / "model")
    (found,) = Extractor.load(tmp_path / "model").annotate([SENTENCE])
    assert [*map(found.words, found.mentions)] == ["Lena Holt", "Globex"] and found.triples[0].relation == "R7"


def test_each_pass_has_every_passage():
    order = training_order([5, 40, 6, 41, 7, 42, 8, 43], passes=3, batch=4, seed=0)
    assert sorted(order) == sorted([*range(8)] * 3)
    assert all(len({number % 2 for number in order[at : at + 4]}) == 1 for at in range(0, 24, 4))


def test_an_entity_takes_another_name_everywhere_unless_its_own_overlaps_or_resembles_one():
    first = Passage(
        ["Ana", "left", "Lima", "College"], [Marked(0, 1, "a", 0), Marked(2, 3, "a", 1), Marked(2, 4, "a", 2)]
    )
    marks = [Marked(0, 1, "a", 3), Marked(2, 3, "a", 0), Marked(4, 5, None, 0, traced=True), Marked(7, 8, "a", 4)]
    example = Example(
        [first, Passage(["German", "wants", "Ana", "and", "her", "sons", "in", "Germany"], marks)], Coverage()
    )
    varied = with_other_names(example, {"a": [("Mira", "de", "Holt")]}, 1.0, random.Random(0))
    assert [[" ".join(passage.words[a:b]) for a, b, *_ in passage.mentions] for passage in varied.passages] == [
        ["Mira de Holt", "Lima", "Lima College"],
        ["German", "Mira de Holt", "her", "Germany"],
    ]


def test_a_triple_is_right_when_its_spans_and_relation_are_exact():
    ana, acme, oslo = Mention(0, 3, "person"), Mention(10, 14, "company"), Mention(18, 22, "city")
    true = Document(
        "Ana joins Acme in Oslo", "", (ana, acme, oslo), (Triple(ana, "joins", acme), Triple(acme, "in", oslo))
    )
    triples = [
        Triple(ana._replace(type="city"), "joins", acme, 0.9),  # right, though the type is not
        Triple(acme, "joins", ana, 0.8),
        Triple(acme._replace(end=13), "in", oslo, 0.7),
        Triple(acme, "in", oslo, 0.2),
    ]
    scores = Scores.of_documents(LabelledTexts("test", [true]), [Document("", triples=tuple(triples))], 0.5)
    assert scores.scores.micro == (1, 3, 2) and scores.scores.at([0.1]) == [(2, 4, 2)]
    assert scores.details["entities"] == {
        "precision": 60,
        "recall": 100,
        "f1": 75,
    } and scores.accuracy == pytest.approx(100 * 4 / 6)
    assert [(one.true, one.triple.score) for one in scores.mistakes] == [(False, 0.8), (False, 0.7), (True, 0.2)]
