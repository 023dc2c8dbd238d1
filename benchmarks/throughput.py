"""The server and `--workers`, each against `predict` in one process. Prints the figures of docs/benchmarks.md.

    python -m benchmarks.throughput --model TAUGHT --data ANNOTATED_FOLDER [--only server]

The rows are raw marked text: SemEval's, and then pairs of CoNLL04 and of CrossRE music. Each model has one thread.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Literal

import psutil
import requests
import torch
from typer import Option

from benchmarks.protocol import file_of, first_sentences, write_rows
from platform.cli.run import run
from trainables.models.classifier.classifier import Classifier
from trainables.models.classifier.examples import Example
from trainables.models.onnx.compiled import fastest

CLIENTS, ASKED = 16, 512
_ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1"}


def server(model: Path, texts: list[str]) -> None:
    """Each client sends one row at a time. Neither side's start-up is counted."""
    torch.set_num_threads(1)
    os.environ["OMP_NUM_THREADS"] = "1"
    (classifier := fastest(lambda: Classifier.load(model))).predict(texts[:8])
    started = time.perf_counter()
    classifier.predict(texts[:ASKED])
    alone = ASKED / (time.perf_counter() - started)
    command = [sys.executable, "-m", "platform.serve", "--model", str(model), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=_ONE_THREAD) as process:
        try:
            url = next(found[0] for line in process.stderr or () if (found := re.search(r"http://\S+", line)))
            with ThreadPoolExecutor(CLIENTS) as clients:
                for own in (texts[:64], texts[:ASKED], texts[ASKED : 2 * ASKED]):
                    started = time.perf_counter()
                    sent = clients.map(lambda text: requests.post(f"{url}predict", json={"rows": [text]}), own)
                    failed, rate = sum(not response.ok for response in sent), len(own) / (time.perf_counter() - started)
                    memory = psutil.Process(process.pid).memory_info().rss / 1e6
                    print(f"{len(own)} requests: {rate:.1f} a second, {rate / alone:.0%} of predict; ", end="")
                    print(f"{failed} failed; {memory:.0f} MB", flush=True)
        finally:
            process.terminate()


def workers(model: Path, texts: list[str]) -> None:
    """Whole commands, with Ray's start."""
    with tempfile.TemporaryDirectory() as scratch:
        file, seconds, outputs = write_rows(Path(scratch, "new.jsonl"), ({"text": text} for text in texts)), [], set()
        for more in ([], ["--workers", "2"]):
            started = time.perf_counter()
            command = [sys.executable, "-m", "platform.predict", "--model", str(model), str(file), *more]
            outputs.add(subprocess.check_output(command, env=_ONE_THREAD))
            seconds.append(time.perf_counter() - started)
    print(f"{len(texts):,} rows: {seconds[0]:.0f} s alone, {seconds[1]:.0f} s with two workers: ", end="")
    print(f"{seconds[0] / seconds[1]:.2f} times; {'the same' if len(outputs) == 1 else 'other'} rows")


def main(
    model: Annotated[Path, Option()],
    data: Annotated[Path, Option(help="Holds conll04/, crossre/ and semeval2010/.")],
    only: Literal["server", "workers"] | None = None,
    rows: Annotated[int, Option(help="For the workers.")] = 20_000,
) -> None:
    files = file_of(data, "SemEval", "train"), file_of(data, "CoNLL04", "train"), file_of(data, "music", "train")
    texts = [Example.of(pair, "").text for file in files for pair in first_sentences(file, 0)]
    if only != "workers":
        server(model, texts)
    if only != "server":
        workers(model, texts[:rows])


if __name__ == "__main__":
    run(main)
