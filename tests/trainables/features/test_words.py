import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from trainables.data.corpus import Corpus, Instance
from trainables.features.words import PADDING, RESERVED, UNKNOWN, WordFeaturizer, name_words
from trainables.training.dataset import featurize

WORDS = [f"w{number}" for number in range(120)]
AT_ENTITY = RESERVED + 39


@st.composite
def sentences(draw):
    length = draw(st.integers(1, 120))
    starts = draw(st.tuples(*[st.integers(0, length - 1)] * 2))
    return length, *((start, draw(st.integers(start + 1, length))) for start in starts)


@given(sentences())
@example((120, (61, 63), (100, 101)))
@example((120, (10, 12), (82, 85)))
@example((120, (0, 60), (60, 120)))
def test_both_entities_reach_the_encoder(sentence):
    length, head, tail = sentence
    features = WordFeaturizer(WORDS, 40, True).sentences(Corpus.of([Instance("r", WORDS[:length], head, tail)]))
    count = int(features["length"])
    kept = (features["words"][0, :count] - RESERVED).tolist()
    assert count == min(length, 40) and kept == sorted(set(kept))
    assert (features["words"][0, count:] == PADDING).all()
    for role, span in (("head", head), ("tail", tail)):
        marked = [token for token, at in zip(kept, features[role][0].tolist(), strict=False) if at == AT_ENTITY]
        assert marked[0] == span[0] and marked == [token for token in kept if token in range(*span)]
        if head[1] - head[0] + tail[1] - tail[0] <= 40:
            assert marked == list(range(*span))


@pytest.mark.parametrize(("to_span", "distances"), [(True, [-1, 0, 0, 1]), (False, [-1, 0, 1, 2])])
def test_words_are_lower_cased_and_distances_are_signed(to_span, distances):
    corpus = Corpus.of([Instance("r", ["W3", "never-seen", "w0", "\n"], (1, 3), (0, 1))])
    features = WordFeaturizer(WORDS, 40, to_span).sentences(corpus)
    assert features["words"][0, :5].tolist() == [RESERVED + 3, UNKNOWN, RESERVED, UNKNOWN, PADDING]
    assert (features["head"][0, :4] - AT_ENTITY).tolist() == distances


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("inheritance_type_of", ["inheritance", "type", "of"]),
        ("foundedBy", ["founded", "by"]),
        ("Component-Whole(e2,e1)", ["component", "whole"]),
        ("org:top_members/employees", ["org", "top", "members", "employees"]),
        ("R1", []),
    ],
)
def test_a_name_is_split_into_words(name, words):
    assert name_words(name) == words


def test_features_are_cached_by_content_and_featurizer(tmp_path, monkeypatch):
    monkeypatch.setenv("RELATUNE_CACHE", str(tmp_path))
    for tokens, size, files in ((WORDS[:3], 40, 1), (WORDS[:3], 40, 1), (WORDS[1:4], 40, 2), (WORDS[:3], 20, 3)):
        corpus, featurizer = Corpus.of([Instance("r", tokens, (0, 1), (1, 2))]), WordFeaturizer(WORDS, size, True)
        assert featurize(corpus, featurizer).sentences["words"].equal(featurizer.sentences(corpus)["words"])
        assert len(list(tmp_path.rglob("*.safetensors"))) == files
