"""The wait for the first step of `train` and `tune`, and the share of two cores that a default search puts to use."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.reference import FEWREL

CORES = 2
BRIEF = ["--steps=1", "--set=evaluation.episodes=2", "--set=evaluation.final_episodes=2"]


def run(command: str, *options: str) -> tuple[float, float, float]:
    """Seconds: until the first step has ended, of CPU time in steps and evaluation, and of the whole command."""
    with tempfile.TemporaryDirectory() as folder:
        notes, space = Path(folder, "notes"), Path(__file__).with_name("timed_space.py")
        arguments = [f"--space={space}", f"--data={FEWREL.data}", f"--vectors={FEWREL.vectors}", *options]
        arguments.append(f"--out={folder}/model" if command == "train" else f"--home={folder}/runs")
        started = time.time()
        subprocess.run(
            [sys.executable, "-m", f"platform.{command}", *arguments],
            env=os.environ | {"BENCH_NOTES": str(notes)},
            capture_output=True,
            check=True,
        )
        whole = time.time() - started
        lines = [line.split() for line in notes.read_text().splitlines()]
    first = min(float(clock) for owner, clock, _ in lines if owner == "Step")
    return first - started, sum(float(seconds) for _, _, seconds in lines), whole


def importing(modules: str) -> float:
    started = time.time()
    subprocess.run([sys.executable, "-c", f"import {modules}"], check=True)
    return time.time() - started


def main() -> None:
    run("train", *BRIEF)  # warms the caches
    commands = {"train": ([], "torch, numba"), "tune": (["--trials=1"], "torch, numba, ray.tune, optuna, mlflow")}
    for command, (options, modules) in commands.items():
        wait = statistics.median(run(command, *BRIEF, *options)[0] for _ in range(3))
        baseline = statistics.median(importing(modules) for _ in range(3))
        print(f"{command}, to the end of the first step: {wait:.1f} s, {wait / baseline:.1f} times importing {modules}")
    if "--no-search" not in sys.argv:
        _, useful, whole = run("tune", "--trials=24", f"--concurrent={CORES}")
        print(f"A 24-trial search: {whole / 60:.1f} min, {useful / (CORES * whole):.1%} of it in steps and evaluation")


if __name__ == "__main__":
    main()
