"""The F1 of facts that an extractor finds in plain text, after training on a few documents or on a table of facts.

    python -m benchmarks.facts CDR --data ANNOTATED_FOLDER [--documents 20] [--table] [-- OPTIONS OF `train`]
    python -m benchmarks.facts Re-DocRED --data ANNOTATED_FOLDER --model starter --names FEWREL/pid2name.json

Choose recipes with `--part dev`, and only then score the test files.
"""

import csv
import json
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from benchmarks.protocol import shuffled_rows, write_rows
from platform.cli.run import run
from platform.workflows.loading import load_model
from relatune.starters.corpus import DATES
from relatune.starters.extraction import in_english
from trainables.data.documents import Document
from trainables.evaluation.labelled import LabelledTexts
from trainables.evaluation.scores import Scores
from trainables.models.extractor.extractor import Extractor

FILES = {  # for training, for choosing recipes, and for the test
    "CDR": ("cdr/train.pubtator", "cdr/dev.pubtator", "cdr/test.pubtator"),
    "DWIE": ("dwie/dev.json", "dwie/dev.json", "dwie/test.json"),
    "Re-DocRED": ("redocred/dev_revised.json", "redocred/dev_revised.json", "redocred/test_revised.json"),
}
SCORED = 100  # documents


def first_documents(file: Path, seed: int, size: int, folder: Path) -> Path:
    """Write the first documents of the shuffled file, in its format."""
    if file.suffix != ".pubtator":
        return write_rows(folder / "train.jsonl", shuffled_rows(file, seed)[:size])
    random.Random(seed).shuffle(blocks := file.read_text(encoding="utf-8").strip().split("\n\n"))
    (chosen := folder / "train.pubtator").write_text("\n\n".join(blocks[:size]) + "\n", encoding="utf-8")
    return chosen


def as_table(texts: LabelledTexts, folder: Path) -> list[str | Path]:
    """Write the bare texts, and their facts with the first name of each entity. Give the options that name them."""
    (documents := folder / "documents").mkdir(exist_ok=True)
    with (table := folder / "known.csv").open("w", encoding="utf-8", newline="") as file:
        (writer := csv.writer(file)).writerow(["head", "relation", "tail", "source"])
        for number, document in enumerate(texts.documents):
            (documents / f"{number}.txt").write_text(document.text, encoding="utf-8")
            names = [document.words(entity.mentions[0]) for entity in document.entities]
            writer.writerows(
                [names[head], name, names[tail], f"{number}.txt"] for head, name, tail, _ in document.facts
            )
    return ["--data", documents, "--facts", table]


def scores_on(model: Extractor, texts: LabelledTexts) -> Scores:
    """The model is given neither sentences nor tokens, and no document that it was trained on."""
    seen = {document.text for document in model.texts.documents}
    test = replace(texts, documents=[document for document in texts.documents if document.text not in seen][:SCORED])
    return Scores.of_documents(test, model.candidates(Document(one.text) for one in test.documents), model.threshold)


def summary(scores: Scores) -> str:
    kinds = scores.details["recall_by_kind"].items()
    recalls = ", ".join(f"{kind} {row['recall']:.1f} of {row['true']}" for kind, row in kinds)
    mentions = scores.details["entities"]["f1"]
    return f"F1 {scores.summary}; recall {recalls}; mentions {mentions:.1f}; threshold {scores.threshold}"


def main(
    name: str,
    data: Annotated[Path, Option(help="Holds cdr/, dwie/ and redocred/.")],
    more: Annotated[list[str] | None, Argument()] = None,
    documents: int = 20,
    table: Annotated[bool, Option(help="Train on the bare texts and a table of their facts.")] = False,
    part: Literal["dev", "test"] = "test",
    seed: Annotated[list[int] | None, Option(help="Repeatable. Default: 0 and 1.")] = None,
    model: Annotated[str | None, Option(help="Score this extractor, and train none.")] = None,
    names: Annotated[Path | None, Option(help="The names of Wikidata's relations, which the starter goes by.")] = None,
    keep: Annotated[Path | None, Option(help="A folder in which to leave the last model.")] = None,
) -> None:
    test = LabelledTexts.read(data / FILES[name][1 if part == "dev" else 2], skip_bad_rows=True)
    if names:
        english = {key: texts[0] for key, texts in (json.loads(names.read_bytes()) | DATES).items()}
        test = replace(test, documents=[in_english(document, english) for document in test.documents])
    if model:
        print(f"{name}, {model}: {part} {summary(scores_on(load_model(model, Path(), kind='extractor'), test))}")
    for number in () if model else seed or (0, 1):
        with tempfile.TemporaryDirectory() as scratch:
            file, out = (
                first_documents(data / FILES[name][0], number, documents, Path(scratch)),
                keep or Path(scratch, "model"),
            )
            sources = as_table(LabelledTexts.read(file), Path(scratch)) if table else ["--data", file]
            command = ["--space", "extractor", *sources, "--out", out, "--overwrite", "--json", *(more or ())]
            started = time.perf_counter()
            validated = json.loads(
                subprocess.check_output([sys.executable, "-m", "platform.train", *map(str, command)])
            )
            print(
                f"{name}, {documents} documents, seed {number}: {time.perf_counter() - started:.0f} s to train; "
                f"validation {validated['val']['facts']['f1']:.1f}; "
                f"{part} {summary(scores_on(Extractor.load(out), test))}",
                flush=True,
            )


if __name__ == "__main__":
    run(main)
