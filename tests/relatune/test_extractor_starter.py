import json
import random
from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from platform.workflows.starter import ENCODER, EXTRACTOR_CONFIG, REVISION, train_extractor_starter
from relatune.starters.extraction import FINER_TYPES, TYPES, PretrainingTask, StarterTexts
from relatune.starters.texts.wikipedia import Article
from relatune.starters.texts.written import Writer, read_lists
from relatune.starters.weights import EXTRACTOR, load_extractor_starter
from tests.extraction import SENTENCE, facts, stories, write_lines
from tests.spaces import tiny_bert
from trainables import InputError
from trainables.data.corpus import Label
from trainables.data.documents import Document, Mention
from trainables.evaluation.labelled import LabelledTexts
from trainables.models.extractor.extractor import Extractor
from trainables.models.extractor.mentions import HE, SHE, MentionTable
from trainables.models.extractor.schema import Schema
from trainables.recipes.extractor.examples import Coverage, examples_of

RELATIONS = """relation,description,head_type,tail_type
born_in,the place where a person was born,Peop,town
works_for,the employer of a person,Peop,Org
town,a city or another place,,
"""


@pytest.fixture(scope="module")
def starter():
    try:
        return load_extractor_starter()
    except InputError:
        pytest.skip("needs the starter's encoder, which `make models` downloads")


@pytest.fixture
def extract(command, starter, monkeypatch, tmp_path):
    monkeypatch.setattr("relatune.starters.weights.load_extractor_starter", lambda: starter)
    (tmp_path / "a.txt").write_text(SENTENCE)
    return lambda *more: [*map(json.loads, command("extract", ".", *more).stdout.splitlines())]


def test_the_shipped_starter_is_small_pinned_and_made_by_the_recipe():
    about = json.loads((EXTRACTOR / "starter.json").read_bytes())
    assert sum(file.stat().st_size for file in EXTRACTOR.iterdir()) <= 15_000_000
    assert (about["encoder"], about["revision"], about["origin"]["settings"]) == (
        ENCODER,
        REVISION,
        EXTRACTOR_CONFIG.in_effect(),
    )


def test_with_no_model_it_finds_the_relations_of_wikidata(extract):
    assert ("Lena Holt", "place of birth", "Oslo") in facts(extract())


def test_described_relations_are_found_between_the_types_that_they_allow(extract, tmp_path):
    (tmp_path / "relations.csv").write_text(RELATIONS)
    assert [
        (row["head_type"], row["relation"], row["tail"], row["tail_type"])
        for row in extract("--relations", "relations.csv")
    ] == [("Peop", "born_in", "Oslo", "town"), ("Peop", "works_for", "Globex", "Org")]


def test_it_traces_pronouns_descriptions_and_short_names(starter):
    text = (
        "Norvik Marine Ltd was founded in 1998 by Ingrid Dahl. She was born in Bergen. The company is based in Oslo. "
        "Norvik reports to the Civil Aviation Authority (CAA). "
        "It is not known whether Dahl told the CAA."
    )
    (found,) = starter.annotate([text])
    assert {
        entity.name: [*map(found.words, entity.mentions)][1:] for entity in found.entities if entity.mentions[1:]
    } == {
        "Norvik Marine Ltd": ["The company", "Norvik"],
        "Ingrid Dahl": ["She", "Dahl"],
        "Civil Aviation Authority": ["CAA", "CAA"],
    }
    rows = {(row["head"], row["head_entity"], row["relation"], row["tail"]) for row in starter.extract([text])}
    assert ("She", "Ingrid Dahl", "place of birth", "Bergen") in rows


def test_it_finds_things_that_are_not_names(starter):
    texts = [
        "Metformin can cause nausea, and costs $30 a month.",
        "We train with label smoothing on the Pixel 8 phone.",
    ]
    types = [entity.type for found in starter.annotate(texts) for entity in found.entities]
    assert types == ["drug", "disease", "number", "method", "product"]


def test_written_passages_mark_what_their_anaphors_refer_to():
    lists = read_lists() | {"company": ["Acme"], "place": ["Oslo"], "product": ["Widget"]}
    lists["story"] = ["{person*} said that <he=person> left {company*}, as <it=> was time."] * 7
    document = Writer(lists, random.Random(0)).passage("story")
    words = [[document.words(mention).lower() for mention in entity.mentions] for entity in document.entities]
    assert sum(own.count("he") + own.count("she") for own in words) >= document.text.count("said that")
    assert not any("it" in own or {"he", "she"} <= set(own) for own in words)


def test_an_article_gets_the_anaphors_that_its_rules_are_sure_of(extractor_folder):
    text = "Ana Reis is a poet. She left Lima. Her friend Omar Holt said he agreed. It is said that Reis wrote."
    names = {"Ana Reis": "person", "Lima": "location", "Omar Holt": "person", "Reis wrote": "person"}
    mentions = [
        Mention(at := text.index(name), at + len(name.removesuffix(" wrote")), kind) for name, kind in names.items()
    ]
    reader = Extractor.load(extractor_folder).network.reader
    (example,) = examples_of(Document(text, mentions=tuple(mentions)), reader, Coverage())
    table = MentionTable(Article(example, {"Ana": SHE, "Omar": HE}).with_anaphors(random.Random(2)).passages)
    entities = {name: mark.entity for name, mark in zip(table.names, table.marks, strict=True)}
    assert entities["She"] == entities["Her"] == entities["Ana Reis"] != entities["he"] == entities["Omar Holt"]
    assert entities["It"] < 0


@pytest.mark.slow
def test_a_starter_loads_as_it_was_trained(tmp_path, monkeypatch):
    texts = LabelledTexts.read(write_lines(tmp_path / "train.jsonl", stories(12)))
    built, build = [], PretrainingTask.build
    monkeypatch.setattr(PretrainingTask, "build", lambda *given: built.append(build(*given)) or built[-1])
    labels = {relation: Label(relation) for relation in texts.relations}
    data = StarterTexts(texts.documents, [], [], [], [], replace(texts, documents=texts.documents[:3]), labels)
    monkeypatch.setattr(StarterTexts, "schema", Schema.of(texts.documents, {}, labels))
    train_extractor_starter(EXTRACTOR_CONFIG.set({"extractor.passes": 3}), data, tiny_bert(), "", tmp_path / "starter")
    loaded, trained = load_extractor_starter(tmp_path / "starter").network, built[-1]
    assert loaded.cases.any() and loaded.facts.out.weight.any() and not trained.relations.offsets.any()
    packs = loaded.reader.features([SENTENCE.split()])
    with torch.no_grad():
        assert_close(loaded.states(packs), trained.states(packs), atol=0.02, rtol=0)
        assert_close(loaded.labels(), trained.labels(), atol=0.02, rtol=0)


@pytest.mark.slow
def test_the_shipped_starter_has_the_schema_of_its_data(shared):
    annotated = shared / "annotated"
    docred = annotated / "docred" / "train_annotated.json.gz"
    schema = StarterTexts.read(shared / "fewrel", annotated / "redocred", docred, shared / "entities").schema
    assert json.loads(json.dumps(schema.to_json())) == json.loads((EXTRACTOR / "starter.json").read_bytes())["schema"]
    assert {*schema.types} == {label.name for label in (*TYPES.values(), *FINER_TYPES)}
