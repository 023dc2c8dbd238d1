"""What the extractor learns from a teacher, with no labels of the user's, beside the starter alone.

    python -m benchmarks.teacher CoNLL04 gold --data ANNOTATED_FOLDER [--wrong 0.2] [-- OPTIONS OF `train`]
    python -m benchmarks.teacher CDR facebook/bart-large-mnli --data ANNOTATED_FOLDER

The documents are the training file's texts. `gold` is a server on loopback that answers with their true facts, of which
a share may be wrong: left out, or with another relation, or turned round.
"""

import json
import random
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from benchmarks.describing import RELATIONS
from benchmarks.facts import scores_on
from benchmarks.protocol import write_rows
from platform.cli.run import run
from relatune.starters.weights import load_extractor_starter
from trainables.data.documents import Document
from trainables.evaluation.labelled import LabelledTexts
from trainables.models.extractor.extractor import Extractor

FILES = {"CoNLL04": "conll04/{}.json", "CDR": "cdr/{}.pubtator"}
TABLES = {
    "CoNLL04": RELATIONS,
    "CDR": "relation,description,head_type,tail_type,example\n"
    "CID,the chemical induces the disease,Chemical,Disease,{head} causes {tail}\n",
}


def gold_facts(documents: Sequence[Document], passage: str, wrong: float) -> Iterator[dict[str, str]]:
    draw, relations = random.Random(passage), sorted({t.relation for one in documents for t in one.triples})
    document = next(one for one in documents if passage in one.text)
    start = document.text.index(passage)
    for head, relation, tail, _ in document.triples:
        fault = draw.choice(["left out", "relation", "turned"]) if draw.random() < wrong else None
        if fault != "left out" and all(0 <= end.start - start < len(passage) for end in (head, tail)):
            others = [one for one in relations if one != relation or len(relations) == 1]
            head, tail = (tail, head) if fault == "turned" else (head, tail)
            relation = draw.choice(others) if fault == "relation" else relation
            yield {"head": document.words(head), "relation": relation, "tail": document.words(tail)}


@contextmanager
def gold_server(documents: Sequence[Document], wrong: float) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            facts = gold_facts(documents, json.loads(request["messages"][1]["content"])["passage"], wrong)
            choice = {"message": {"content": json.dumps({"facts": list(facts)})}, "finish_reason": "stop"}
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [choice]}).encode())

        def log_message(self, *arguments: Any) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def main(
    name: Literal["CoNLL04", "CDR"],
    teacher: str,
    data: Annotated[Path, Option(help="Holds conll04/ and cdr/.")],
    more: Annotated[list[str] | None, Argument()] = None,
    wrong: float = 0.0,
    part: Literal["dev", "test"] = "test",
) -> None:
    known, test = (LabelledTexts.read(data / FILES[name].format(one), skip_bad_rows=True) for one in ("train", part))
    serving = gold_server(known.documents, wrong) if teacher == "gold" else nullcontext(teacher)
    with tempfile.TemporaryDirectory() as scratch, serving as address:
        (table := Path(scratch, "relations.csv")).write_text(TABLES[name])
        texts = write_rows(Path(scratch, "texts.jsonl"), ({"text": one.text} for one in known.documents))
        options = ["--relations", table, "--data", texts, "--out", Path(scratch, "model"), "--home", scratch, "--json"]
        options += ["--teacher", address, *["--teacher-model", "gold"] * (teacher == "gold"), *(more or ())]
        command = [sys.executable, "-m", "platform.train", "--space", "extractor", *map(str, options)]
        result = json.loads(subprocess.check_output(command))
        models = load_extractor_starter().with_relations(table), Extractor.load(Path(scratch, "model"))
    alone, taught = ((scores_on(one, test) if test.has_facts else one.measure(test)).summary for one in models)
    told = ", ".join(f"{result['teacher'][key]:,} {key}" for key in ("calls", "passages", "facts"))
    print(f"{name} {part}, {teacher}, {wrong:.0%} wrong: {told}; agreement {result['agreement']:.1f}")
    print(f"  the starter alone {alone}; the student {taught}")


if __name__ == "__main__":
    run(main)
