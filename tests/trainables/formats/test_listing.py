"""Which files of the folders that a user names are read."""

from pathlib import Path

import pytest

from trainables.formats.documents.inputs import list_files
from trainables.formats.documents.listing import RESULT_COLUMNS
from trainables.formats.triple_rows import ENTITY_COLUMNS, TRIPLE_COLUMNS


@pytest.fixture(autouse=True)
def documents(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "docs/b.txt", "docs/deep/c.txt", "archive/d.txt", "private.txt":
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("The same text.")


def listed(*paths):
    return [str(file) for file in list_files(map(Path, paths), (), False)]


def test_a_file_with_several_paths_is_read_once():
    Path("docs/a.txt").symlink_to("b.txt")
    Path("docs/hard.txt").hardlink_to("docs/b.txt")
    found = listed("docs", "docs/deep/../b.txt", Path("docs").absolute(), "docs/deep")
    assert found == ["docs/b.txt", "docs/deep/c.txt"]


def test_a_linked_folder_is_followed_once():
    for name, target in {"docs/old": "../archive", "docs/older": "../archive", "docs/a": "deep"}.items():
        Path(name).symlink_to(target)
    assert listed("docs") == ["docs/b.txt", "docs/deep/c.txt", "docs/old/d.txt"]


def test_loops_of_links_end_and_a_link_that_leads_nowhere_is_named(caplog):
    links = {"deep/back": "..", "up": "..", "x.txt": "y.txt", "y.txt": "x.txt", "gone.txt": "nowhere"}
    for name, target in links.items():
        Path("docs", name).symlink_to(target)
    assert listed("docs") == ["docs/b.txt", "docs/deep/c.txt"]
    assert all(f"Passed over docs/{name}," in caplog.text for name in ("up", "x.txt", "gone.txt"))


def test_the_columns_by_which_our_tables_are_known_are_those_that_we_write():
    written = [["source", *columns[: columns.index("sentence") + 1]] for columns in (TRIPLE_COLUMNS, ENTITY_COLUMNS)]
    assert list(RESULT_COLUMNS[:2]) == written
