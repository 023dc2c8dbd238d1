"""The time and the memory of a graph's commands, on made-up documents of which a few entities are in very many.

    python -m benchmarks.graph_size [--documents 10000] [--facts 100]
    python -m benchmarks.graph_size --real FOLDER_OF_DOCUMENTS

With `--real`, it gives the share of `graph add` that goes on the store, with the starter.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from itertools import accumulate
from pathlib import Path
from typing import Any

from starlette.testclient import TestClient

from platform.cli.run import run
from platform.workflows.bulk import Workers
from platform.workflows.graph import Adding
from platform.workflows.graph_options import ReadingOptions
from platform.workflows.graph_ui import workbench
from relatune.starters.weights import load_extractor_starter
from trainables.data.batches import batched
from trainables.data.documents import Document, Entity, Mention, Triple
from trainables.formats.documents.inputs import Inputs, list_files
from trainables.formats.readers.columns import Columns
from trainables.graph.store import Reading, Store
from trainables.server.workbench.app import create_app

_ENTITIES, _NAMES = 20, 200_000  # of a document, and in all
_WEIGHTS = list(accumulate(1 / (rank + 10) for rank in range(_NAMES)))


def name_of(number: int) -> str:
    draw = random.Random(number)
    words = ("".join(draw.choice("bdfgklmnprstv") + draw.choice("aeiou") for _ in range(size)) for size in (2, 3))
    return " ".join(words).title()


def made_up(number: int, facts: int) -> Document:
    draw, text, entities, triples = random.Random(number), "", dict[int, list[Mention]](), []
    known, sentences = list(set(draw.choices(range(_NAMES), cum_weights=_WEIGHTS, k=_ENTITIES))), []
    for _ in range(facts):
        start, ends = len(text), []
        for one, after in zip(draw.sample(known, 2), (" has to do with ", ". "), strict=True):
            name = name_of(one)
            ends.append(Mention(len(text), len(text) + len(name), "person" if one % 2 else "organisation"))
            entities.setdefault(one, []).append(ends[-1])
            text += name + after
        triples.append(Triple(ends[0], f"relation_{draw.randrange(30)}", ends[1], draw.uniform(0.4, 1)))
        sentences.append((start, len(text) - 1))
    own = tuple(Entity(name_of(one), mentions[0].type, tuple(mentions)) for one, mentions in entities.items())
    return Document(text, f"{number}.txt", (), tuple(triples), tuple(sentences), entities=own)


def write(store: Store, documents: list[Document]) -> float:
    started = time.perf_counter()
    with store.writing():
        store.use(Reading("", "made up"))
        for one in documents:
            store.name_text(one.source, store.write_text(one.text, Document(one.text), one, "", {}), one.source)
    return time.perf_counter() - started


def command(*arguments: object) -> str:
    """The peak memory is the command's own: it is started by a small process, and not by this one."""
    script = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
    started, words = time.perf_counter(), [sys.executable, "-m", "platform.graph", *map(str, arguments)]
    memory = subprocess.run(
        [sys.executable, "-S", "-c", script, *words], capture_output=True, check=True
    ).stdout.split()[-1]
    return f"{time.perf_counter() - started:.2f} s, {int(memory) / 1024:.0f} MB"


def page(graph: Path) -> str:
    """The slowest of three calls of each kind. The queue has no model here, and goes by the scores."""
    client = TestClient(create_app(workbench(graph, graph.parent)), "http://localhost")
    largest = client.get("/api/entities").json()["entities"][0]["id"]
    calls: dict[str, list[tuple[str, Any]]] = {
        "search": [("entities?words=ba", None)],
        "the largest entity": [(f"entity?id={largest}", None), (f"facts?entity={largest}", None)],
        "all facts": [("facts", None)],
        "sorted by source": [("facts?sort=source", None)],
        "a question": [("question", {"skipped": []})],
    }

    def seconds(own: list[tuple[str, Any]]) -> float:
        started = time.perf_counter()
        for route, body in own:
            client.request("POST" if body else "GET", f"/api/{route}", json=body).raise_for_status()
        return time.perf_counter() - started

    return ", ".join(f"{name} {max(seconds(own) for _ in range(3)):.2f} s" for name, own in calls.items())


def main(documents: int = 10_000, facts: int = 100, real: Path | None = None) -> None:
    with tempfile.TemporaryDirectory() as scratch, Store(graph := Path(scratch, "graph.db"), create=True) as store:
        if real:
            inputs, model = (
                Inputs(list_files([real], [], False), Columns.parse(None), False, False),
                load_extractor_starter(),
            )
            adding = Adding(store, inputs, ReadingOptions("starter"), lambda: model, Workers(None, None, None, None))
            started = time.perf_counter()
            adding.run()
            share = adding.seconds / (time.perf_counter() - started)
            print(f"{adding.counts['added']} documents: the store took {share:.1%}")
            return
        for numbers in batched(range(documents), documents // 10):
            write(store, [made_up(number, facts) for number in numbers])
            if numbers[0] == 0 or numbers[-1] == documents - 1:
                size, one_more = store.database.one("select count(*) from facts"), made_up(-numbers[-1], facts)
                print(f"{numbers[-1] + 1:,} documents, {size:,} facts, {os.path.getsize(graph) / 1e6:.0f} MB")
                print(f"  one more document: {write(store, [one_more]):.2f} s")
                print(f"  show: {command('show', graph)}; its largest entity: {command('show', graph, name_of(0))}")
                print(f"  the page: {page(graph)}")
                print(f"  export: {command('export', graph, '--out', Path(scratch, 'graph.graphml'))}", flush=True)


if __name__ == "__main__":
    run(main)
