"""`relatune extract`."""

import csv
import io
import json
import logging
import zipfile
from importlib.util import find_spec
from xml.etree import ElementTree

import docx
import openpyxl
import pyarrow.parquet as pq
import pytest

from tests.browser import CHROMIUM, tab
from tests.extraction import FACTS, SENTENCE, annotated, facts, write_lines, write_pdf
from trainables.evaluation.labelled import LabelledTexts
from trainables.features.pieces import PARSER
from trainables.formats.documents import inputs
from trainables.support import progress

COLUMNS = "source head head_type head_start head_end relation tail tail_type tail_start tail_end score sentence"
COLUMNS += " head_entity tail_entity head_id tail_id"


@pytest.fixture
def extract(command, extractor_folder):
    def run(*more, model=extractor_folder):
        done = command("extract", "--model", model, *more)
        done.rows = [json.loads(line) for line in done.stdout.split("\n") if line.startswith("{")]
        return done

    return run


@pytest.fixture
def folder(tmp_path):
    """The same sentence in five formats, after a heading with no full stop."""
    (documents := tmp_path / "documents" / "deep").mkdir(parents=True)
    (documents / "a.TXT").write_bytes(f"\ufeffNews 🙂\r\n\r\n{SENTENCE}\r\n".encode())
    (documents / "b.md").write_text(
        "---\ntitle: Ana Reis works for Acme.\n---\n# News\n- **Lena Holt** was born in [Oslo](https://x.test/a_(b))\n"
        "  and works for _Globex_.\n- Next\n```\nAna Reis works for Acme.\n```\n"
    )
    (documents / "c.html").write_bytes(
        '<meta charset="windows-1252"><script>"Ana Reis works for Acme."</script><h1>Café news</h1>'
        "<p><b>Lena</b> Holt was born\n\nin <a href=x>Os</a>lo and works<br>for Globex.".encode("cp1252")
    )
    word = docx.Document()
    word.add_heading("News")
    word.add_table(1, 2).cell(0, 1).text = SENTENCE
    word.save(documents / "d.docx")
    write_pdf(documents / "e.pdf", ["Lena Holt was born in Oslo and wor-", "ks for Globex."])
    for name in ".hidden.txt", "~$d.docx", "photo.png":
        (documents / name).write_bytes(b"\xff")
    return documents.parent


def test_every_format_gives_the_same_triples_at_offsets_that_give_back_the_entities(extract, folder, tmp_path):
    done = extract("documents", "--save-text", "texts")
    assert done.returncode == 0 and "1 file of other formats: .png" in done.stderr
    assert len(done.rows) == 10 and facts(done.rows) == FACTS and " ".join(done.rows[0]) == COLUMNS
    assert "10 triples" in done.stderr and len({row["source"] for row in done.rows}) == 5
    for row in done.rows:
        saved = tmp_path / "texts" / f"{row['source']}.txt"
        text = (saved if saved.exists() else tmp_path / row["source"]).read_bytes().decode("utf-8-sig")
        assert [text[row[f"{end}_start"] : row[f"{end}_end"]] for end in ("head", "tail")] == [row["head"], row["tail"]]
        assert row["sentence"] in text and "News" not in row["sentence"]
    assert (tmp_path / "texts/documents/deep/c.html.txt").read_text().startswith("Café news\n\nLena")


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("scan.pdf", lambda path: write_pdf(path, []), "run OCR"),
        ("broken.pdf", lambda path: path.write_text("%PDF-1.4"), "damaged"),
        ("broken.docx", lambda path: zipfile.ZipFile(path, "w").close(), "damaged"),
        ("latin.txt", lambda path: path.write_bytes("Café".encode("latin-1")), "not UTF-8"),
        ("wide.txt", lambda path: path.write_bytes("Cafe".encode("utf-16-le")), "NUL bytes"),
        ("long.txt", lambda path: path.write_text("a " * 101), "limit of 200 characters"),
        ("long.html", lambda path: path.write_text("<p>a" * 101), "limit of 200 characters"),
        ("other.csv", lambda path: path.write_text("a,b\n1,2\n"), "no header row"),
    ],
)
def test_an_unreadable_file_is_named_and_can_be_skipped(extract, tmp_path, monkeypatch, name, write, cause):
    monkeypatch.setattr(inputs, "MAX_TEXT", 200)
    write(tmp_path / name)
    (tmp_path / "good.txt").write_text(SENTENCE)
    (tmp_path / "out.csv").write_text("earlier")
    stopped = extract("good.txt", name, "--out", "out.csv", "--overwrite")
    assert stopped.returncode == 2 and name in stopped.stderr and cause in stopped.stderr
    assert (tmp_path / "out.csv").read_text() == "earlier"
    done = extract(name, "good.txt", "--out", "out.csv", "--skip-bad-rows", "--json", "--overwrite")
    assert "Skipped 1 unreadable file" in done.stderr and (done.rows[0]["skipped"], done.rows[0]["triples"]) == (
        [name],
        2,
    )


def test_a_docx_that_unpacks_too_far_is_refused(extract, folder, monkeypatch):
    monkeypatch.setattr(inputs, "MAX_BYTES", (folder / "deep/d.docx").stat().st_size)
    assert "unpacks to more" in extract("documents/deep/d.docx").stderr


def read_table(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    if path.suffix == ".xlsx":
        header, *rows = openpyxl.load_workbook(path).active.values
        return [dict(zip(header, row, strict=True)) for row in rows]
    return list(csv.DictReader(io.StringIO(path.read_text(encoding="utf-8-sig"))))


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx"])
def test_a_table_keeps_its_other_columns_as_text_that_no_spreadsheet_runs(extract, tmp_path, ending):
    (tmp_path / "first.txt").write_text("Acme hired Ana Reis last year.")
    (tmp_path / "notes.csv").write_text(f"Notes of 2026\n\nScore;Body;Memo\n5;{SENTENCE};=1+1\n6;;\n")
    assert extract("first.txt", "notes.csv", "--columns", "text=body", "--out", f"out.{ending}").returncode == 0
    first, *rows = read_table(tmp_path / f"out.{ending}")
    assert " ".join(first) == f"{COLUMNS} input_Score Memo" and not first["Memo"] and facts(rows) == FACTS
    assert (rows[0]["source"], rows[0]["input_Score"]) == ("notes.csv, row 4", "5")
    assert (rows[0]["Memo"], rows[0]["head_end"]) == (("'=1+1", "9") if ending == "csv" else ("=1+1", 9))


@pytest.mark.parametrize("piped", [SENTENCE, json.dumps({"text": SENTENCE})])
def test_standard_input_is_a_text_or_json_lines(extract, monkeypatch, piped):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(piped.encode())))
    assert [row["sentence"] for row in extract().rows] == [SENTENCE] * 2


def test_repeats_are_merged_and_entities_are_listed(extract, tmp_path, monkeypatch, caplog):
    (tmp_path / "a.txt").write_text(f"{SENTENCE} Lena\nHolt works for Globex. Omar Reis once visited Lima.")
    monkeypatch.setattr(progress, "EVERY", 0)
    with caplog.at_level(logging.INFO):
        each, merged = extract(".").rows, extract(".", "--merge", "--list-entities", "entities.csv").rows
    assert [(row["relation"], row["count"]) for row in merged] == [("works_for", 2), ("born_in", 1)]
    assert merged[0]["score"] == max(row["score"] for row in each if row["relation"] == "works_for")
    assert [row["entity"] for row in read_table(tmp_path / "entities.csv")][-2:] == ["Omar Reis", "Lima"]
    assert "file 1 of 1, 100% read" in caplog.text
    assert len(extract(".", "--list-entities", "entities.csv").rows) == 3  # its own output is no input


def test_the_page_shows_text_as_text(extract, tmp_path):
    (tmp_path / "<i>.txt").write_text(f"<script>alert(1)</script>\n\n{SENTENCE}")
    assert extract("<i>.txt", "--out", "page.html").returncode == 0
    page = (tmp_path / "page.html").read_text()
    assert "<script>alert" not in page and "<i>" not in page and '<mark class="entity head">Lena Holt</mark>' in page


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")
def test_the_page_searches_merged_facts_and_names_what_was_skipped(extract, tmp_path):
    (tmp_path / "a.txt").write_text(f"</script><img src=x>\n\n{SENTENCE}")
    (tmp_path / "b.txt").write_text(SENTENCE)
    (tmp_path / "c.pdf").write_text("not a PDF")
    assert extract("a.txt", "b.txt", "c.pdf", "--skip-bad-rows", "--merge", "--out", "page.html").returncode == 0
    with tab(tmp_path / "profile") as page:
        page.open((tmp_path / "page.html").as_uri(), width=390)
        assert "and 1 more" in page.shows("2 facts", "#table") and "c.pdf" in page.text(".error") and page.fits()
        page.enter("Name", "globex")
        assert "born_in" not in page.shows("1 fact", "#table").partition("1 fact")[2]
        assert page.text("#table td p .tail") == "Globex" and not page.value("document.images.length")


@pytest.mark.parametrize("tool", ["doccano", "labelstudio"])
def test_tasks_come_back_as_the_same_annotations(extract, tmp_path, tool):
    (tmp_path / "a.txt").write_text(
        "🙂 Paul Holt was born in Cairo and\nstill lives there. Omar Reis once visited Lima."
    )
    expected = extract("a.txt").rows
    assert extract("a.txt", "--format", tool, "--out", "tasks.json").returncode == 0
    if tool == "labelstudio":
        tasks = json.loads((tmp_path / "tasks.json").read_text())
        (tmp_path / "tasks.json").write_text(
            json.dumps([task | {"annotations": task["predictions"]} for task in tasks])
        )
        view, results = ElementTree.parse(tmp_path / "tasks.json.xml"), tasks[0]["predictions"][0]["result"]
        assert (
            {tag.get("value") for tag in view.iter("Relation")} > set(results[-1]["labels"]) == {"born_in", "lives_in"}
        )
        assert (results[0]["from_name"], results[0]["to_name"]) == (
            view.find("Labels").get("name"),
            view.find("Text").get("name"),
        )
        starts = [result["value"]["start"] for result in results if "value" in result]
        assert starts[-1] == tasks[0]["data"]["text"].index("Cairo")
    else:
        tasks = [json.loads(line) for line in (tmp_path / "tasks.json").read_text().splitlines()]
        assert tasks[0]["entities"][-1]["start_offset"] == tasks[0]["text"].index("Cairo") + 1  # the emoji counts twice
    first, second = LabelledTexts.read(tmp_path / "tasks.json").documents
    assert {(first.words(t.head), t.relation, first.words(t.tail)) for t in first.triples} == facts(expected)
    assert len(second.mentions) == 2 and not second.triples


@pytest.fixture
def taught(command, model_folder, tmp_path):
    write_lines(tmp_path / "train.jsonl", annotated(60))
    lesson = "--model", model_folder, "--examples", "train.jsonl", "--all-pairs", "--out", "taught"
    assert command("teach", *lesson).returncode == 0
    return "taught"


def test_a_classifier_labels_the_pairs_of_given_entities_as_predict_does(extract, command, taught, tmp_path):
    write_lines(tmp_path / "new.jsonl", [row | {"relations": [], "batch": 7} for row in annotated(12, seed=1)])
    rows = extract("new.jsonl", "--given-entities", model=taught).rows
    answers = map(
        json.loads,
        command("predict", "--model", taught, "new.jsonl", "--all-pairs", "--allow-none").stdout.splitlines(),
    )
    assert facts(rows) == facts(row for row in answers if row["relation"] != "no_relation") and rows[0]["batch"] == 7
    assert "finds no entities" in extract("new.jsonl", model=taught).stderr


@pytest.mark.slow
@pytest.mark.skipif(not find_spec(PARSER), reason=f"needs {PARSER}")
def test_spacy_finds_the_entities_for_either_kind_of_model(extract, taught, extractor_folder, tmp_path):
    (tmp_path / "a.txt").write_text("In 1990, Paul Brown was born in New York and works for Microsoft.")
    options = "a.txt", "--entities", f"spacy:{PARSER}"
    for model in taught, extractor_folder:
        rows = extract(*options, "--types", "PERSON=person,GPE=city,ORG=company", model=model).rows
        assert facts(rows) == {("Paul Brown", "born_in", "New York"), ("Paul Brown", "works_for", "Microsoft")}
    assert "none of these types" in extract(*options, model=taught).stderr
    assert "Unknown spaCy label 'PEOPLE'" in extract(*options, "--types", "PEOPLE").stderr


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (["missing"], "No file or folder"),
        (["a.txt", "--out", "a.txt", "--format", "csv"], "which is an input"),
        (["a.txt", "--format", "xlsx"], "needs a file"),
        (["a.txt", "--merge", "--format", "graphml"], "gives a table"),
        (["a.txt", "--threshold", "2"], "from 0 to 1"),
        (["a.txt", "--entities", "flair"], "spacy:NAME"),
        (["a.txt", "--given-entities"], "no annotated text"),
    ],
)
def test_a_mistake_is_named(extract, tmp_path, more, cause):
    (tmp_path / "a.txt").write_text(SENTENCE)
    done = extract(*more)
    assert done.returncode == 2 and cause in done.stderr and (tmp_path / "a.txt").read_text() == SENTENCE


def test_a_table_of_relations_narrows_what_a_trained_extractor_finds(extract, model_folder, tmp_path):
    (tmp_path / "a.txt").write_text(SENTENCE)
    (table := tmp_path / "relations.csv").write_text("Relation;Description;Head type\nworks_for;;PERSON\n")
    (row,), before = extract("a.txt", "--relations", table).rows, extract("a.txt").rows
    assert row == next(own for own in before if own["relation"] == "works_for") | {"head_type": "PERSON"}
    assert "relatune teach --relations" in extract("a.txt", "--relations", table, model=model_folder).stderr
    table.write_text("relation,description,head_type\nperson,a human,person\n")
    assert "Describe a relation too" in extract("a.txt", "--relations", table).stderr
    table.write_text("relation,description,head_type\nbinds,attaches to,protein\n")
    assert "finds no entities like 'protein'" in extract("a.txt", "--relations", table).stderr
