"""How fast `teach` and `predict` are, as whole commands on one core. Prints the speeds of docs/benchmarks.md.

    python -m benchmarks.predicting --model FOLDER --data FEWREL_FOLDER

CPU seconds stand beside wall-clock ones because they change less on a busy machine. The yardsticks, timed in the same
run, are a process that only imports PyTorch, and the plain PyTorch encoder on sentences that are already features.
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from itertools import cycle, islice
from pathlib import Path
from typing import Annotated, NamedTuple

from typer import Option

from benchmarks.tokenising import written_out
from platform.cli.run import run
from trainables.data.corpus import Instance
from trainables.formats.sources import load_corpus

# A child's peak memory starts from its parent's, so a small process starts each command and reports on it.
_METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
"""
_PLAIN = """
import sys, time, torch
from trainables import Classifier
from trainables.formats.readers import read_corpus
model = Classifier.load(sys.argv[1])
chunks = model.featurizer.sentences(read_corpus(__import__("pathlib").Path(sys.argv[2]))).chunks(256)
start = time.process_time()
with torch.no_grad():
    sentences = sum(len(model.method.encoder.plain(chunk)) for chunk in chunks * 10)
print(sentences / (time.process_time() - start))
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def python(*arguments: str | Path) -> str:
    one_core = os.environ | {"OMP_NUM_THREADS": "1", "ARROW_IO_THREADS": "1"}
    return subprocess.check_output([sys.executable, *arguments], env=one_core, text=True)


def cost(*arguments: str | Path) -> Cost:
    start = time.perf_counter()
    cpu, megabytes = map(float, python("-c", _METER, sys.executable, *arguments).split())
    return Cost(time.perf_counter() - start, cpu, megabytes)


def marked(instance: Instance) -> str:
    """The sentence as a person would type it, with marks round its entities."""
    text, places = written_out(instance.tokens)
    marks = []
    for name, (start, end) in (("e1", instance.head), ("e2", instance.tail)):
        marks += [(places[start][0], 1, f"<{name}>"), (places[end - 1][1], 0, f"</{name}>")]
    for place, _, mark in sorted(marks, reverse=True):
        text = text[:place] + mark + text[place:]
    return text


def write(path: Path, header: list[str], rows: Iterable[Iterable[object]]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(rows)
    return path


def main(
    model: Annotated[Path, Option()],
    data: str = "fewrel",
    rows: Annotated[list[int] | None, Option(help="Repeatable. Default: 100,000 and 1,000,000.")] = None,
) -> None:
    corpus = load_corpus(data)[1]
    sentences: dict[str, list[str]] = {}
    for instance in corpus:
        sentences.setdefault(corpus.labels[instance.relation or ""].name, []).append(marked(instance))
    lesson = [(text, relation) for relation in list(sentences)[:30] for text in sentences[relation][:20]]
    texts = [text for group in sentences.values() for text in group]
    with tempfile.TemporaryDirectory() as scratch:
        examples, taught = write(Path(scratch, "examples.csv"), ["text", "relation"], lesson), Path(scratch, "taught")
        teach = "-m", "platform.teach", "--model", model, "--examples", examples, "--out", taught
        imports, teaching = (sorted(cost(*job) for _ in range(3))[1] for job in (("-c", "import torch"), teach))
        print(
            f"teach, 30 relations × 20 examples, median of 3: {teaching.wall:.1f} s, {teaching.cpu:.1f} CPU s, "
            f"{teaching.cpu / imports.cpu:.2f} × importing PyTorch ({imports.cpu:.1f} CPU s)"
        )
        plain, first = float(python("-c", _PLAIN, taught, examples)), None
        for size in rows or (100_000, 1_000_000):
            file = write(Path(scratch, "new.csv"), ["id", "text"], enumerate(islice(cycle(texts), size)))
            used = cost("-m", "platform.predict", "--model", taught, file, "--out", Path(scratch, "answers.jsonl"))
            first = first or (used.cpu / size, used.megabytes)
            print(
                f"predict, {size:,} rows, start-up included: {size / used.wall:,.0f} a second, {size / used.cpu:,.0f} "
                f"a CPU second, {size / used.cpu / plain:.2f} × the plain encoder alone ({plain:,.0f}); peak "
                f"{used.megabytes:.0f} MB; against the first size, {used.cpu / size / first[0]:.2f} × the time a row "
                f"and {used.megabytes / first[1]:.2f} × the memory",
                flush=True,
            )


if __name__ == "__main__":
    run(main)
