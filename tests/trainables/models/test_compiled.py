"""The fast form that commands take of a model. Here even the smallest encoder gets one."""

import json
import subprocess
import sys

import pytest
import torch

from tests.extraction import FACTS, SENTENCE, annotated, facts, write_lines
from tests.lessons import rows, texts
from tests.spaces import tiny_bert
from trainables.models.extractor.extractor import Extractor
from trainables.models.onnx import comparison, compiled, export

pytestmark = pytest.mark.slow
TEXTS = [row["text"] for row in annotated(30, seed=3)]
COMPARE = comparison.compare


def set_speedup(patch, speedup):
    """The tests' encoder is about as fast in any arithmetic, so the clock would choose one by chance."""
    patch.setattr(comparison, "compare", lambda *arguments: COMPARE(*arguments)._replace(speedup=speedup))


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RELATUNE_CACHE", str(folder := tmp_path_factory.mktemp("cache")))
        patch.setattr(compiled, "MIN_SIZE", 1)
        set_speedup(patch, 2)
        yield folder


@pytest.fixture(scope="module")
def fast(cache, extractor_folder):
    return compiled.fastest(lambda: Extractor.load(extractor_folder), "first")


def test_it_finds_the_same_whatever_a_texts_neighbours(fast, extractor_folder):
    original = Extractor.load(extractor_folder).extract(TEXTS)
    assert fast.exported and fast.extract(TEXTS) == [
        row | {"score": pytest.approx(row["score"], abs=0.03)} for row in original
    ]
    assert fast.extract([SENTENCE]) == [row for row in fast.extract([SENTENCE, *TEXTS]) if row["source"] == 0]


def test_it_is_recalled_without_the_model_and_holds_none_of_its_texts(fast, cache, extractor_folder):
    assert compiled.fastest(lambda: pytest.fail("it was loaded"), "first").extract(TEXTS) == fast.extract(TEXTS)
    sentence = Extractor.load(extractor_folder).sentences[0].encode()
    assert not any(sentence in file.read_bytes() for file in cache.rglob("*.safetensors"))


def test_another_table_takes_the_same_graphs_and_a_second_command_no_torch(
    fast, cache, command, extractor_folder, tmp_path
):
    write_lines(tmp_path / "r.jsonl", [{"relation": "born_in", "description": ""}])
    (tmp_path / "a.txt").write_text(SENTENCE)
    arguments = ["extract", "a.txt", "--model", str(extractor_folder), "--relations", "r.jsonl"]
    first = command(*arguments)
    assert "Compiling" not in first.stderr and len([*cache.glob("compiled*/*")]) == 1
    assert facts(map(json.loads, first.stdout.splitlines())) == {fact for fact in FACTS if "born_in" in fact}
    script = "import sys; sys.modules['torch'] = None; from platform.main import main; main()"
    second = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert second.stdout == first.stdout and "The default threshold" in second.stderr


def test_other_weights_that_fail_the_check_stay_on_torch_and_are_tried_once(fast, extractor_folder, monkeypatch):
    def spoilt(backbone, tags, *more):
        built.append(more[0])
        return sound(backbone, tags + 9 * torch.randn(tags.shape[1]), *more)

    built, sound, model = [], export.encoder_graph, Extractor.load(extractor_folder)
    model.network.cases.data += 1e-4
    monkeypatch.setattr(export, "encoder_graph", spoilt)
    monkeypatch.setattr(export, "scorer_graphs", lambda network: dict(fast.network.graphs))
    assert compiled.fastest(lambda: model) is compiled.fastest(lambda: model) is model
    assert built == ["blocks", "small blocks", "float32"]


@pytest.fixture
def untaught(cache, tmp_path, monkeypatch):
    from relatune.starters.weights import untrained

    monkeypatch.setenv("RELATUNE_CACHE", str(tmp_path))
    return untrained(tiny_bert())


def test_a_classifier_keeps_its_examples_and_a_damaged_entry_is_built_again(untaught, tmp_path, monkeypatch):
    set_speedup(monkeypatch, 0.5)  # rounding then gains nothing, so the answers must be exact
    model, asked = untaught.teach(rows([4, 4, 4])), texts([3, 3, 3])
    expected = [(answer.relation, answer.nearest) for answer in model.predict(asked, nearest=True)]
    for _ in range(2):
        fast = compiled.fastest(lambda: model)
        assert fast.exported and [(one.relation, one.nearest) for one in fast.predict(asked, nearest=True)] == expected
        (entry,) = tmp_path.glob("compiled*/*")
        entry.write_bytes(entry.read_bytes()[:-2000] + bytes(2000))


def test_a_second_lesson_encodes_only_its_new_pairs(untaught, monkeypatch):
    from trainables.models.classifier import encoded

    sizes, encode = [], encoded.encode
    monkeypatch.setattr(encoded, "encode", lambda pairs, *more: sizes.append(len(pairs)) or encode(pairs, *more))
    lesson, asked = rows([9, 9, 9]), texts([2, 2, 2])
    first, again = (untaught.teach(lesson[1:]).predict(asked) for _ in range(2))
    untaught.teach(lesson).predict(asked)
    assert first == again and sizes == [52, 2]  # an example and its reversal
