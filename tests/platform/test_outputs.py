"""The files that commands write: none of the user's is replaced, and none of ours is read as a document."""

import json
import os
import shutil
import stat
from pathlib import Path

import openpyxl
import pytest

from platform.papers.tables import write_files
from tests.extraction import SENTENCE
from tests.kills import states_during
from tests.lessons import rows, write
from trainables import Classifier, InputError
from trainables.formats.conversion import convert_file
from trainables.formats.documents.inputs import list_files
from trainables.formats.outputs import write_output, writing_output, written_as
from trainables.formats.readers.columns import USUAL_COLUMNS
from trainables.models.extractor.extractor import Extractor

THEIRS = "text\nA table that took a week to make.\n"
LONG_ID = 1234567890123456789


@pytest.fixture(scope="module")
def models(extractor_folder, model_folder):
    return {"extractor": Extractor.load(extractor_folder), "taught": Classifier.load(model_folder).teach(rows([3, 3]))}


@pytest.fixture
def run(command, models, monkeypatch, tmp_path):
    """Runs a command line in a folder with documents and pairs. `run.loaded` lists the models that it asked for."""

    def load(name, *more, **options):
        run.loaded.append(name)
        return models[name]

    def run(line):
        name, *more = line.split()
        return command(name, "--model", "extractor" if name == "extract" else "taught", *more)

    run.loaded = []
    monkeypatch.setattr("platform.workflows.loading.load_model", load)
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "a.html").write_text(f"<p>{SENTENCE}</p>")
    write(tmp_path / "pairs.csv", rows([2, 2], 30))
    return run


@pytest.mark.parametrize(
    ("line", "file"),
    [
        ("extract docs --out docs/articles.csv", "docs/articles.csv"),
        ("extract docs --out t.xlsx", "t.xlsx"),
        ("extract docs --list-entities e.csv", "e.csv"),
        ("extract docs --save-text .", "docs/a.html.txt"),
        ("extract docs --format labelstudio --out t.json", "t.json.xml"),
        ("predict pairs.csv --out p.csv", "p.csv"),
    ],
)
def test_only_a_file_that_we_wrote_and_nobody_edited_is_replaced_unasked(run, line, file, tmp_path, monkeypatch):
    Path(file).write_text(THEIRS)
    refused = run(line)
    assert refused.returncode == 2 and file in refused.stderr and "--overwrite" in refused.stderr
    assert Path(file).read_text() == THEIRS and not run.loaded
    assert run(f"{line} --overwrite").returncode == 0 and b"took a week" not in Path(file).read_bytes()

    copy = shutil.copytree(tmp_path, tmp_path.with_name(f"{tmp_path.name}-copy"), copy_function=shutil.copyfile)
    monkeypatch.chdir(copy)
    Path("docs/a.html").write_text("<p>Acme hired Ana Reis last year.</p>")
    assert run(line).returncode == 0

    Path(file).write_bytes(edited := Path(file).read_bytes() + b"checked\n")
    assert "has been changed" in run(line).stderr and Path(file).read_bytes() == edited


@pytest.mark.parametrize(
    "line",
    [
        "extract docs --relations pairs.csv --out pairs.csv",
        "extract docs --relations pairs.csv --list-entities link.csv",
        "extract pairs.csv --out link.csv",
        "predict - --support pairs.csv --out link.csv",
    ],
)
def test_an_input_is_never_replaced(run, line):
    Path("link.csv").symlink_to("pairs.csv")
    before = Path("pairs.csv").read_bytes()
    assert "which is an input" in run(f"{line} --overwrite").stderr and Path("pairs.csv").read_bytes() == before


def test_two_outputs_cannot_be_one_file(run):
    assert "Two outputs" in run("extract docs --out t.csv --list-entities docs/../t.csv").stderr


def test_a_file_that_is_saved_while_we_work_is_kept(tmp_path):
    with pytest.raises(InputError, match="--overwrite"), writing_output(tmp_path / "a.csv", "results", False):
        (tmp_path / "a.csv").write_text(THEIRS)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"a.csv": THEIRS}


def test_an_output_is_still_ours_wherever_its_writer_is_killed(tmp_path):
    (folder := tmp_path / "folder").mkdir()
    write_output(folder / "a.csv", "old", "results", False)
    states = states_during(lambda: write_output(folder / "a.csv", "new", "results", False), folder, tmp_path / "states")
    found = {((state / "a.csv").read_text(), written_as(state / "a.csv")) for state in states}
    assert found == {("old", "results"), ("new", "results")}


def test_an_empty_private_file_is_filled_and_stays_private(run):
    Path(name := "p" * 250 + ".csv").touch(0o600)
    for _ in range(2):
        assert run(f"predict pairs.csv --out {name}").returncode == 0
    assert Path(name).stat().st_size and stat.S_IMODE(Path(name).stat().st_mode) == 0o600


def test_a_conversion_spares_the_users_file_and_is_read_as_data(tmp_path):
    (folder := tmp_path / "new").mkdir()
    (out := folder / "out.csv").write_text(THEIRS)
    given = write(tmp_path / "pairs.jsonl", rows([2])), out, USUAL_COLUMNS, False
    with pytest.raises(InputError, match="--overwrite"):
        convert_file(*given)
    assert out.read_text() == THEIRS
    convert_file(*given, overwrite=True)
    convert_file(*given)
    assert list_files([folder], (), False) == [out]


@pytest.mark.parametrize("in_home", [False, True])
def test_a_papers_tables_spare_the_users_files_and_their_edits(tmp_path, in_home):
    contents = {"first.md": "ours", "main.tex": "ours"}
    (tmp_path / "main.tex").write_text("unrecorded")
    if not in_home:
        with pytest.raises(InputError, match=r"main\.tex exists"):
            write_files(contents, tmp_path, False, in_home)
        assert not (tmp_path / "first.md").exists()
    write_files(contents, tmp_path, not in_home, in_home)
    write_files(contents, tmp_path, False, in_home)
    (tmp_path / "main.tex").write_text("edited")
    with pytest.raises(InputError, match="has been changed"):
        write_files(contents, tmp_path, False, in_home)


@pytest.mark.parametrize("line", ["extract docs", "predict pairs.csv"])
@pytest.mark.parametrize("name", ["p.dot", "p.json", "p.csv.gz", "p"])
def test_an_unknown_ending_needs_a_format(run, line, name):
    refused = run(f"{line} --out {name}")
    assert refused.returncode == 2 and "--format" in refused.stderr and not Path(name).exists()
    assert run(f"{line} --out {name} --format jsonl").returncode == 0
    assert "score" in json.loads(Path(name).read_text().splitlines()[0])


def test_a_device_or_a_descriptor_needs_no_ending_and_is_not_replaced(run):
    assert run("extract docs --out /dev/null").returncode == 0
    with open("log", "a") as log:
        print("earlier", file=log, flush=True)
        assert run(f"extract docs --out /dev/fd/{log.fileno()}").returncode == 0
    first, *triples = Path("log").read_text().splitlines()
    assert (first, len(triples)) == ("earlier", 2)


def test_a_long_id_stays_exact_in_a_workbook(run):
    write(Path("texts.jsonl"), [{"text": SENTENCE, "id": LONG_ID, "small": 10**15 - 1}])
    write(Path("ids.jsonl"), [rows([1])[0] | {"id": -LONG_ID, "small": 7}])
    assert run("extract texts.jsonl --out a.xlsx").returncode == 0
    convert_file(Path("ids.jsonl"), Path("b.xlsx"), USUAL_COLUMNS, False)
    found = [list(openpyxl.load_workbook(name).active.values)[1][-2:] for name in ("a.xlsx", "b.xlsx")]
    assert found == [(str(LONG_ID), 10**15 - 1), (str(-LONG_ID), 7)]


def test_our_own_outputs_are_no_documents(run):
    for ending in "csv", "tsv", "jsonl", "xlsx", "parquet", "html":
        assert run(f"extract docs --out docs/t.{ending}").returncode == 0
    run("extract docs --format doccano --out docs/tasks.jsonl --list-entities docs/e.csv --save-text docs/texts")
    run("predict pairs.csv --out docs/p.csv")
    for file in [*Path("docs").glob("[te].*")]:
        if file.suffix != ".html":  # such a table has no record, like one that an earlier release wrote
            shutil.copy(file, file.with_stem(f"{file.stem} (copy)"))
    done = run("extract docs")
    assert len(done.stdout.splitlines()) == 2 and "Passed over 16 files of Relatune's own results" in done.stderr

    expanded = " ".join(name for name in map(str, Path("docs").glob("[!.]*")) if " " not in name)
    assert "2 triples" in run(f"extract {expanded} --out docs/t.csv").stderr
    assert len(run("extract docs/texts").stdout.splitlines()) == 2
    assert len(run("extract docs/t.csv").stdout.splitlines()) == 4  # named alone, its sentences are read


def test_the_users_documents_in_the_folder_for_saved_texts_are_read(run):
    Path("docs/b.txt").write_text(SENTENCE)
    for _ in range(2):
        assert "4 triples" in run("extract docs --save-text docs").stderr
    assert os.path.exists("docs/docs/a.html.txt")
