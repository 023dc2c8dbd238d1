"""What a trial of two workers costs: its start, and its memory on the head. The trials have two steps each."""

import contextlib
import itertools
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import psutil

from benchmarks.reference import FEWREL
from platform.search.journal import Journal
from search_spaces import SPACES

TRIALS = 40


def private_megabytes(driver: psutil.Process) -> Counter[str]:
    """Of each kind of process that Ray has started for the search, but for the workers, which are not on a head."""
    found = Counter[str]()
    for process in driver.children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if (kind := re.match(r"ray::(\w+)", " ".join(process.cmdline()))) and kind[1] != "RayTrainWorker":
                found[kind[1]] += process.memory_full_info().uss // 10**6
    return found


def main(home: Path) -> None:
    command = [sys.executable, "-m", "platform.tune", "--space=apn_lw_jrl", "--name=pool", f"--home={home}"]
    command += [f"--data={FEWREL.data}", f"--vectors={FEWREL.vectors}", f"--trials={TRIALS + 2}", "--workers=2"]
    command += ["--concurrent=1", "--steps=2", "--set=training.validations=2", "--set=evaluation.episodes=100"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as tune:
        for line in tune.stderr or ():
            if (started := re.match(r"trial (\d+) started", line)) and int(started[1]) in (2, TRIALS):
                memory = private_megabytes(psutil.Process(tune.pid))
                print(f"Private memory at trial {started[1]}: {memory.total()} MB, {dict(memory)}")
    if tune.returncode:
        sys.exit("The search failed.")
    trials = Journal(home / "searches" / "pool" / "journal.log", SPACES["apn_lw_jrl"], TRIALS).trials.values()
    gaps = [b.history[0].time - b.history[0].seconds - a.history[-1].time for a, b in itertools.pairwise(trials)]
    print(f"Start of each later trial: median {statistics.median(gaps):.2f} s, longest {max(gaps):.2f} s")


if __name__ == "__main__":
    os.environ.setdefault("RELATUNE_GPUS_PER_WORKER", "0")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
