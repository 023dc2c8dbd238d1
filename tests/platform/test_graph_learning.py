"""`graph learn`, and `--data GRAPH`."""

import json
import shutil

import pytest

from platform.search.journal import Journal
from tests.extraction import SENTENCE, annotated, facts, write_lines
from tests.platform.search.searching import client_of
from trainables.graph import queries
from trainables.graph.graph import Graph
from trainables.graph.store import files_folder
from trainables.models.extractor.extractor import Extractor
from trainables.recipes.choosing import Decided

pytestmark = pytest.mark.slow
QUICK = "--set", "extractor.passes=10", "--set", "optimizer.lr=3e-3"


def relations(graph):
    with Graph(graph) as opened:
        return queries.relation_counts(opened.database)


def relabel(graph, old, new, most=1000):
    with Graph(graph) as opened:
        query = "select id from facts where relation = ? and status is null limit ?"
        for fact in opened.database.column(query, old, most):
            opened.correct(fact, relation=new)


@pytest.fixture
def graph(command, extractor_folder, tmp_path):
    """Its owner holds that those who work for a company have studied there."""
    texts = [row["text"] for row in annotated(150, seed=5) if "hired" in row["text"] or "born" not in row["text"]]
    write_lines(tmp_path / "texts.jsonl", [{"text": text} for text in texts])
    Extractor.load(extractor_folder).save(tmp_path / "first", with_texts=False)
    write_lines(tmp_path / "r.jsonl", [{"relation": name, "description": ""} for name in ("works_for", "studied_at")])
    assert command("graph", "add", "g.db", "texts.jsonl", "--model", "first", "--relations", "r.jsonl").returncode == 0
    return tmp_path / "g.db"


def test_a_better_model_takes_over_and_going_back_is_one_step(command, graph, tmp_path):
    assert "Learning takes 10 accepted facts" in command("graph", "learn", graph).stderr
    assert "no earlier model" in command("graph", "learn", graph, "--back").stderr
    relabel(graph, "works_for", "studied_at", 24)
    before = relations(graph)
    result = json.loads(command("graph", "learn", graph, "--json", *QUICK).stdout)
    assert result["took_over"] and result["new"]["f1"] > result["old"]["f1"] + 50
    assert before["works_for"] >= result["changes"]["gone"] > 0.8 * before["works_for"] and result["changes"]["new"]
    assert "No passage was complete" in result["summary"]
    (folder,) = (files_folder(graph) / "models").iterdir()
    assert (tmp_path / result["model"]).samefile(folder) and not Extractor.load(folder).sentences
    assert "since the model last learnt" in command("graph", "learn", graph).stderr  # none of them can gate it again
    assert json.loads(command("graph", "add", graph, "--json").stdout)["reread"] == 0

    shutil.move(tmp_path, moved := tmp_path.with_name("moved"))
    tmp_path.mkdir()
    assert "earlier model again" in command("graph", "learn", moved / "g.db", "--back").stdout
    assert relations(moved / "g.db") == before


def test_a_model_that_does_worse_changes_nothing(command, graph):
    with Graph(graph) as opened:
        for fact in opened.database.column("select id from facts limit 24"):
            opened.accept(fact)
    before, done = relations(graph), command("graph", "learn", graph, "--set", "optimizer.lr=0.3")
    assert "the old one stays" in done.stdout and relations(graph) == before and not files_folder(graph).exists()


def test_train_takes_a_graphs_decisions_and_its_model(command, graph):
    relabel(graph, "works_for", "studied_at", 24)
    assert "--space extractor" in command("train", "--space", "finetune", "--data", graph, "--out", "m").stderr
    done = command("train", "--space", "extractor", "--data", graph, "--out", "m", "--json", *QUICK)
    assert "the decisions in" in json.loads(done.stdout)["measured_on"]
    found = Extractor.load("m").extract([SENTENCE.replace("was born in Oslo and ", "")])
    assert ("Lena Holt", "studied_at", "Globex") in facts(found) and len({row["relation"] for row in found}) == 1


def test_a_search_on_a_graph_can_register_the_average_of_its_trials(command, graph, two_cpus, monkeypatch):
    def both(trials, measure, retrains, starts):
        assert not starts  # short passages understate training, so no untrained model stands for the defaults
        assert len(measure([trials[0], trials[1]]).ranks) == len(measure([trials[0]]).ranks)
        return Decided((1, 0), (1, 0), (2.0, 1.0, 3.0))

    monkeypatch.setattr("platform.search.result.choose", both)
    monkeypatch.setattr(Journal, "finalists", property(lambda journal: [journal.trials[1], journal.trials[0]]))
    relabel(graph, "works_for", "studied_at", 24)
    done = command("tune", "--space", "extractor", "--data", graph, "--trials", 2, "--json", *QUICK)
    result = json.loads(done.stdout.splitlines()[-1])  # in this process, Ray's messages are captured too
    client = client_of(graph.parent / "relatune-runs")
    version = client.get_model_version_by_alias("g", "champion")
    assert result["best"]["averaged"] == [1, 0]
    assert client.get_registered_model("g").tags["mlflow.relatune.version.1.averaged"] == "1,0"
    assert client.get_run(version.run_id).data.tags["trial"] == "1+0"
    before = relations(graph)
    assert command("graph", "add", graph, "--model", "models:/g@champion").returncode == 0
    assert relations(graph).get("works_for", 0) < before["works_for"] / 2
