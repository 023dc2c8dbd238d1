"""`relatune export`, and the commands on what it writes."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

import relatune
from platform.workflows import export
from relatune.starters.weights import untrained
from tests.extraction import SENTENCE, annotated, write_lines
from tests.sharing import leaks
from tests.spaces import tiny_bert
from trainables import Classifier, InputError
from trainables.data.documents import Document
from trainables.features.backbones import hub
from trainables.models import storage
from trainables.models.classifier.on_torch import TorchClassifier
from trainables.models.onnx import export as models
from trainables.models.onnx.comparison import compare
from trainables.models.onnx.encoder import encoder_graph
from trainables.server.model_server import Job, ModelServer, ModelSource

pytestmark = pytest.mark.slow
WITHOUT_TORCH = "import sys; sys.modules['torch'] = None; from platform.main import main; main()"


@pytest.fixture(scope="module")
def start():
    start = untrained(tiny_bert())
    config = start.config.set({"method.label_weight": 1.0})
    return TorchClassifier(config, config.build(start.pretrained).eval(), start.pretrained, {}, {})


@pytest.fixture(scope="module")
def work(start, extractor_folder, tmp_path_factory):
    """The classifier has types, negative examples, and a relation with only a name."""
    folder = tmp_path_factory.mktemp("export")
    texts = write_lines(folder / "texts.jsonl", annotated(30))
    model = start.teach(texts, all_pairs=True, relations={"married to": "is the wife or husband of"})
    model.save(folder / "classifier")
    assert export.export_model(model, folder / "exact", False, None, with_texts=True).agreement == 100
    assert export.export_model(model, folder / "bare", False, None).agreement == 100
    assert export.export_model(relatune.load(extractor_folder), folder / "extractor", True, None).agreement > 90
    return folder


def rows_of(model):
    pairs = [example.pair._replace(relation=None) for example in model.examples.items[::7]]
    return [
        *pairs,
        *(pair._replace(head_type=None) for pair in pairs),
        "<e1>A</e1> <e2>B</e2>",
        f"<e1>A</e1>{' x' * 200} <e2>B</e2>",
    ]


@pytest.mark.parametrize("options", [{}, {"allow_none": True}, {"threshold": 0.9}, {"nearest": True}])
def test_an_exported_classifier_gives_the_same_answers_with_and_without_torch(work, options):
    original = Classifier.load(work / "classifier")
    expected = original.predict(rows := rows_of(original), top=9, **options)
    for model in (relatune.load(work / "exact"), Classifier.load(work / "exact")):
        answers = model.predict(rows, top=9, **options)
        assert [(a.relation, a.nearest) for a in answers] == [(a.relation, a.nearest) for a in expected]
        assert [dict(a.top) for a in answers] == [pytest.approx(dict(a.top), abs=2e-3) for a in expected]


def test_an_export_holds_no_text_or_path_and_answers_as_one_with_texts_does(work, extractor_folder):
    markers = "globex", "norden", "texts.jsonl", "train.jsonl", work, extractor_folder.parent
    rows = rows_of(Classifier.load(work / "classifier"))
    assert leaks(work / "exact", *markers)
    assert not leaks(work / "bare", *markers) and not leaks(work / "extractor", *markers)
    relatune.load(work / "exact").save(work / "stripped", with_texts=False)
    assert not leaks(work / "stripped", *markers)
    expected = relatune.load(work / "exact").predict(rows, top=9)
    assert [relatune.load(work / name).predict(rows, top=9) for name in ("bare", "stripped")] == [expected] * 2


def test_the_check_leaves_out_every_sentence_that_the_model_has_seen(work, extractor_folder, tmp_path, caplog):
    classifier, extractor = Classifier.load(work / "classifier"), relatune.load(extractor_folder)
    new = annotated(1)[0]
    mixed = write_lines(tmp_path / "mixed.jsonl", [*annotated(30), new | {"text": f"{new['text'][:-1]} zorblatt."}])
    rows, measured_on = export.rows_to_compare(classifier, mixed)
    assert rows and all("zorblatt" in row.tokens for row in rows) and "new pair" in measured_on
    assert ["zorblatt" in row.text for row in export.rows_to_compare(extractor, mixed)[0]] == [True]
    for model in (classifier, extractor):
        caplog.clear()
        assert export.rows_to_compare(model, work / "texts.jsonl") == export.rows_to_compare(model, None)
        assert "uses built-in ones" in caplog.text


def test_an_extractor_that_finds_nothing_asks_for_other_text(extractor_folder):
    with pytest.raises(InputError, match=r"finds nothing.*--data"):
        compare(*[relatune.load(extractor_folder)] * 2, [Document("")], "1 sentence")


def test_an_int8_extractor_finds_the_same_whatever_else_is_in_the_batch(work, extractor_folder):
    model, texts = (
        relatune.load(work / "extractor"),
        [SENTENCE, "Oslo", "", "Ana Reis works for Acme. " * 3, "a " * 400],
    )
    together = model.annotate(texts)
    assert together == [model.annotate([text])[0] for text in texts]
    expected = relatune.load(extractor_folder).annotate([SENTENCE])[0]
    assert [triple[:3] for triple in together[0].triples] == [triple[:3] for triple in expected.triples] != []
    assert model.annotate([Document(SENTENCE, "", expected.mentions)], given_entities=True)[0].triples


@pytest.mark.parametrize(
    "arguments",
    [
        ("predict", "--model", "exact", "texts.jsonl", "--all-pairs", "--nearest"),
        ("extract", "--model", "exact", "texts.jsonl", "--given-entities"),
        ("extract", "--model", "extractor", "texts.jsonl"),
    ],
)
def test_prediction_imports_no_torch(work, arguments):
    done = subprocess.run([sys.executable, "-c", WITHOUT_TORCH, *arguments], cwd=work, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "works_for" in {json.loads(line)["relation"] for line in done.stdout.splitlines()}


def test_it_is_scored_taught_copied_and_served(work, command, tmp_path):
    scores = [
        command("score", "--model", work / name, work / "texts.jsonl", "--json") for name in ("exact", "classifier")
    ]
    assert json.loads(scores[0].stdout)["f1"] == json.loads(scores[1].stdout)["f1"] > 0
    assert json.loads(command("score", "--model", work / "extractor", work / "texts.jsonl", "--json").stdout)["f1"] > 50

    relatune.load(work / "exact").save(copy := tmp_path / "copy")
    model_server = ModelServer(ModelSource("copy", str(copy), "1", None, True))
    model_server.stopped.set()
    result = model_server.answer([Job("predict", {}, [row := "<e1>Ana</e1> owns <e2>Acme</e2>."])])
    assert result.model["kind"] == "classifier"
    assert result.answers[0][0]["relation"] == relatune.load(work / "classifier").predict([row])[0].relation

    relatune.load(copy).teach({"owns": [row]}).save(copy)  # which leaves the old head's graph in the folder
    assert relatune.load(copy).predict([row])[0].relation == "owns"


def test_predicting_from_other_examples_checks_each_file_once(work, command, monkeypatch):
    checked, checksum = [], storage.file_checksum
    monkeypatch.setattr(storage, "file_checksum", lambda file: checked.append(file) or checksum(file))
    done = command("predict", "--model", work / "exact", "--support", work / "texts.jsonl", work / "texts.jsonl")
    assert done.returncode == 0, done.stderr
    assert len(checked) == len(set(checked)) > 0


def test_a_model_with_no_relations_is_compared_on_the_built_in_sentences(start, command, tmp_path):
    start.save(tmp_path / "untaught")
    done = command("export", "--model", "untaught", "--out", "fast", "--int8", "--json")
    result = json.loads(done.stdout)
    assert result["agreement"] >= 90 and result["speedup"] > 0 and result["rows"] > 20
    assert result["interval"][0] < result["agreement"] <= result["interval"][1] and "built-in" in result["measured_on"]
    assert not relatune.load(tmp_path / "fast").relations
    assert command("evaluate", "--model", "fast", "--data", "sample", "--episodes", 5).returncode == 0


def test_a_bad_result_is_refused_and_replaces_nothing(start, work, command, tmp_path, monkeypatch):
    shutil.copytree(work / "exact", out := tmp_path / "out")
    before = {file.name: file.read_bytes() for file in out.iterdir()}
    start.save("untaught")
    monkeypatch.setattr(
        models,
        "encoder_graph",
        lambda backbone, tags, *_: encoder_graph(backbone, tags + 9 * torch.randn(tags.shape[1])),
    )
    done = command("export", "--model", "untaught", "--out", out)
    assert done.returncode == 1 and "of the same answers" in done.stderr
    assert {file.name: file.read_bytes() for file in out.iterdir()} == before


def test_what_cannot_be_done_is_refused_by_name(work, command, model_folder):
    texts = work / "texts.jsonl"
    for message, arguments in {
        "prototypical over a cnn": ("export", "--model", model_folder, "--out", "x"),
        "exported already": ("export", "--model", work / "exact", "--out", "x"),
        "keep the original": ("export", "--model", work / "classifier", "--out", work / "classifier"),
        "cannot be trained": (
            "train",
            "--space",
            "extractor",
            "--from",
            work / "extractor",
            "--data",
            texts,
            "--out",
            "x",
        ),
        "be trained or changed": (
            "train",
            "--space",
            "accurate",
            "--from",
            work / "exact",
            "--data",
            "sample",
            "--out",
            "x",
        ),
        "runs on the CPU": ("predict", "--model", work / "exact", texts, "--device", "cuda"),
    }.items():
        done = command(*arguments)
        assert done.returncode == 2 and message in done.stderr, done.stderr


def test_a_damaged_graph_is_named(work, tmp_path):
    shutil.copytree(work / "exact", tmp_path / "copy")
    (tmp_path / "copy" / "head.onnx").write_bytes(b"")
    with pytest.raises(InputError, match=r"head\.onnx fails its checksum"):
        relatune.load(tmp_path / "copy")


def network(kind):
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "vocab_size": 50}
    torch.manual_seed(0)
    backbone = hub().AutoModel.from_config(hub().AutoConfig.for_model(kind, **sizes)).eval().requires_grad_(False)
    for weight in backbone.parameters():
        weight += 0.05 * torch.randn_like(weight)
    return backbone


@pytest.mark.parametrize("kind", ["bert", "distilbert", "roberta", "xlm-roberta"])
def test_the_graph_of_each_architecture_computes_what_its_network_does(kind):
    backbone, table, pieces, tags = network(kind), torch.randn(4, 32), torch.arange(3, 14), torch.arange(11) % 4
    expected = backbone(inputs_embeds=(backbone.get_input_embeddings()(pieces) + table[tags])[None]).last_hidden_state
    graph = encoder_graph(backbone, table)
    np.testing.assert_allclose(graph(pieces.numpy(), tags.numpy())[0], expected, atol=1e-4)
    for arithmetic, error in (("int8", 0.3), ("blocks", 0.1), ("small blocks", 0.1)):
        small = encoder_graph(backbone, table, arithmetic, [range(3, 50)])
        np.testing.assert_allclose(small(pieces.numpy(), tags.numpy())[0], expected, atol=error)
        assert len(small.content) < 0.7 * len(graph.content)


def test_another_architecture_is_refused_by_name():
    with pytest.raises(InputError, match="This one is electra"):
        encoder_graph(network("electra"), torch.zeros(4, 32))
