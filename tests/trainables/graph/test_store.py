"""The file: what is read again, what is erased, and what a kill, a full disk or a second program leaves."""

import os
import shutil
import sqlite3
from itertools import count

import pytest

from platform.workflows.graph import remove
from tests.graphs import MarkReader, add, content, facts, put
from trainables import InputError
from trainables.graph import database
from trainables.graph.graph import Graph
from trainables.support.errors import RunError


def write(folder, **texts):
    for name, text in texts.items():
        (folder / f"{name}.txt").write_text(text, newline="")
    return sorted(folder.glob("*.txt"))


def owns(head, tail):
    return f"[{head}|company] owns [{tail}|company]"


def test_only_new_and_changed_texts_are_read_and_a_copy_is_no_second_witness(graph, tmp_path):
    model, first = MarkReader(), owns("Acme", "Vega") + "\n"
    assert add(graph, write(tmp_path, a=first, b=owns("Vega", "Orn")), model) == {"added": 2}
    files = write(tmp_path, b=owns("Vega", "Ibis"), c=first.replace("\n", "\r\n"))
    assert add(graph, files, model) == {"added": 1, "changed": 1, "unchanged": 1} and len(model.read) == 3
    assert [(fact["tail"], fact["witnesses"]) for fact in graph.entity("Acme")["facts"]] == [("Vega", 1)]
    assert facts(graph) == {("Acme", "owns", "Vega"), ("Vega", "owns", "Ibis")}
    assert remove(graph, ["a.txt"]) == 1 and ("Acme", "owns", "Vega") in facts(graph)


def test_a_row_that_leaves_a_table_leaves_the_graph_and_the_others_are_not_read_again(graph, tmp_path):
    model, table, rows = MarkReader(), tmp_path / "news.csv", [owns("Acme", name) for name in ("Vega", "Orn", "Ibis")]
    for kept in (rows, rows[1:]):
        table.write_text("\n".join(["text", *kept]))
        done = add(graph, [table], model)
    assert done == {"changed": 2, "removed": 1} and len(model.read) == 3
    assert {tail for *_, tail in facts(graph)} == {"Orn", "Ibis"}


def test_a_new_model_reads_the_stored_texts_when_their_files_are_gone(graph, tmp_path):
    add(graph, files := write(tmp_path, a=owns("Acme", "Vega")))
    before, model = content(graph), MarkReader()
    files[0].unlink()
    assert graph.summary("another")["out_of_date_sources"] == ["a.txt"]
    assert add(graph, [], model, version="2") == {"reread": 1} and model.read == [owns("Acme", "Vega")]
    assert content(graph) == before and graph.summary()["out_of_date"] == 0


def test_a_removed_text_is_gone_from_every_byte(graph, tmp_path):
    secret = "Xylophane " * 2000 + owns("Quorvane", "Acme")
    add(graph, write(tmp_path, a=owns("Acme", "Vega"), secret=secret, z=owns("Vega", "Orn")))
    with pytest.raises(InputError, match="no document 'missing'"):
        remove(graph, ["secret.txt", "missing"])
    assert remove(graph, [str(tmp_path / "secret.txt")]) == 1
    stored = b"".join(file.read_bytes() for file in tmp_path.glob("graph.db*")).lower()
    assert b"vega" in stored and not any(word in stored for word in (b"xylophane", b"quorvane", b"secret"))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_kill_at_each_write_leaves_whole_documents_and_a_rerun_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr("platform.workflows.graph._MIN_WAIT", 0)
    monkeypatch.setattr("platform.workflows.graph._WAIT_FACTOR", 0)
    with Graph(start := tmp_path / "start.db", create=True) as graph:
        add(graph, write(tmp_path, a=owns("Acme", "Vega"), b=owns("Orn", "Ibis")))
        graph.accept(graph.entity("Orn")["facts"][0]["id"])
    files = write(tmp_path, b=f"{owns('Vega', 'Orn')}. {owns('Vega', 'Lund')}", c=owns("Lund", "Pike"))
    first = {("Acme", "owns", "Vega"), ("Orn", "owns", "Ibis")}
    second = first | {("Vega", "owns", "Orn"), ("Vega", "owns", "Lund")}
    states, met = [first, second, second | {("Lund", "owns", "Pike")}], set()
    for last in count(1):
        shutil.copy(start, path := tmp_path / f"{last}.db")
        if not (child := os.fork()):
            with Graph(path) as graph:
                writes = count(1)
                graph.database.set_trace_callback(
                    lambda sql: sql.split()[0].lower() != "select" and next(writes) == last and os._exit(9)  # noqa: B023
                )
                add(graph, files)
            os._exit(0)
        was_killed = os.waitpid(child, 0)[1]
        with Graph(path) as graph:
            met.add(states.index(facts(graph)))
            add(graph, files)
            assert facts(graph) == states[2] and graph.database.one("pragma integrity_check") == "ok"
        if not was_killed:
            break
    assert met == {0, 1, 2} and last > 50


def test_a_full_disk_loses_nothing(graph, tmp_path):
    add(graph, write(tmp_path, a=owns("Acme", "Vega")))
    before, files = content(graph), write(tmp_path, b="Long. " * 800 + owns("Vega", "Orn") + " Long." * 100)
    graph.database.execute("pragma max_page_count = 1")
    with pytest.raises(RunError, match=r"full.*a rerun goes on"):
        add(graph, files)
    assert content(graph) == before
    graph.database.execute("pragma max_page_count = 100000")
    assert add(graph, files) == {"added": 1, "unchanged": 1}


def test_it_is_read_while_it_is_written_and_a_second_writer_is_told(graph, monkeypatch):
    put(graph, "a", owns("Acme", "Vega"))
    monkeypatch.setattr(database, "WAIT", 0.05)
    with Graph(graph.database.path) as other, graph.writing():
        graph.remove_document("a")
        assert other.summary()["documents"] == 1
        with pytest.raises(RunError, match="Another program is writing"):
            other.rename("Acme", "Acme Tools")


def test_another_file_or_a_later_format_is_refused_and_left_alone(graph, tmp_path):
    (tmp_path / "notes.db").write_text("Not a database at all, but my notes.")
    sqlite3.connect(tmp_path / "other.db").executescript("create table mine (a)").connection.close()
    graph.database.execute(f"pragma user_version = {database.FORMAT + 1}")
    for name, message in {"notes": "not a graph", "other": "not a graph", "graph": "Upgrade Relatune"}.items():
        before = (path := tmp_path / f"{name}.db").read_bytes()
        with pytest.raises(InputError, match=message):
            Graph(path, create=True)
        assert path.read_bytes() == before
