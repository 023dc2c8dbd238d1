import pytest

from trainables.files import current, replacing, replacing_folder


def test_a_file_whose_writer_fails_is_left_as_it_was(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(OSError), replacing(tmp_path / "a") as partial:
        partial.write_text("half")
        raise OSError
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"a": "old"}


def test_a_folder_is_replaced_in_place_and_keeps_its_other_files(tmp_path):
    folder = tmp_path / "new" / "model"
    for files in ({"a": "1", "b": "1"}, {"a": "2"}):
        with replacing_folder(folder) as partial:
            for name, text in files.items():
                (partial / name).write_text(text)
    assert {file.name: file.read_text() for file in current(folder).iterdir()} == {"a": "2", "b": "1"}
    assert list(folder.parent.iterdir()) == [folder]
