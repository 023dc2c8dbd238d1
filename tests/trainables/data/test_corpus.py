import pytest

from trainables.data.corpus import Corpus, Instance, Label
from trainables.data.sample import sample_corpus
from trainables.data.splits import choose_split
from trainables.formats.sources import load_corpus

ROWS = [Instance("b", ["Ana", "met", "Bo"], (0, 1), (2, 3)), Instance("a", ["Bo", "left", "Ana", "."], (0, 1), (2, 3))]


def test_instances_come_back_as_they_went_in():
    corpus = Corpus.of(ROWS)
    assert list(corpus) == ROWS
    assert corpus.relations == ["a", "b"] and corpus.classes.tolist() == [1, 0]


def test_the_hash_ignores_how_the_table_was_put_together():
    assert Corpus.join([Corpus.of(ROWS[:1]), Corpus.of(ROWS[1:])]).hash == Corpus.of(ROWS).hash


@pytest.mark.parametrize(
    "change", [{"relation": "a"}, {"tokens": ["Ana", "saw", "Bo"]}, {"head": (0, 2)}, {"head": (2, 3), "tail": (0, 1)}]
)
def test_the_hash_follows_every_column(change):
    assert Corpus.of([ROWS[0]._replace(**change), ROWS[1]]).hash != Corpus.of(ROWS).hash


def test_the_hash_follows_the_labels():
    assert Corpus.of(ROWS, {"a": Label("leaves")}).hash != Corpus.of(ROWS).hash


def test_the_sample_is_repeatable_and_large_enough():
    corpus = sample_corpus()
    split = choose_split(None, corpus.relations)
    assert corpus.hash == sample_corpus().hash != sample_corpus(seed=1).hash
    assert len(split.train) >= 30 and len(split.val) >= 10 and len(split.test) >= 10
    assert not any(instance.problem() for instance in corpus)


def test_fewrel_has_its_names_and_its_three_splits(shared):
    name, corpus = load_corpus(str(shared / "fewrel"))
    assert (name, len(corpus.relations), corpus.labels["P26"].name) == ("fewrel", 80, "spouse")
    paper, official, dev = (choose_split(choice, corpus.relations) for choice in (None, "official", "dev"))
    sizes = [(len(split.train), len(split.val), len(split.test)) for split in (paper, official, dev)]
    assert sizes == [(48, 12, 20), (64, 16, 0), (36, 12, 0)]
    assert not {*dev.train, *dev.val} & {*paper.test, *official.val}
    for split, file in ((paper, "split_48_12_20.json"), (dev, "split_dev.json")):
        assert split.hash == choose_split(str(shared / "fewrel" / file), corpus.relations).hash
