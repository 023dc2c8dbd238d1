"""Does a search pay? Its model against the defaults' on test data, as whole commands on one core.

    python -m benchmarks.payoff apn_lw_jrl FewRel --data FEWREL --trials 30 --keep FOLDER [--longer]
    python -m benchmarks.payoff extractor CoNLL04 --data ANNOTATED_FOLDER --keep FOLDER

FewRel's score is the mean of the four settings on the `paper` split's test relations. The other sets are cut down as in
`benchmarks.finetuning` and `benchmarks.extracting`. Finished commands are kept in the folder, and are not run again.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any, Literal

from typer import Option

from benchmarks.finetuning import write_lesson
from benchmarks.protocol import SEEDS, file_of, shuffled_rows, write_rows
from platform.cli.run import run
from search_spaces import SPACES

Space = Literal["apn_lw_jrl", "finetune", "extractor"]
_LENGTHS = {"apn_lw_jrl": "training.steps", "finetune": "finetune.passes", "extractor": "extractor.passes"}


def data_options(space: Space, name: str, data: Path, seed: int, folder: Path) -> Sequence[object]:
    if space == "apn_lw_jrl":
        return "--data", data, "--split", "paper"
    if space == "finetune":
        return write_lesson(folder, data, name, "test", seed)
    texts = write_rows(folder / "train.jsonl", shuffled_rows(file_of(data, name, "train"), seed)[:100])
    return "--data", texts, "--test", file_of(data, name, "test")


def result_of(file: Path, name: str, *options: object) -> dict[str, Any]:
    """Give the command's JSON, with its `minutes` and its `score` on the test data."""
    if not file.exists():
        command, started = [sys.executable, "-m", f"platform.{name}", "--json", *map(str, options)], time.perf_counter()
        result = json.loads(subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": "1"}))
        file.write_text(json.dumps(result | {"minutes": (time.perf_counter() - started) / 60}))
    test = (result := json.loads(file.read_text()))["test"]
    result["score"] = test["f1"] if "f1" in test else fmean(test.values())
    print(f"  {file.stem}: {result['score']:.2f} in {result['minutes']:.1f} minutes", flush=True)
    return result


def main(
    space: Space,
    name: str,
    data: Annotated[Path, Option(help="FewRel's folder, or one that holds conll04/, crossre/ and semeval2010/.")],
    keep: Annotated[Path, Option(help="A folder for the models and the results.")],
    trials: int = 8,
    seed: Annotated[list[int] | None, Option(help="Repeatable. Default: 0, 1 and 2.")] = None,
    longer: Annotated[bool, Option(help="Also train the defaults for as long as the search took.")] = False,
) -> None:
    for number in seed or SEEDS:
        print(f"{space} on {name}, seed {number}", flush=True)
        (folder := keep / f"{space}-{name}-{number}").mkdir(parents=True, exist_ok=True)
        options = [*data_options(space, name, data, number, folder)]
        options += ["--space", space, "--seed", number, "--home", folder / "home"]
        search = result_of(folder / "search.json", "tune", *options, "--trials", trials, "--concurrent", 1)
        print(f"  its trials: {search['states']}; its winner: {search['best']}; its own estimate: {search['payoff']}")
        defaults = result_of(folder / "defaults.json", "train", *options, "--out", folder / "defaults")
        if longer:
            length = round(SPACES[space].defaults.flat()[_LENGTHS[space]] * search["minutes"] / defaults["minutes"])
            changed = "--set", f"{_LENGTHS[space]}={length}"
            result_of(folder / f"longer-{length}.json", "train", *options, *changed, "--out", folder / "longer")


if __name__ == "__main__":
    run(main)
