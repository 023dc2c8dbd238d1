"""What fine-tuning gains, as whole commands. Prints the fine-tuning figures of docs/benchmarks.md.

    python -m benchmarks.finetuning SemEval --data ANNOTATED_FOLDER [-- OPTIONS OF THE COMMAND]

SemEval has 16 examples of each label, and CoNLL04 all pairs of 100 sentences. The sets of CrossRE have only the related
pairs of their 100 sentences. Choose recipes with `--part dev`, and only then score the test files.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from benchmarks.protocol import SEEDS, file_of, first_of_each, first_sentences, write_rows
from platform.cli.run import run
from trainables.data.corpus import Instance
from trainables.data.pairs import NONE_LABEL
from trainables.models.classifier.examples import Example

NONE_LABELS = {"SemEval": "Other", "CoNLL04": NONE_LABEL}


def write_pairs(file: Path, pairs: Iterable[Instance], name: str) -> Path:
    """Each row has its marked text too, under `marked`, for a rival that reads nothing else."""
    kept = (pair for pair in pairs if name in NONE_LABELS or pair.relation != NONE_LABEL)
    return write_rows(file, (pair._asdict() | {"marked": Example.of(pair, "").text} for pair in kept))


def write_lesson(folder: Path, data: Path, name: str, part: str, seed: int) -> list[str | Path]:
    """The options that name its files."""
    pairs = first_sentences(file_of(data, name, "train"), seed, None if name == "SemEval" else 100)
    train = write_pairs(folder / f"train-{seed}.jsonl", first_of_each(pairs, 16) if name == "SemEval" else pairs, name)
    test = write_pairs(folder / f"{part}.jsonl", first_sentences(file_of(data, name, part), 0), name)
    return ["--data", train, "--test", test, *(["--none-label", NONE_LABELS[name]] if name in NONE_LABELS else [])]


def main(
    name: str,
    data: Annotated[Path, Option(help="Holds conll04/, crossre/ and semeval2010/.")],
    more: Annotated[list[str] | None, Argument()] = None,
    part: Literal["dev", "test"] = "test",
    seed: Annotated[list[int] | None, Option(help="Repeatable. Default: 0, 1 and 2.")] = None,
    keep: Annotated[Path | None, Option(help="A folder in which to leave the files and the results.")] = None,
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        (folder := keep or Path(scratch)).mkdir(exist_ok=True)
        for number in seed or SEEDS:
            command: list[str | Path] = ["platform.train", "--space", "finetune", "--out", folder / "model"]
            command += ["--overwrite", "--json", *(more or ())]
            command += write_lesson(folder, data, name, part, number)
            started = time.perf_counter()
            result = json.loads(subprocess.check_output([sys.executable, "-m", *map(str, command)]))
            print(
                f"{name}, seed {number}: {part} F1 {result['test']['f1']:.1f}; validation {result['val']['f1']:.1f}, "
                f"and {result['start_f1']:.1f} untrained; {time.perf_counter() - started:.0f} s with the scoring",
                flush=True,
            )


if __name__ == "__main__":
    run(main)
