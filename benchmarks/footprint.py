"""Peak memory of `train` with cold caches, and the time of every command's `--help`, each beside a baseline."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path


def peak_megabytes(*arguments: str, cache: str) -> float:
    process = subprocess.Popen(
        [sys.executable, *arguments], stdout=subprocess.DEVNULL, env=os.environ | {"RELATUNE_CACHE": cache}
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(arguments)} failed")
    return usage.ru_maxrss / 1000


def main() -> None:
    data, vectors = os.environ.get("RELATUNE_DATA", "fewrel"), os.environ.get("RELATUNE_VECTORS", "glove")
    with tempfile.TemporaryDirectory() as folder:
        train = ["-m", "platform.train", "--space=apn_lw_jrl", f"--data={data}", f"--vectors={vectors}", "--steps=24"]
        # A child's peak starts from its parent's, so these come before this process imports anything large.
        baseline = peak_megabytes("-c", "import torch", cache=folder)
        peak = peak_megabytes(*train, "--set=training.validations=3", f"--out={folder}/model", cache=folder)
    print(f"train, peak memory: {peak:.0f} MB, {peak / baseline:.1f} times that of importing torch")

    from benchmarks.reference import median_seconds

    names = sorted(path.stem for path in (Path(__file__).parents[1] / "platform").glob("*.py"))
    commands = {name: ["-m", f"platform.{name}", "--help"] for name in names} | {"baseline": ["-c", "import typer"]}
    run = partial(subprocess.run, stdout=subprocess.DEVNULL, check=True)
    times = median_seconds({name: (partial(run, [sys.executable, *tail]), 1) for name, tail in commands.items()}, 3)
    for name in names:
        print(f"{name} --help: {times[name]:.2f} s, {times[name] / times['baseline']:.1f} times importing typer")


if __name__ == "__main__":
    main()
