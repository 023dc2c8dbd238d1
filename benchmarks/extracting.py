"""How good and how fast an extractor is. Prints the extraction figures of docs/benchmarks.md.

    python -m benchmarks.extracting CoNLL04 --data ANNOTATED_FOLDER [--sentences 100] [-- OPTIONS OF `train`]

Choose recipes with `--part dev`, and only then score the test files.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from benchmarks.long_documents import seconds
from benchmarks.protocol import SEEDS, file_of, shuffled_rows, write_rows
from platform.cli.run import run
from trainables.data.documents import Document, Mention, Triple
from trainables.evaluation.labelled import LabelledTexts
from trainables.models.extractor.extractor import Extractor
from trainables.models.extractor.network import Network

_NO_SPACE = re.compile(r" (?=[,.;:!?%)\]]|'s |n't )|(?<=[(\[$]) ")
_FULL_STOP = re.compile(r"""[.?!][ "')]*$""")
_SENTENCES = 12  # of an untokenised document


def untokenised(test: LabelledTexts, after_heading: str = "\n\n") -> LabelledTexts:
    """The sentences run on as prose, with no space before a comma. One that has no full stop counts as a heading."""
    documents = []
    for at in range(0, len(test.documents), _SENTENCES):
        text, mentions, triples = "", list[Mention](), list[Triple]()
        for own in test.documents[at : at + _SENTENCES]:
            dropped = [found.start() for found in _NO_SPACE.finditer(own.text)]
            places = [len(text) + place - sum(gap < place for gap in dropped) for place in range(len(own.text) + 1)]
            moved = {m: Mention(places[m.start], places[m.end], m.type) for m in own.mentions}
            mentions += moved.values()
            triples += [triple._replace(head=moved[triple.head], tail=moved[triple.tail]) for triple in own.triples]
            text += _NO_SPACE.sub("", own.text) + (" " if _FULL_STOP.search(own.text) else after_heading)
        documents.append(Document(text, "", tuple(mentions), tuple(triples)))
    return LabelledTexts(test.name, documents)


def cost(model: Extractor, test: LabelledTexts) -> float:
    """The CPU time of `extract` from raw text, over that of its encoder on the same sentences, ready and sorted."""
    network, texts = model.network, [document.text for document in untokenised(test).documents[:10]]
    assert isinstance(network, Network)
    passages = [window.passage.words for text in texts for window in network.reader.windows(Document(text))]
    passages.sort(key=network.reader.size)
    batches = [network.reader.features(passages[at : at + 32]) for at in range(0, len(passages), 32)]

    return seconds(lambda: model.annotate(texts)) / seconds(lambda: [network.states(batch) for batch in batches])


def main(
    name: str,
    data: Annotated[Path, Option(help="Holds conll04/ and crossre/.")],
    more: Annotated[list[str] | None, Argument()] = None,
    sentences: int = 100,
    part: Literal["dev", "test"] = "test",
    seed: Annotated[list[int] | None, Option(help="Repeatable. Default: 0, 1 and 2.")] = None,
    keep: Annotated[Path | None, Option(help="A folder in which to leave the last model.")] = None,
) -> None:
    test = LabelledTexts.read(file_of(data, name, part))
    with tempfile.TemporaryDirectory() as scratch:
        for number in seed or SEEDS:
            rows, out = shuffled_rows(file_of(data, name, "train"), number)[:sentences], keep or Path(scratch, "model")
            command = ["--space", "extractor", "--data", write_rows(Path(scratch, "train.jsonl"), rows), "--out", out]
            command.append("--overwrite")
            started = time.perf_counter()
            arguments = [sys.executable, "-m", "platform.train", "--json", *map(str, command), *(more or ())]
            validated, taken = json.loads(subprocess.check_output(arguments))["val"], time.perf_counter() - started
            model = Extractor.load(out)
            raw, given, prose = model.measure(test), model.measure(test, None, True), model.measure(untokenised(test))
            run_on = model.measure(untokenised(test, " ")).summary.f1
            print(
                f"{name}, {len(rows)} sentences, seed {number}: {part} F1 {raw.summary}; "
                f"entities {raw.details['entities']['f1']:.1f}; "
                f"given {given.summary.f1:.1f}; "
                f"untokenised {prose.summary.f1:.1f}, and {run_on:.1f} with headings run on; "
                f"validation {validated['f1']:.1f}; "
                f"threshold {model.threshold}; {taken:.0f} s to train; {cost(model, test):.2f} times the encoder",
                flush=True,
            )


if __name__ == "__main__":
    run(main)
