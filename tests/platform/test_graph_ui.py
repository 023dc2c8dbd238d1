"""`graph ui`, in Chromium and over HTTP."""

import csv
import io
import json
import zipfile
from contextlib import contextmanager

import pytest
import requests
from starlette.testclient import TestClient

from platform.workflows.graph_ui import workbench
from tests.browser import CHROMIUM, Tab, tab
from tests.graphs import facts, put
from tests.serving import eventually, serving
from trainables.graph.graph import Graph
from trainables.server.workbench.app import create_app
from trainables.support.errors import InputError

pytestmark = pytest.mark.slow
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")
MARKUP = "<img src=x onerror=alert(1)>"
TEXT = f"🙂 [Anna Moe|person] works_for [{MARKUP} Inc|company] owns [Fjord Air|company]. Per Holt leads Fjord Air."


@pytest.fixture
def graph(tmp_path):
    with Graph(tmp_path / "g.db", create=True) as opened:
        put(opened, f"{MARKUP}.txt", TEXT)
        yield opened


@contextmanager
def opened(path, width=1100, **environment):
    with serving("ui", path, module="graph", **environment) as server, tab(path.with_name("profile")) as page:
        page.open(server.url, width)
        yield server, page


@needs_chromium
def test_from_no_graph_to_facts_with_no_terminal(tmp_path):
    from relatune.starters.weights import load_extractor_starter

    try:
        load_extractor_starter()
    except InputError:
        pytest.skip("needs the starter's encoder, which `make models` downloads")
    (note := tmp_path / "note.txt").write_text("Ingrid Solberg works for Norvik Shipping.")
    (broken := tmp_path / "broken.pdf").write_text("not a PDF")
    with opened(tmp_path / "new.db") as (_, page):
        row = {"Relation": "works_for", "What it": "is employed by", "Head's": "person", "Tail's": "company"}
        for label, text in (row | {"A passage": "Omar Reis works for Vega Motors."}).items():
            page.enter(label, text)
        page.click("Find facts")
        page.shows("Omar Reis works_for Vega Motors", seconds=120)
        page.click("Save")
        page.click("Add documents")
        page.shows("Drop files")
        chooser = page.call("Runtime.evaluate", expression="document.querySelector('[type=file]')")["result"]
        page.call("DOM.setFileInputFiles", files=[str(note), str(broken)], objectId=chooser["objectId"])
        page.shows("broken.pdf", "#notice", seconds=180)
        page.click("Explore")
        page.shows("Ingrid Solberg works_for Norvik Shipping", "table")
        eventually(lambda: page.value("document.querySelector('.picture canvas')?.width > 0"))
        page.click("Documents")
        page.value("confirm = () => true")
        page.click("Remove")
        page.shows("0 documents", "#counts", seconds=60)
    assert not [*(tmp_path / "new.db.files" / "documents").iterdir()] and note.exists()


@needs_chromium
@pytest.mark.parametrize("width", [1100, 360])
def test_keys_correct_a_graph_whose_text_stays_text(graph, width):
    with opened(graph.database.path, width) as (_, page):
        for view, words in {"Relations": "Try", "Documents": MARKUP, "Learn": "so far", "Explore": MARKUP}.items():
            page.click(view)
            assert page.shows(words, "main") and page.fits() and not page.value("document.images.length")
        page.click("Open")
        page.shows("Per Holt", "dialog")
        marks = page.value("[...document.querySelectorAll('.document mark')].map(mark => mark.textContent)")
        assert f"{MARKUP} Inc" in marks and len(marks) == 2  # the emoji before them counts once
        page.click("Close")
        before = facts(graph)
        page.click("Correct")
        for key, said in (("r", "Rejected"), ("t", "Turned round"), ("1", "Relabelled")):
            page.shows("Does the text say this?")
            page.press(key)
            assert page.shows(said, "#notice") and facts(graph) != before
            page.press("u")
            assert page.shows("Undone", "#notice") and facts(graph) == before
        page.press("p")
        page.enter("Head", "per holt")
        page.enter("Relation", "works_for")
        page.enter("Tail", "Fjord Air")
        page.click("Add fact")
        assert page.shows("Added", "#notice") and page.fits()
        page.press("c")
        page.shows("complete", "#notice")
        assert facts(graph) == before | {("Per Holt", "works_for", "Fjord Air")}
        assert set(graph.to_frames()[1].status) == {"accepted"}


@needs_chromium
def test_entities_are_merged_and_split_and_a_stale_tab_is_told(graph):
    put(graph, "b", "[Anna Berg|person] works_for [Fjord Air|company]")
    with opened(graph.database.path) as (server, page):
        page.click("Correct")
        page.shows("Does the text say this?")
        other = Tab(page.process)
        other.open(f"{server.url}#correct")
        other.shows("Does the text say this?")
        other.press("r")
        other.shows("Rejected", "#notice")
        page.press("a")
        assert page.shows("Nothing was saved", "#notice") and graph.last_decision == 1

        other.value("location.hash = '#explore?entity=Anna+Moe'")
        other.enter("Find an entity that", "berg")
        other.click("Merge Anna Berg")
        other.shows("Also called Anna Berg")
        other.enter("A name that", "Anna Berg")
        other.click("Split off")
        other.shows("Split off", "#notice")
        assert graph.entity("Anna Berg")["id"] != graph.entity("Anna Moe")["id"]


@needs_chromium
def test_an_audit_behind_a_token(graph):
    for number in range(12):
        put(graph, f"{number}", f"[A{number} Inc|company] owns [B{number} Inc|company]")
    with opened(graph.database.path, RELATUNE_TOKEN="blåbær 秘") as (server, page):
        assert server.get("api/state").status_code == 401
        for token, said in (("wrong", "That token is wrong"), (" blåbær 秘 ", "14 facts")):
            page.enter("The value", token)
            page.click("Go on")
            page.shows(said)
        page.click("Audit")
        for number in range(10):
            page.shows(f"{number} of the 10 answers")
            page.press("a")
            page.shows(f"{number + 1} decision", "#counts")
        page.shows("of the 4 undecided facts are right")
        page.shows("0.00 or more")


def test_other_sites_and_paths_outside_the_uploads_are_refused(graph, tmp_path):
    with serving("ui", graph.database.path, module="graph") as server:

        def upload(name, **headers):
            return requests.post(f"{server.url}api/upload", b"x", params={"name": name}, headers=headers).status_code

        assert upload("a.txt", Origin="http://other.example") == upload("a.txt", Origin="null") == 403
        assert upload("a.txt", Host="other.example") == 403
        assert server.get("api/export?format=csv", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
        assert {upload(name) for name in ("../a.txt", "/a.txt", "b\\..\\..\\a.txt", "", "a\n")} == {400}
        assert not [*tmp_path.rglob("a.txt")] and upload("b/a.txt", Origin=server.url.rstrip("/")) == 200


def test_a_host_beyond_loopback_needs_a_token(command, tmp_path):
    done = command("graph", "ui", "g.db", "--host", "0.0.0.0")
    assert done.returncode == 2 and "RELATUNE_TOKEN" in done.stderr and not (tmp_path / "g.db").exists()


def test_downloads_and_a_failed_job(graph, tmp_path):
    client = TestClient(create_app(bench := workbench(graph.database.path, tmp_path)), "http://localhost")
    assert len([*csv.DictReader(io.StringIO(client.get("/api/export?format=csv").text))]) == 2
    assert "nodes.csv" in zipfile.ZipFile(io.BytesIO(client.get("/api/export?format=neo4j").content)).namelist()
    assert "--format" in client.get("/api/export?format=--help").json()["error"]
    assert client.post("/api/decide", json={"action": "accept", "since": 0}).status_code == 400
    client.post("/api/learn", json={})
    eventually(lambda: not bench.jobs.all[0].is_open)
    (job,) = client.get("/api/state").json()["jobs"]
    assert job["state"] == "failed" and "Learning takes 10 accepted facts" in json.dumps(job["lines"])
