"""What `extract` costs beside its bare encoder, and how that grows with a document's length, in CPU time.

python -m benchmarks.long_documents --data ANNOTATED_FOLDER [--model EXTRACTOR]
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import torch
from typer import Option

from platform.cli.run import run
from platform.workflows.loading import load_model
from trainables.data.documents import Document
from trainables.evaluation.labelled import LabelledTexts


def seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    with torch.no_grad():
        work()
    return time.process_time() - started


def main(data: Annotated[Path, Option(help="Holds dwie/.")], model: str = "starter") -> None:
    extractor = load_model(model, Path(), kind="extractor")
    network, reader = extractor.network, extractor.network.reader
    articles = [one.text for one in LabelledTexts.read(data / "dwie/test.json", skip_bad_rows=True).documents[:40]]
    extractor.extract(articles[:1])

    each = ([window.passage for window in reader.windows(Document(text))] for text in articles[:20])
    ready = [reader.features(reader.packs(passages, together=True)) for passages in each]
    bare = seconds(lambda: [network.states(packs) for packs in ready])
    print(f"20 articles take {seconds(lambda: extractor.extract(articles[:20])) / bare:.2f} times the bare encoder.")

    whole = "\n\n".join(articles)
    short = seconds(lambda: extractor.extract([whole[: len(whole) // 10]]))
    long = seconds(lambda: extractor.extract([whole]))
    print(f"One document of {len(whole):,} characters takes {long / short:.1f} times its first tenth.")


if __name__ == "__main__":
    run(main)
