"""A home is a folder that can be copied, moved, archived and restored."""

import json
import shutil
import tarfile

import pytest

from tests.lessons import RELATIONS, rows, write
from tests.platform.search.searching import client_of
from tests.released.release import FILES, SENTENCES, unpack


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_a_restored_home_of_the_release_lists_predicts_and_resumes(command, tmp_path):
    """Its paths still name the folder that it was made in, which is gone."""
    with tarfile.open(FILES / "home.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    home = tmp_path / "home"
    shown = json.loads(command("registry", "show", "mine", "--home", home, "--json").stdout)
    assert shown["page"].startswith(home.as_uri())
    assert command("predict", "--model", "models:/mine@champion", SENTENCES, "--home", home).stdout.count("\n") > 1
    client_of(home).delete_model_version_tag("sample-auto", "1", "review")
    for page in home.rglob("review.html"):
        page.unlink()
    assert command("tune", "--resume", "first", "--home", home).returncode == 0
    assert len(list(home.rglob("review.html"))) == 1  # made from the checkpoint, and written here


def test_a_copy_writes_nothing_into_its_original(command, tmp_path):
    original = unpack(tmp_path.resolve())
    before, copy = contents(original), shutil.copytree(original, tmp_path / "copy")
    done = command(
        "teach", "--model", "models:/mine@champion", "--remove", "hosts choir", "--name", "mine", "--home", copy
    )
    assert done.returncode == 0 and contents(original) == before
    shutil.rmtree(original)
    for version in (1, 3):
        assert command("predict", "--model", f"models:/mine/{version}", SENTENCES, "--home", copy).returncode == 0


def test_a_home_may_have_any_name(command, model_folder, tmp_path):
    examples, home = write(tmp_path / "examples.csv", rows([2, 2])), tmp_path / "homes" / "50%20off? #1"
    done = command("teach", "--model", model_folder, "--examples", examples, "--name", "mine", "--home", home)
    assert done.returncode == 0 and list(home.parent.iterdir()) == [home], done.stderr
    for name in (home.name, "é %2F's", "plain"):
        home = home.rename(home.with_name(name))
        answers = command("predict", "--model", "models:/mine@champion", examples, "--home", home)
        assert answers.returncode == 0 and RELATIONS[0] in answers.stdout, answers.stderr
        assert list(home.parent.iterdir()) == [home]


@pytest.mark.parametrize(
    ("file", "kept", "arguments"),
    [
        ("mlflow.db", 0.5, ("registry", "list")),
        ("mlflow.db", 0, ("registry", "list")),
        ("searches/cnn/search.json", 0, ("tune", "--resume", "cnn")),
        ("searches/cnn/search.json", 0.5, ("tune", "--resume", "cnn")),
    ],
)
def test_a_cut_off_file_gets_one_line_that_names_it(command, tmp_path, file, kept, arguments):
    home = unpack(tmp_path.resolve())
    content = (home / file).read_bytes()
    (home / file).write_bytes(cut := content[: int(kept * len(content))])
    done = command(*arguments, "--home", home)
    assert done.returncode == 2 and str(home / file) in done.stderr and done.stderr.count("\n") == 1
    assert (home / file).read_bytes() == cut
