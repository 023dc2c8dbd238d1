import json
import random
import re
from dataclasses import replace
from functools import partial
from itertools import islice

import pytest
import torch
from torch.testing import assert_close

from benchmarks.checklist import read_cases
from platform.workflows.starter import ENCODER, EXTRACTOR_CONFIG, REVISION, train_extractor_starter
from relatune.starters.extraction import StarterTexts
from relatune.starters.finer_types import fit_finer_types
from relatune.starters.pretraining import MIX, PretrainingTask
from relatune.starters.texts.lexicon import HELD_OUT, Relation, read_annotated, read_kinds, read_relations
from relatune.starters.texts.rewording import Rewording
from relatune.starters.texts.sentences import Composer
from relatune.starters.texts.wikipedia import Article
from relatune.starters.texts.written import Writer, read_lists
from relatune.starters.weights import EXTRACTOR, load_extractor_starter
from tests.extraction import FACTS, SENTENCE, facts
from tests.spaces import tiny_bert
from trainables import InputError
from trainables.data.documents import Document, Mention
from trainables.features.backbones import load_backbone
from trainables.models.extractor.extractor import Extractor
from trainables.models.extractor.mentions import HE, SHE, MentionTable
from trainables.recipes.cross_validation import loop_config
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
    assert sum(file.stat().st_size for file in EXTRACTOR.iterdir()) <= 30_000_000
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
        "We run gradient descent on the Pixel 8 phone.",
    ]
    types = [entity.type for found in starter.annotate(texts) for entity in found.entities]
    assert types == ["drug", "disease", "number", "method", "product"]


def test_written_passages_mark_what_their_anaphors_refer_to():
    lists = read_lists() | {"company": ["Acme"], "place": ["Oslo"], "product": ["Widget"]}
    lines = ["{person*} said that <he=person> left {company*}, as <it=> was time."] * 7
    document = Writer(lists, random.Random(0)).passage(lines)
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


def company_facts(starter, text, *rows):
    table = [{"description": "", "head_type": "company", "tail_type": "company"} | row for row in rows]
    found = starter.with_relations(table).extract([text])
    return {(row["head_entity"], row["relation"], row["tail_entity"]): row["score"] for row in found}


def test_a_relation_that_is_reworded_or_turned_round_gives_the_same_fact(starter):
    text, names = "Microsoft acquired LinkedIn in 2016.", ("acquired", "bought", "acquired_by", "was_sold_to")
    assert set(company_facts(starter, text, *({"relation": name} for name in names))) == {
        *(("Microsoft", name, "LinkedIn") for name in names[:2]),
        *(("LinkedIn", name, "Microsoft") for name in names[2:]),
    }
    rows = [{"relation": "1", "example": "{head} took over {tail}"}, {"relation": "2", "description": "Y took over X"}]
    assert set(company_facts(starter, text, *rows)) == {("Microsoft", "1", "LinkedIn"), ("LinkedIn", "2", "Microsoft")}


@pytest.mark.parametrize(
    "text",
    [
        "Norvik Marine never acquired Acme Tools.",
        "Norvik Marine abandoned its plan to acquire Acme Tools.",
        "Did Norvik Marine acquire Acme Tools?",
        "Norvik Marine sued Acme Tools.",
    ],
)
def test_what_is_not_stated_is_no_fact(starter, text):
    assert company_facts(starter, text, {"relation": "acquired"}) == {}


def test_a_type_of_the_user_s_own_is_found_from_its_words(starter):
    table = [{"relation": "affects", "description": "", "head_type": "vulnerability", "tail_type": "product"}]
    (row,) = starter.with_relations(table).extract(["The vulnerability CVE-2021-44228 affects Apache Log4j."])
    assert (row["head"], row["head_type"], row["tail"]) == ("CVE-2021-44228", "vulnerability", "Apache Log4j")


def test_it_says_how_it_read_each_row_and_what_it_doubts(starter, caplog):
    caplog.set_level("INFO", "trainables")
    rows = [{"relation": name} for name in ("acquired", "bought", "supplier")]
    rows += [{"relation": "owns", "example": "{tail} owns {head}"}, {"relation": "sued", "example": "Acme sued Vega"}]
    company_facts(starter, "", *rows)
    assert "acquired: [head: company] acquired [tail: company]" in caplog.messages
    warned = " ".join(record.getMessage() for record in caplog.records if record.levelname == "WARNING")
    for doubt in ("'acquired' and 'bought' read alike", "'supplier' does not say which end", "'owns' runs one way"):
        assert doubt in warned
    assert "'sued' has an example without" in warned and "'acquired' r" not in warned


def test_with_no_table_it_offers_one_that_finds_the_facts(extract, command, starter, monkeypatch):
    monkeypatch.setattr("relatune.starters.catalogue.load_extractor_starter", lambda: starter)
    offered = json.loads(command("data", "relations", ".", "--out", "offered.csv", "--json").stdout)["relations"]
    assert {row["relation"] for row in offered} == {"born_in", "works_for"}
    assert facts(extract("--relations", "offered.csv")) == FACTS


@pytest.mark.slow
def test_an_export_with_described_relations_finds_the_same_facts_through_a_pronoun(starter, command, tmp_path):
    text = "Norvik Marine said it had bought Acme Tools. Its main rival is Damen. The company is based in Bergen."
    (table := tmp_path / "relations.csv").write_text(
        "relation,description\nacquired,bought\nbased_in,has its seat in\n"
    )
    assert command("export", "--model", "starter", "--relations", table, "--out", "exported").returncode == 0
    expected = facts(starter.with_relations(table).extract([text]))
    assert facts(Extractor.load("exported").extract([text])) == expected and len(expected) >= 2


def test_the_checklist_is_kept_out_of_the_written_texts():
    def runs(text):
        words = re.findall(r"[a-z']+", text)
        return {tuple(words[first : first + 6]) for first in range(len(words) - 5)}

    written = " ".join(file.read_text() for file in EXTRACTOR.with_name("texts").glob("*.txt"))
    cases = list(read_cases())
    assert len(cases) >= 200 and not runs(written) & set().union(*(runs(case.text) for case in cases))
    relations = [*read_relations().values(), *read_annotated("Wikidata").values()]
    assert not [phrase for one in relations for phrase in one.phrases if HELD_OUT.search(phrase.text)]
    assert all(HELD_OUT.search(fact[1].replace("_", " ")) for case in cases for fact in case.facts)


def test_a_composed_sentence_has_its_fact_only_if_it_is_stated():
    relation = Relation.parse("person > court | event | petition", "")
    lists = read_lists() | {kind: ["Oslo"] for kind in ("company", "place", "court", "product")}
    draw, stated = random.Random(0), 0
    for _ in range(300):
        document = Writer(lists, draw).passage([Composer({"r": relation}, read_kinds(), draw).line()[0]])
        assert all((one.head.type, one.tail.type) == ("person", "court") for one in document.triples)
        assert not (document.triples and re.match(r"(Did|Could|If|Perhaps) [^;,]*$", document.text))
        stated += bool(document.triples)
    assert 180 < stated < 260


def test_a_turned_row_names_its_ends_the_other_way_round():
    relation, draw = Relation.parse("person > court | event | petition; <hear from", ""), random.Random(0)
    for row in (Rewording(relation, read_kinds(), draw) for _ in range(100)):
        assert (row.head == "court") == row.turned
        if row.is_directed:
            assert row.turned == (row.name.startswith("hear") or row.name.endswith(" by"))


@pytest.mark.slow
def test_the_recipe_makes_a_starter_with_the_shipped_schema_that_loads_as_it_was_trained(shared, tmp_path, monkeypatch):
    parser, annotated = pytest.importorskip("en_core_web_sm").load(), shared / "annotated"

    def parse(texts):
        return (parser(text if number < 400 else "") for number, text in enumerate(islice(texts, 3000)))

    files = annotated / "docred" / "train_annotated.json.gz", annotated / "knowledgenet" / "train.jsonl"
    texts = StarterTexts.read(shared / "fewrel", annotated / "redocred", *files, shared / "entities", parse)
    task = PretrainingTask.of(texts, load_backbone(tiny_bert()), {})
    shipped = task.schema.from_json(json.loads((EXTRACTOR / "starter.json").read_bytes())["schema"])
    assert json.dumps(task.schema.to_json(), sort_keys=True) == json.dumps(shipped.to_json(), sort_keys=True)
    few = replace(
        texts,
        revised=texts.revised[:20],
        articles=texts.articles[:20],
        held_out=replace(texts.held_out, documents=texts.held_out.documents[:2]),
    )
    task, built, build = replace(task, texts=few, mix=dict.fromkeys(MIX, 1)), [], PretrainingTask.build
    monkeypatch.setattr(PretrainingTask, "build", lambda *given: built.append(build(*given)) or built[-1])
    monkeypatch.setattr("platform.workflows.starter.fit_finer_types", partial(fit_finer_types, shares=(2, 10)))
    train_extractor_starter(loop_config(EXTRACTOR_CONFIG, 40), task, tiny_bert(), tmp_path / "starter")
    loaded, trained = load_extractor_starter(tmp_path / "starter").network, built[-1]
    assert loaded.cases.any() and loaded.facts.out.weight.any() and loaded.relations.offsets.any()
    packs = loaded.reader.features([SENTENCE.split()])
    with torch.no_grad():
        assert_close(loaded.states(packs), trained.states(packs), atol=0.02, rtol=0)
        assert_close(loaded.labels(), trained.labels(), atol=0.02, rtol=0)
    assert (tmp_path / "starter" / "catalogue.csv").read_text() == (EXTRACTOR / "catalogue.csv").read_text()


def test_a_model_that_was_made_for_a_table_reads_it_alike_again(starter, tmp_path):
    """A graph gives its table to each model that it has learnt."""
    rows = [{"relation": "lies_in", "description": "the place is in", "head_type": "location", "tail_type": "country"}]
    (first := starter.with_relations(rows)).save(tmp_path)
    again = replace(type(starter).load(tmp_path), origin={}).with_relations(rows)
    assert ("location", "lies_in", "location") in first.network.schema.seen == again.network.schema.seen
