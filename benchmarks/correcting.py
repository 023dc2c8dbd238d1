"""What a graph learns from a person's decisions. The person is simulated from gold labels, and uses the page's calls.

    python -m benchmarks.correcting CoNLL04 --data ANNOTATED_FOLDER [--decisions 150] [--random] [--wrong 0.1]

Every answer, every marked fact, every fact of a passage that is left standing, and "complete" count as one decision
each. The graph has documents of the training file, and the scores are on other documents.
"""

import logging
import random
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from statistics import median
from typing import Annotated, Any, Literal
from unittest.mock import patch

import numpy as np
from starlette.testclient import TestClient
from typer import Option

from benchmarks.facts import FILES, scores_on
from benchmarks.teacher import TABLES
from platform.cli.run import run
from platform.workflows.graph_ui import workbench
from trainables.data.documents import Document, Mention
from trainables.data.entities import with_entities
from trainables.data.sections import nearest_pair
from trainables.evaluation.labelled import LabelledTexts
from trainables.formats.readers.relations import read_relations, relation_rows
from trainables.graph.queue import Queue
from trainables.server.workbench.app import create_app

Name = Literal["CoNLL04", "CDR", "DWIE"]
Row = dict[str, Any]
SOURCES = FILES | {"CoNLL04": ("conll04/train.json", "conll04/dev.json", "conll04/test.json")}
SIZES = {"CoNLL04": 400, "CDR": 100, "DWIE": 50}  # documents in the graph
# DWIE's five commonest relations between names. The others are left out of the truth.
_DWIE = """relation,description,head_type,tail_type,example
based_in0,the organisation is based in the country,organisation,country,{head} is based in {tail}
member_of,the person is a member of the organisation,person,organisation,{head} is a member of {tail}
citizen_of,the person is a citizen of the country,person,country,{head} is a citizen of {tail}
in0,the place is in the country,location,country,{head} is located in {tail}
agent_of,the person holds an office of the country,person,country,{head} is a minister of {tail}
"""


def _plain(name: str) -> str:
    return "".join(name.casefold().split())


@dataclass
class Person:
    """It knows a fact by the names of its ends, as the scorer does. `wrong` is the share of its decisions that are."""

    client: TestClient
    gold: Sequence[Document]
    wrong: float = 0.0
    draw: random.Random = field(default_factory=random.Random)
    decisions: int = 0
    waits: list[float] = field(default_factory=list)  # seconds from an answer to the next question

    def call(self, route: str, **body: Any) -> Any:
        return self.client.post(f"/api/{route}", json=body).raise_for_status().json()

    def wait(self) -> Any:
        while any(job["state"] in ("waiting", "running") for job in self.state()["jobs"]):
            time.sleep(1)
        if (job := self.state()["jobs"][-1])["state"] != "done":
            raise RuntimeError(job["lines"])
        return job["result"]

    def state(self) -> Any:
        return self.client.get("/api/state").json()

    def truth(self, source: str, shown: Row) -> list[tuple[str, bool]]:
        """Give the relations between the words of a fact's ends, and whether each runs the other way."""
        document = self.gold[int(Path(source).stem)]
        heads, tails = (self._entities(document, shown, role) for role in ("head", "tail"))
        return [
            (relation, is_turned)
            for head, relation, tail, _ in document.facts
            for is_turned, (ones, others) in ((False, (heads, tails)), (True, (tails, heads)))
            if head in ones and tail in others
        ]

    def _entities(self, document: Document, shown: Row, role: str) -> set[int]:
        names = {_plain(document.text[shown[f"{role}_start"] : shown[f"{role}_end"]]), _plain(shown[role])}
        each = enumerate(document.entities)
        return {number for number, one in each if names & {_plain(document.words(m)) for m in one.mentions}}

    def decide(self, **answer: Any) -> None:
        """An answer that the graph refuses, such as a fact within one of its entities, counts too."""
        self.decisions += 1
        if (response := self.client.post("/api/decide", json={"since": 2**40, **answer})).status_code != 400:
            response.raise_for_status()

    def errs(self) -> bool:
        return self.draw.random() < self.wrong

    def judge(self, fact: Row) -> None:
        truth = self.truth(fact["evidence"][0]["source"], fact | fact["evidence"][0])
        others = [relation for relation, is_turned in truth if not is_turned]
        action = "accept" if fact["relation"] in others else "relabel" if others else "reject"
        action = "turn" if action == "reject" and (fact["relation"], True) in truth else action
        if self.errs():
            action = "reject" if action == "accept" else "accept"
        self.decide(action=action, facts=[{"id": fact["id"]}], relation=others[0] if others else "")

    def review(self, asked: Row) -> Iterator[None]:
        """Yield before each decision."""
        (text, start, end), document, kept = asked["passage"], self.gold[int(Path(asked["source"]).stem)], []
        stated = set[tuple[int, str, int]]()
        for fact in asked["facts"]:
            is_true = (fact["relation"], False) in self.truth(asked["source"], fact)
            shown = {
                "id": fact["id"],
                "place": [text, *([fact[f"{r}_start"], fact[f"{r}_end"]] for r in ("head", "tail"))],
            }
            heads, tails = (self._entities(document, fact, role) for role in ("head", "tail"))
            stated.update(product(heads, [fact["relation"]], tails))
            if fact["status"] != ("accepted" if is_true else "rejected"):
                yield
                is_true ^= self.errs()
                self.decide(action="accept" if is_true else "reject", facts=[shown])
            kept += [shown] * is_true
        for head, relation, tail, _ in document.facts:
            ends: list[list[Mention]] = [
                [one for one in document.entities[number].mentions if start <= one.start and one.end <= end]
                for number in (head, tail)
            ]
            if all(ends) and (head, relation, tail) not in stated:
                yield
                spans = [one[:2] for one in nearest_pair(*ends)]
                self.decide(action="add", relation=relation, place=[text, *(spans[::-1] if self.errs() else spans)])
        yield
        self.decide(action="complete", passage=asked["passage"], facts=kept)

    def work(self, budget: int) -> None:
        skipped: list[str] = []
        while self.decisions < budget:
            started, asked = time.perf_counter(), self.call("question", skipped=skipped)
            self.waits.append(time.perf_counter() - started)
            if "passage" in asked:
                for _ in self.review(asked):
                    if self.decisions >= budget:
                        return
            else:
                self.judge(asked["fact"])
                skipped.append(asked["fact"]["id"])


def documents_of(name: Name, data: Path, part: str, seed: int, relations: Sequence[str]) -> list[LabelledTexts]:
    """Give the graph's documents, and those to score on."""

    def read(file: str) -> LabelledTexts:
        texts = LabelledTexts.read(data / file, skip_bad_rows=True)
        return replace(texts, documents=[*map(narrowed, texts.documents)])

    def narrowed(one: Document) -> Document:
        triples = tuple(triple for triple in one.triples if triple.relation in relations)
        return one._replace(triples=triples, listed=tuple(fact for fact in one.listed if fact.relation in relations))

    known, scored = read(SOURCES[name][0]), read(SOURCES[name][1 if part == "dev" else 2])
    chosen = random.Random(seed).sample(known.documents, SIZES[name])
    texts = {document.text for document in chosen}
    others = [document for document in scored.documents if document.text not in texts]
    return [replace(known, documents=[*map(with_entities, chosen)]), replace(scored, documents=others)]


def table_of(name: Name, folder: Path) -> list[Row]:
    (table := folder / "table.csv").write_text((TABLES | {"DWIE": _DWIE})[name])
    return relation_rows(read_relations(table))


def fill(person: Person, rows: list[Row]) -> None:
    person.call("relations", rows=rows)
    for number, document in enumerate(person.gold):
        person.client.post("/api/upload", params={"name": f"{number}.txt"}, content=document.text.encode())
    person.call("add", names=[f"{number}.txt" for number in range(len(person.gold))])
    person.wait()


def at_random(seed: int) -> Any:
    """Within the block, the queue asks the same kinds of question, in a random order."""
    return patch.multiple(
        Queue,
        usefulness=lambda queue, _: np.random.default_rng(seed).random(len(queue.pool.candidates)),
        _passages=lambda queue, _: random.Random(seed).sample(queue.pool.passages, len(queue.pool.passages)),
    )


def f1_of(model: Any, texts: LabelledTexts) -> float:
    return (scores_on(model, texts) if texts.has_facts else model.measure(texts, called=None)).summary.f1


def main(
    name: Name,
    data: Annotated[Path, Option(help="Holds conll04/, cdr/ and dwie/.")],
    decisions: int = 150,
    is_random: Annotated[bool, Option("--random", help="Ask in a random order.")] = False,
    wrong: float = 0.0,
    part: Literal["dev", "test"] = "test",
    seed: int = 0,
) -> None:
    logging.getLogger("trainables").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch, at_random(seed) if is_random else nullcontext():
        rows = table_of(name, Path(scratch))
        known, scored = documents_of(name, data, part, seed, [row["relation"] for row in rows])
        bench = workbench(Path(scratch, "graph.db"), Path(scratch))
        person = Person(TestClient(create_app(bench), "http://localhost"), known.documents, wrong, random.Random(seed))
        fill(person, rows)
        before = f1_of(bench.model(), scored)
        person.call("question", skipped=[])
        assert bench.refining
        bench.refining.result()
        person.work(decisions)
        started, _ = time.perf_counter(), person.call("learn")
        result, seconds = person.wait(), time.perf_counter() - started
        after = f1_of(bench.model(), scored) if result["took_over"] else before
    print(
        f"{name} {part}, seed {seed}, {decisions} decisions, {'random' if is_random else 'queue'}, {wrong:.0%} wrong: "
        f"F1 {before:.1f} to {after:.1f}; the gate saw {result['gain']:+.1f}; learning took {seconds:.0f} s; "
        f"a question took {median(person.waits):.3f} s, and at most {max(person.waits):.3f} s"
    )


if __name__ == "__main__":
    run(main)
