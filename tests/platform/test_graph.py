"""`relatune graph`, and its exports as other programs read them."""

import csv
import json
import shutil
import sqlite3

import kuzu
import networkx
import openpyxl
import pytest
import rdflib

import relatune
from tests.extraction import FACTS, SENTENCE
from tests.graphs import facts, marked, put
from trainables.data.documents import Entity
from trainables.graph.graph import Graph

ODD = "=1+1 <b>&amp;\"it's\" `x` \\u0027'}) DETACH DELETE n; // \\"
TEXT = (
    "[Anna Moe|person] works_for [Odd|company]. [Odd|company] founded_in [March 1999|time]. \x01"
    "[Vega|company] founded_in [March 1999|time].\n[Vega|company] owns [Odd|company]"
)
ALL = {("Anna Moe", "works_for", ODD), (ODD, "founded_in", "March 1999"), ("Vega", "founded_in", "March 1999")}
ALL.add(("Vega", "owns", ODD))


@pytest.fixture
def graph(tmp_path):
    found = marked(TEXT)
    entities = tuple(Entity(ODD, *one[1:]) if one.name == "Odd" else one for one in found.entities)
    with Graph(tmp_path / "g.db", create=True) as opened:
        put(opened, "a.txt", TEXT, found._replace(entities=entities))
        yield opened


@pytest.fixture
def run(command):
    def ran(*arguments):
        done = command("graph", *arguments, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return ran


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_csv(path, rows, **options):
    with open(path, "w", newline="") as file:
        (writer := csv.DictWriter(file, list(rows[0]), **options)).writeheader()
        writer.writerows(rows)


def test_a_graph_remembers_its_model_and_table_and_can_be_moved(run, command, extractor_folder, tmp_path):
    (home := tmp_path / "home" / "documents").mkdir(parents=True)
    (home / "a.txt").write_text(SENTENCE)
    (table := home.parent / "relations.csv").write_text("relation,description\nborn_in,\n")
    first = run("add", "home/g.db", home, "--model", extractor_folder, "--relations", table)
    assert (first["added"], first["entities"], first["facts"]) == (1, 2, 1)
    shutil.move(home.parent, moved := tmp_path / "moved")
    assert run("add", "moved/g.db", "moved/documents") == first | {"added": 0, "unchanged": 1}
    (moved / "relations.csv").write_text("relation,description\nborn_in,\nworks_for,\n")
    assert "Out of date" in command("graph", "show", "moved/g.db").stdout
    assert run("add", "moved/g.db")["reread"] == 1 and run("show", "moved/g.db")["out_of_date"] == 0
    shown = run("show", "moved/g.db", "lena holt")["facts"]
    assert {(fact["head"], fact["relation"], fact["tail"]) for fact in shown} == FACTS
    assert (shown[0]["evidence"][0]["source"], shown[0]["evidence"][0]["sentence"]) == ("documents/a.txt", SENTENCE)
    assert run("remove", "moved/g.db", "moved/documents") == {"removed": 1, "entities": 0, "facts": 0}
    assert sorted(file.name for file in moved.iterdir()) == ["documents", "g.db", "relations.csv"]


def test_a_mistake_leaves_no_graph_behind(command, tmp_path):
    (tmp_path / "a.txt").write_text(SENTENCE)
    for arguments in (
        ["add", "new.db", "missing"],
        ["add", "new.db", "a.txt", "--model", "nowhere"],
        ["show", "new.db"],
    ):
        assert command("graph", *arguments).returncode == 2
    assert [file.name for file in tmp_path.iterdir()] == ["a.txt"]


@pytest.mark.parametrize(("ending", "read"), [("graphml", networkx.read_graphml), ("gexf", networkx.read_gexf)])
def test_networkx_reads_it_and_a_date_joins_nothing(run, graph, ending, read):
    assert run("export", "g.db", "--out", f"g.{ending}") == {"entities": 3, "facts": 4, "out": f"g.{ending}"}
    network = read(f"g.{ending}")
    names = dict(network.nodes(data="name"))
    assert {(names[head], data["relation"], names[tail]) for head, tail, data in network.edges(data=True)} == ALL
    assert [network.degree(node) for node in names if names[node] == "March 1999"] == [1, 1]
    assert {(data["document"], data["score"]) for *_, data in network.edges(data=True)} == {("a.txt", 0.9)}


def test_rdflib_reads_it_with_the_evidence(run, graph):
    run("export", "g.db", "--out", "g.ttl")
    query = """prefix rt: <urn:relatune:term:> select ?head ?relation (coalesce(?name, ?o) as ?tail) ?sentence where {
        ?fact rdf:subject ?s ; rdf:predicate ?relation ; rdf:object ?o ; rt:evidence/rt:sentence ?sentence .
        ?s ?relation ?o ; rdfs:label ?head . optional { ?o rdfs:label ?name } }"""
    rows = [[*map(str, row)] for row in rdflib.Graph().parse("g.ttl").query(query)]
    assert {(head, relation.rpartition(":")[2], tail) for head, relation, tail, _ in rows} == ALL
    assert {row[3] for row in rows} == {TEXT}


def test_a_graph_database_runs_the_cypher_twice_and_names_stay_text(run, graph, tmp_path):
    run("export", "g.db", "--out", "g.cypher")
    connection = kuzu.Connection(kuzu.Database(":memory:", buffer_pool_size=2**27, max_db_size=2**30))
    for label in ("Entity", "Value"):  # Kuzu, unlike Neo4j, needs its tables declared
        columns = "id string primary key, name string, type string, other_names string, documents int64"
        connection.execute(f"create node table {label}({columns})")
    for relation in ("WORKS_FOR", "OWNS", "FOUNDED_IN"):
        texts = ", ".join(f"{name} string" for name in ("id", "relation", "status", "sentence", "source", "model"))
        ends = "from Entity to Entity, from Entity to Value"
        shares = ", ".join(f"{name} double" for name in ("score", "precision", "precision_low", "precision_high"))
        connection.execute(f"create rel table {relation}({ends}, {texts}, {shares}, witnesses int64)")
    for line in 2 * (tmp_path / "g.cypher").read_text().splitlines():
        connection.execute(line)
    assert sorted(map(tuple, connection.execute("match (h)-[r]->(t) return h.name, r.relation, t.name"))) == sorted(ALL)


def test_neo4j_gets_its_headers_and_one_line_a_record(run, graph, tmp_path):
    run("export", "g.db", "--format", "neo4j", "--out", "neo")
    nodes, edges = read_csv("neo/nodes.csv"), read_csv("neo/relationships.csv")
    names = {node["id:ID"]: node["name"] for node in nodes}
    assert {(names[edge[":START_ID"]], edge[":TYPE"].lower(), names[edge[":END_ID"]]) for edge in edges} == ALL
    assert (tmp_path / "neo" / "relationships.csv").read_text().count("\n") == 5 and len(names) == len(nodes)


def test_extract_writes_the_same_graph_with_no_store(run, command, extractor_folder, tmp_path):
    (tmp_path / "a.txt").write_text(SENTENCE)
    (tmp_path / "b.txt").write_text("Lena Holt works for Acme.")
    assert command("extract", "a.txt", "b.txt", "--model", extractor_folder, "--out", "direct.gexf").returncode == 0
    run("add", "g.db", "a.txt", "b.txt", "--model", extractor_folder)
    run("export", "g.db", "--out", "stored.gexf")
    direct, stored = networkx.read_gexf("direct.gexf"), networkx.read_gexf("stored.gexf")
    assert set(direct.edges) == set(stored.edges) and len(direct) == 4


def test_decisions_come_from_a_sheet_as_a_spreadsheet_saves_it(run, graph):
    run("export", "g.db", "--out", "edges.csv")
    rows = {(row["head"][:4], row["relation"]): row for row in read_csv("edges.csv")}
    rows["Anna", "works_for"] |= {"decision": " Accept", "tail": "vega"}
    rows["Vega", "founded_in"] |= {"decision": "TRUE", "tail": "Mar-99"}
    rows["'=1+", "founded_in"] |= {"decision": "no"}
    rows["Vega", "owns"] |= {"decision": "reverse"}
    added = rows["Vega", "owns"] | {"head": "Jon Vik", "relation": "Works For", "tail": "Vega"}
    sheet = [
        {name.upper(): cell for name, cell in row.items()} for row in (*rows.values(), added | {"decision": "add"})
    ]
    write_csv("edges.csv", sheet, delimiter=";")
    done = run("decide", "g.db", "edges.csv", "--author", "omar")
    assert done["actions"] == {"correct": 2, "accept": 1, "reject": 1, "add": 1}
    expected = {("Anna Moe", "works_for", "Vega"), ("Jon Vik", "works_for", "Vega"), (ODD, "owns", "Vega")}
    assert facts(graph) == expected | {("Vega", "founded_in", "March 1999")}
    assert run("decide", "g.db", "edges.csv")["actions"] == {"unchanged": 5}

    run("export", "g.db", "--table", "decisions", "--out", "decisions.xlsx")
    book = openpyxl.load_workbook("decisions.xlsx")
    assert {cell.data_type for row in book.active for cell in row} <= {"s", "n", "inlineStr"}
    for row in range(2, 7):
        book.active.cell(row, 4, "undo")
    book.save("decisions.xlsx")
    assert run("decide", "g.db", "decisions.xlsx")["actions"] == {"undo": 5} and facts(graph) == ALL


def test_entities_are_decided_in_the_table_of_nodes(run, graph):
    run("export", "g.db", "--table", "nodes", "--out", "nodes.csv")
    rows = {row["name"]: row for row in read_csv("nodes.csv")}
    rows["Anna Moe"] |= {"name": "Anna K. Moe", "decision": "rename"}
    rows[f"'{ODD}"] |= {"decision": "merge", "other": "Vega"}
    write_csv("nodes.csv", list(rows.values()))
    assert run("decide", "g.db", "nodes.csv")["actions"] == {"rename": 1, "merge": 1}
    assert graph.entity("Vega")["fact_count"] == 2 and graph.entity("Anna Moe")["name"] == "Anna K. Moe"


def test_one_bad_row_takes_no_decision(run, command, graph):
    run("export", "g.db", "--out", "edges.csv")
    rows = read_csv("edges.csv")
    write_csv(
        "edges.csv", [rows[0] | {"decision": "no"}, rows[1] | {"decision": "maybe"}, rows[0] | {"decision": "yes"}]
    )
    done = command("graph", "decide", "g.db", "edges.csv")
    assert done.returncode == 2 and "'maybe' is none of accept" in done.stderr and "that row" in done.stderr
    assert facts(graph) == ALL


def test_the_user_s_ids_go_into_the_exports(run, extractor_folder, tmp_path):
    (tmp_path / "a.txt").write_text(SENTENCE)
    (tmp_path / "own.csv").write_text("ID;Name;Aliases\n007;Globex Corporation;Globex|GX\n")
    run("add", "g.db", ".", "--model", extractor_folder, "--known-entities", "own.csv")
    with relatune.Graph("g.db") as graph:
        nodes, edges = graph.to_frames()
        assert graph.to_networkx().nodes["007"]["name"] == "Globex Corporation"
    assert "007" in set(nodes["id"]) & set(edges["tail_id"])
    assert sqlite3.connect("g.db").execute("select count(*) from documents").fetchone() == (1,)


def test_the_twin_gives_the_rows_of_an_export(graph):
    rows = relatune.graph("export", graph.database.path)
    assert {(row["head"], row["relation"], row["tail"]) for row in rows} == ALL


@pytest.mark.slow
def test_workers_build_the_same_graph(run, extractor_folder, two_cpus, tmp_path):
    for name in ("Globex", "Acme", "Initech"):
        (tmp_path / f"{name}.txt").write_text(SENTENCE.replace("Globex", name))
    for name, more in (("one", []), ("two", ["--workers", "2"])):
        run("add", f"{name}.db", *sorted(tmp_path.glob("*.txt")), "--model", extractor_folder, *more)
        run("export", f"{name}.db", "--out", f"{name}.ttl")
    assert (tmp_path / "one.ttl").read_text() == (tmp_path / "two.ttl").read_text() != ""


def test_an_edited_export_among_the_documents_is_no_document(run, graph, extractor_folder, tmp_path):
    (tmp_path / "a.txt").write_text(SENTENCE)
    run("export", "g.db", "--out", "edges.csv")
    write_csv("edges.csv", [row | {"decision": "yes"} for row in read_csv("edges.csv")])
    assert run("add", "new.db", ".", "--model", extractor_folder)["added"] == 1
