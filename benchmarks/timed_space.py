"""`apn_lw_jrl` as a space file, which every process of a search runs. Each then notes its steps and evaluations."""

import os
import time
from functools import wraps
from typing import Any

from search_spaces import SPACES
from trainables.evaluation.episodic import Evaluator
from trainables.training.step import Step

SPACE = SPACES["apn_lw_jrl"]


def _note_calls(owner: type, name: str) -> None:
    """Each call adds a line to the file `BENCH_NOTES`: the class, the clock at its end, and its CPU time."""
    work = getattr(owner, name)
    if hasattr(work, "noted"):
        return

    @wraps(work)
    def noted(*arguments: Any) -> Any:
        started = time.thread_time()
        result = work(*arguments)
        with open(os.environ["BENCH_NOTES"], "a") as notes:
            notes.write(f"{owner.__name__} {time.time()} {time.thread_time() - started}\n")
        return result

    vars(noted)["noted"] = True
    setattr(owner, name, noted)


_note_calls(Step, "__call__")
_note_calls(Evaluator, "__init__")
_note_calls(Evaluator, "scores")
