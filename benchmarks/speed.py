"""Whole commands on one core, against those of an earlier checkout in the same run. Each uses its own starter.

git worktree add ../earlier 3012127
python -m benchmarks.speed --earlier ../earlier --data ANNOTATED_FOLDER [--only extract]
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from typer import Option

from benchmarks.describing import RELATIONS
from benchmarks.protocol import file_of, shuffled_rows, write_rows
from platform.cli.run import run
from relatune.starters.weights import load_extractor_starter
from trainables.evaluation.labelled import LabelledTexts
from trainables.formats.triple_rows import TRIPLE_COLUMNS
from trainables.models.extractor.extractor import Extractor

PAGE = 3000  # characters
_HERE = Path(__file__).parents[1]
# A small process starts the command, since a child's peak memory begins as that of its parent.
_MEASURE = """import os, sys
_, status, used = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
sys.exit(bool(status))"""


class Cost(NamedTuple):
    seconds: float  # of the CPU
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s and {self.megabytes:,.0f} MB"


def cost(checkout: Path, folder: Path, name: str, *arguments: object) -> Cost:
    variables = {"PYTHONPATH": str(checkout.resolve()), "OMP_NUM_THREADS": "1", "RELATUNE_CACHE": str(folder / "cache")}
    command = [sys.executable, "-S", "-c", _MEASURE, sys.executable, "-m", f"platform.{name}", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return Cost(*map(float, done.stdout.splitlines()[-1].split()))


def extracting(earlier: Path, data: Path, folder: Path) -> None:
    texts = [one.text for one in LabelledTexts.read(data / "dwie" / "test.json", skip_bad_rows=True).documents[:40]]
    write_rows(folder / "texts.jsonl", ({"text": text} for text in texts))
    (folder / "one.txt").write_text("Clara Ruiz is an engineer at Norvale Energy.")
    (folder / "relations.csv").write_text(RELATIONS)
    reading, pages = {}, sum(map(len, texts)) / PAGE
    for name, checkout in (("earlier", earlier), ("now", _HERE)):
        options = "--model", "extractor-starter", "--relations", "relations.csv"
        first, second = (cost(checkout, folder, "extract", "one.txt", *options) for _ in range(2))
        whole = cost(checkout, folder, "extract", "texts.jsonl", *options, "--out", f"{name}.jsonl")
        reading[name] = whole.seconds - second.seconds
        print(f"{name}: one sentence takes {first} at first, and then {second}; {len(texts)} articles {whole}")
    print(f"Without its start, it reads {reading['earlier'] / reading['now']:.2f} times as fast.")
    print(f"1,000 pages of {PAGE:,} characters take {1000 * reading['now'] / pages / 60:.1f} core-minutes.")
    rows = map(json.loads, (folder / "now.jsonl").read_text().splitlines())
    exact = load_extractor_starter().with_relations(folder / "relations.csv").extract(texts)
    ours, theirs = ({(*(row[name] for name in TRIPLE_COLUMNS[:9]),) for row in own} for own in (rows, exact))
    print(f"Of {len(theirs):,} triples on torch and {len(ours):,} compiled, {len(ours & theirs):,} are the same.")


def teaching(earlier: Path, data: Path, folder: Path) -> None:
    lesson = write_rows(folder / "lesson.jsonl", shuffled_rows(file_of(data, "CoNLL04", "train"), 0)[:100])
    options = "--model", "starter", "--examples", lesson, "--all-pairs", "--out"
    then, first, second = (cost(one, folder, "teach", *options, n) for n, one in enumerate((earlier, _HERE, _HERE)))
    print(f"A lesson took {then}. It takes {first}, and a second {second}: {then.seconds / second.seconds:.1f} times.")


def training(earlier: Path, data: Path, folder: Path) -> None:
    texts = write_rows(folder / "texts.jsonl", shuffled_rows(file_of(data, "CoNLL04", "train"), 0)[:100])
    test = LabelledTexts.read(file_of(data, "CoNLL04", "test"))
    for name, checkout in (("earlier", earlier), ("now", _HERE)):
        taken = cost(checkout, folder, "train", "--space", "extractor", "--data", texts, "--threads", 1, "--out", name)
        print(f"{name}: training takes {taken}, for F1 {Extractor.load(folder / name).measure(test).summary}")


def main(
    earlier: Annotated[Path, Option(help="A checkout of the release to compare with.")],
    data: Annotated[Path, Option(help="Holds conll04/ and dwie/.")],
    only: Literal["extract", "teach", "train"] | None = None,
) -> None:
    for name, measure in (("extract", extracting), ("teach", teaching), ("train", training)):
        with tempfile.TemporaryDirectory() as scratch:
            if only in (None, name):
                measure(earlier, data.resolve(), Path(scratch))


if __name__ == "__main__":
    run(main)
