import io
import time
from dataclasses import replace

from optuna.pruners import NopPruner
from rich.console import Console

from platform.reports.progress import table
from platform.search.journal import Journal
from search_spaces import SPACES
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
