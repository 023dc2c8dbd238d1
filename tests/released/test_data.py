"""The JSON of the `data` commands."""

import json
import os

from tests.released.release import EXAMPLES, output_of


def test_check_and_convert_report_as_they_did(command, tmp_path, assert_as_released):
    lines = EXAMPLES.read_text().splitlines()
    (tmp_path / "rows.csv").write_text("\n".join([*lines, lines[1], "it has no marks,hosts band"]))
    (tmp_path / "vectors.txt").write_text("the 0.1 0.2\nhosts 0.3 0.4\n")
    results = {
        name: output_of(command("data", name, "rows.csv", *more, "--skip-bad-rows", "--json"))
        for name, more in (("check", ("--vectors", "vectors.txt")), ("convert", ("--out", "rows.jsonl")))
    }
    results["first row"] = json.loads((tmp_path / "rows.jsonl").read_text().splitlines()[0])
    assert_as_released("data", results, any_value=("message",))


def test_fetch_names_the_folders_that_it_did(command, tmp_path, monkeypatch, assert_as_released):
    monkeypatch.setenv("RELATUNE_CACHE", str(tmp_path.resolve() / "cache"))
    monkeypatch.setattr("pooch.retrieve", lambda *arguments, **options: os.devnull)
    assert_as_released("data-fetch", output_of(command("data", "fetch", "--json")))
