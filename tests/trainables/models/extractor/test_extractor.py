import logging
from dataclasses import replace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from tests.extraction import FACTS, SENTENCE
from trainables import Classifier, InputError
from trainables.data import batches
from trainables.data.documents import Document, Mention
from trainables.models.extractor import decoding
from trainables.models.extractor.extractor import Extractor
from trainables.models.extractor.passages import Reader
from trainables.models.extractor.scorers import MAX_SPAN_WORDS, WIDTH, SpanScorer


@pytest.fixture(scope="module")
def extractor(extractor_folder):
    return Extractor.load(extractor_folder)


def facts(document):
    return {(document.words(head), relation, document.words(tail)) for head, relation, tail, _ in document.triples}


def test_it_finds_typed_entities_and_tells_related_pairs_from_others(extractor):
    related, unrelated, empty = extractor.annotate([SENTENCE, "Omar Reis once visited Lima.", " "])
    assert facts(related) == FACTS and not unrelated.triples and not empty.mentions
    assert [(unrelated.words(m), m.type) for m in unrelated.mentions] == [("Omar Reis", "person"), ("Lima", "city")]


def test_a_pair_may_have_two_relations_and_an_entity_may_hold_another(extractor):
    twice, nested = extractor.annotate(
        ["Paul Holt was born in Cairo and still lives there.", "Ana Brown studied at the Lima College."]
    )
    assert facts(twice) == {("Paul Holt", "born_in", "Cairo"), ("Paul Holt", "lives_in", "Cairo")}
    assert [*map(nested.words, nested.mentions)] == ["Ana Brown", "Lima", "Lima College"]


def test_an_answer_depends_neither_on_the_batch_nor_on_spacing(extractor, monkeypatch):
    (alone,) = extractor.annotate(["Acme hired Ana Reis last year. " * 2 + SENTENCE])
    monkeypatch.setattr(batches, "SENTENCE_BATCH_SIZE", 4)
    spaced = "Acme hired Ana Reis last year. " * 2 + SENTENCE.replace(" was", "\r\n\u200b was").replace(".", " .")
    among = extractor.annotate(["Omar Reis once visited New York, and then went home.", spaced])[1]
    assert facts(among) == FACTS | {("Ana Reis", "works_for", "Acme")} and len(among.sentences) == 3
    assert [t.score for t in among.triples] == pytest.approx([t.score for t in alone.triples], abs=1e-4)


def test_given_entities_are_kept_as_they_are_even_with_a_foreign_type(extractor):
    mentions = Mention(0, 9, "PERSON"), Mention(41, 47, "ORG")
    (found,) = extractor.annotate([Document(SENTENCE, mentions=mentions)], given_entities=True)
    assert found.mentions == mentions and facts(found) == {("Lena Holt", "works_for", "Globex")}


def reader_of(extractor, longest):
    architecture = {"max_position_embeddings": longest + 2}
    return Reader(replace(extractor.pretrained, architecture=architecture))


def test_a_long_sentence_is_read_to_its_end_and_gives_nothing_twice(extractor, monkeypatch, caplog):
    monkeypatch.setattr(extractor.network, "reader", reader_of(extractor, 16))
    text = " ".join(["Ana Reis works for Acme ."] * 12)
    with caplog.at_level(logging.WARNING):
        (found,) = replace(extractor).annotate([Document(text, sentences=((0, len(text)),))], threshold=0.05)
    assert (
        len(set(found.triples))
        == len({(t.head[:2], t.relation, t.tail[:2]) for t in found.triples})
        == len(found.triples)
    )
    assert found.triples[-1].tail.end > 0.9 * len(text) and "overlapping windows" in caplog.text


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from(["a", "unaffable", "x" * 60, "北", ",", "🙂"]), min_size=1, max_size=60),
    st.integers(14, 40),
)
def test_every_word_belongs_to_exactly_one_window(extractor, words, longest):
    reader = reader_of(extractor, longest)
    windows = list(reader.windows(document := Document.of_tokens([words])))
    assert [place for w in windows for place in w.places[slice(*w.core)]] == list(document.tokens)
    assert all(reader.size(w.passage.words) <= longest for w in windows)


def test_too_many_entities_are_cut_with_a_warning(extractor, monkeypatch, caplog):
    monkeypatch.setattr(decoding, "MAX_ENTITIES", 2)
    (found,) = extractor.annotate([Document(SENTENCE, "memo.txt")])
    assert len(found.mentions) == 2 and "memo.txt has a sentence of over 2 entities" in caplog.text


def test_span_scores_follow_the_formula():
    torch.manual_seed(0)
    scorer, words, types = SpanScorer(), torch.randn(MAX_SPAN_WORDS + 3, 3 * WIDTH), torch.randn(2, WIDTH) / 10
    first, last, inside = words.chunk(3, dim=1)
    gelu, logs = torch.nn.functional.gelu, scorer(words, types[:1], types[1:])[1]
    for start, extra in (0, 0), (2, 3), (3, MAX_SPAN_WORDS - 1), (MAX_SPAN_WORDS + 2, 0):
        end = start + extra
        span = gelu(first[start] + last[end] + inside[start : end + 1].mean(dim=0) + scorer.lengths[extra])
        gaps = [scorer.joins(gelu(torch.cat([last[n], inside[n + 1]]))).sigmoid().log() for n in range(start, end)]
        sure = (scorer.is_entity(span) + sum(gaps)).sigmoid()
        wanted = sure * (types @ span).softmax(dim=0)[:1]
        assert_close(logs[start, extra], torch.cat([1 - wanted, wanted]).log())
    assert logs[4, MAX_SPAN_WORDS - 1, 0] == 0


def test_a_damaged_or_different_model_is_refused(extractor, model_folder, tmp_path):
    extractor.save(tmp_path / "copy")
    assert Extractor.load(tmp_path / "copy").annotate([SENTENCE]) == extractor.annotate([SENTENCE])
    with pytest.raises(InputError, match="is an extractor"):
        Classifier.load(tmp_path / "copy")
    with pytest.raises(InputError, match="holds other files"):
        extractor.save(model_folder)
    with (tmp_path / "copy" / "weights.safetensors").open("r+b") as file:
        file.seek(-100, 2)
        file.write(bytes(range(100)))
    with pytest.raises(InputError, match="fails its checksum"):
        Extractor.load(tmp_path / "copy")
