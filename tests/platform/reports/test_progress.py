import io
import time
from dataclasses import replace

from optuna.pruners import NopPruner
from rich.console import Console

from platform.reports.progress import table, watching
from platform.search.journal import Journal
from search_spaces import SPACES
from trainables.support import progress
from trainables.training.history import Validation


def test_a_long_search_shows_its_best_running_and_newest_trials_in_80_columns(tmp_path):
    space = replace(SPACES["apn_lw_jrl"], defaults=SPACES["apn_lw_jrl"].defaults.set({"training.validations": 3}))
    journal = Journal(tmp_path / "journal.log", space, 40)
    journal.study.pruner = NopPruner()
    for number in range(9):
        journal.record(
            journal.start_next().number,
            [Validation(20, 8000, 45, time.time() + 0.9, 90 if number == 1 else 60, 0.5, {})],
        )
        if number != 3:
            journal.finish(number, "stopped")
    console = Console(file=io.StringIO(), width=80)
    console.print(table(journal, at_once=2, most_rows=3))
    header, _, *rows, caption = (line.split() for line in console.file.getvalue().splitlines() if line.strip())
    assert " ".join(header) == "trial margin alpha lr way progress best accuracy time left"
    assert [row[0] for row in rows] == ["1", "3", "8"] and rows[0][5:] == ["33%", "90.00", "±", "0.50", "stopped"]
    assert rows[1][-1].startswith("1:") and " ".join(caption).startswith("8 of 40 trials ended, about 12:")


def test_a_pipe_hears_of_a_search_between_its_validations(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(progress, "EVERY", 0.005)
    journal, heard = Journal(tmp_path / "journal.log", SPACES["apn_lw_jrl"], 2), ""
    journal.record(journal.start_next().number, [Validation(20, 8000, 10, time.time(), 60, 0.5, {})])
    with watching(journal, at_once=1):
        while "left" not in heard:
            heard += capfd.readouterr().err
    assert heard.startswith("0 of 2 trials ended, about 3:")


def test_the_time_left_includes_the_final_training_of_the_leaders(tmp_path):
    space = replace(SPACES["extractor"], defaults=SPACES["extractor"].defaults.set({"training.validations": 3}))
    journal = Journal(tmp_path / "journal.log", space, 8)
    journal.record(journal.start_next().number, [Validation(1, 100, 60, time.time(), 50, 5, {})])
    journal.finish(0, "stopped")
    captions = [table(journal, 1, 5, final_run).caption for final_run in (0, 1.5)]
    assert [caption.split()[-2] for caption in captions] == ["7:00", "11:30"]
