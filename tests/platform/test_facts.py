"""Facts across sentences, from training to the rows of `extract`, over a two-layer BERT."""

import csv
import json

import pytest

from platform.reports.pages import Marked
from platform.search.definition import Request, prepare
from relatune.starters.weights import untrained_extractor
from search_spaces import SPACES
from tests.extraction import annotated, stories, write_lines
from tests.platform.test_extractor_space import result_of
from tests.spaces import settings, tiny_bert
from trainables.evaluation.labelled import LabelledTexts
from trainables.models.extractor.extractor import Extractor
from trainables.recipes.extractor.folds import ExtractorFolds
from trainables.recipes.extractor.task import Start
from trainables.training.loop import train

TEXT = "Lena Brown was born in Oslo. She works for Globex. Omar Holt and Lena are partners. The office is in Lima."
FACTS = {
    ("Lena Brown", "born_in", "Oslo"),
    ("Lena Brown", "works_for", "Globex"),
    ("Lena Brown", "partner", "Omar Holt"),
    ("Globex", "based_in", "Lima"),
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder, start = tmp_path_factory.mktemp("facts"), untrained_extractor(tiny_bert())
    texts = LabelledTexts.read(write_lines(folder / "train.jsonl", stories(30))).with_symmetric(["partner"])
    defaults = SPACES["extractor"].defaults.set({"extractor.passes": 5, "extractor.batch": 2, "optimizer.lr": 2e-3})
    config, task = ExtractorFolds.of(texts, {"starter": Start.of(start)}, seen=()).run(defaults)
    network = task.trained(config, train(config, task, lambda history: None).latest)
    Extractor(network, start.pretrained, 0.3).save(folder / "model")
    return folder / "model"


def facts(rows):
    return {(row["head_entity"], row["relation"], row["tail_entity"]) for row in rows}


def test_rows_name_both_entities_and_hold_all_the_evidence(command, model, tmp_path):
    (tmp_path / "a.txt").write_text(TEXT)
    command("extract", "--model", model, "a.txt", "--out", "facts.jsonl")
    rows = {row["relation"]: row for row in map(json.loads, (tmp_path / "facts.jsonl").read_text().splitlines())}
    assert facts(rows.values()) == FACTS
    assert all(
        TEXT[row[f"{end}_start"] : row[f"{end}_end"]] == row[end] for row in rows.values() for end in ("head", "tail")
    )
    assert (rows["works_for"]["head"], rows["works_for"]["head_id"]) == ("She", rows["born_in"]["head_id"])
    assert rows["based_in"]["sentence"] == "She works for Globex. […] The office is in Lima."

    command("extract", "--model", model, "a.txt", "--out", "facts.html")
    page = (tmp_path / "facts.html").read_text()
    assert "4 facts" in page and "as “She”" in page and "company, above" in page
    command("extract", "--model", model, "a.txt", "--format", "doccano", "--out", "tasks.jsonl")
    assert sum(len(json.loads(line)["relations"]) for line in (tmp_path / "tasks.jsonl").read_text().splitlines()) == 4


def test_merging_goes_by_entity_and_a_symmetric_fact_is_one_in_either_order(model):
    other = "Omar Holt was born in Porto. She works for Acme. Lena Brown and Omar are partners. The office is in Lima."
    first, *rest = Extractor.load(model).extract([TEXT, other], merge=True)
    assert (*facts([first]), first["count"], len(rest)) == (("Lena Brown", "partner", "Omar Holt"), 2, 6)


def test_score_gives_facts_beside_triples_and_a_review_quotes_both_sentences(command, model, tmp_path):
    write_lines(tmp_path / "test.jsonl", stories(8, seed=1))
    result = result_of(command("score", "--model", model, "test.jsonl", "--json"))
    assert result["facts"]["f1"] > 90 and (result["facts"]["count"], result["triples"]) == (32, 16)
    assert [row["true"] for row in result["facts"]["recall_by_kind"].values()] == [16, 8, 8]
    assert "F1 of facts: " in command("score", "--model", model, "test.jsonl", "--given-entities").stdout
    missed = Extractor.load(model).measure(LabelledTexts.read(tmp_path / "test.jsonl"), threshold=1.0).mistakes
    shown = Marked.of(next(one for one in missed if one.triple.relation == "based_in"))
    assert [roles for roles, _ in shown.pieces if roles] == ["head", "tail"] and ("", " […] ") in shown.pieces


@pytest.mark.slow
def test_an_export_finds_the_same_facts(command, model, tmp_path):
    texts = [TEXT, "Lena Brown left. Oslo grew.", "Oslo", "She left."]
    write_lines(tmp_path / "texts.jsonl", [{"text": text} for text in texts])
    assert command("export", "--model", model, "--data", "texts.jsonl", "--out", "exported").returncode == 0
    before, after = (Extractor.load(folder).extract(texts) for folder in (model, tmp_path / "exported"))
    assert facts(after) >= FACTS and after == [pytest.approx(row, abs=1e-3) for row in before]


@pytest.fixture
def table(tmp_path):
    """Bare documents, and a table that lacks a fifth of their facts and has one that they do not state."""
    (tmp_path / "documents").mkdir()
    with (tmp_path / "known.csv").open("w", newline="") as file:
        (writer := csv.writer(file)).writerows([["head", "relation", "tail", "source"], ["Bo", "likes", "Cy", "0"]])
        for number, row in enumerate(annotated(48, seed=3)):
            (tmp_path / "documents" / f"{number}.txt").write_text(row["text"])
            names = [row["text"][one["start_offset"] : one["end_offset"]] for one in row["entities"]]
            links = row["relations"] if number % 5 and "College" not in row["text"] else []
            writer.writerows([names[one["from_id"]], one["type"].upper(), names[one["to_id"]], number] for one in links)
    return "--facts", "known.csv"


def test_it_learns_from_a_table_of_facts_and_is_scored_on_one(command, extractor_folder, table, tmp_path):
    Extractor.load(extractor_folder).save(tmp_path / "start", with_texts=False)
    options = "--from", "start", "--out", "model", "--json", *settings({"extractor.passes": 6, "extractor.batch": 4})
    result = result_of(done := command("train", "--space", "extractor", "--data", "documents", *table, *options))
    assert [one["head"] for one in result["table"]["not_found"]] == ["Bo"] and "Not found, row 2" in done.stderr
    assert result["val"]["facts"]["f1"] > 60 and set((model := Extractor.load(tmp_path / "model")).types) == {
        "person",
        "company",
        "city",
    }
    assert ("Lena Holt", "WORKS_FOR", "Globex") in facts(model.extract(["Globex hired Lena Holt last year."]))
    scored = result_of(command("score", "--model", "model", "documents", *table, "--json"))
    assert scored["facts"]["recall"] > scored["facts"]["precision"] > 50 and scored["table"] == result["table"]


def test_a_search_keeps_its_table_and_other_spaces_refuse_one(command, extractor_folder, table, tmp_path):
    (tmp_path / "relations.csv").write_text("relation,description,symmetric\nWORKS_FOR,has a job at,yes\n")
    request = Request(
        "extractor", "documents", starts=[str(extractor_folder)], facts="known.csv", relations="relations.csv"
    )
    search, recipe = prepare(request, "known", None, tmp_path)
    with search.held(tmp_path):
        assert prepare(Request(), None, "known", tmp_path)[1].hashes == recipe.hashes
    assert recipe.task.run(recipe.space.defaults)[1].schema.symmetric == {"WORKS_FOR"}
    assert recipe.space.defaults.flat()["extractor.dropout"] == 2 * SPACES["extractor"].defaults.extractor.dropout
    assert "takes no --facts" in command("train", "--space", "finetune", *table, "--out", "model").stderr
