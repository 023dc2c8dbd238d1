"""How often an audit's 95% interval holds the true precision, with the simulated person of `benchmarks.correcting`.

python -m benchmarks.auditing DWIE --data ANNOTATED_FOLDER [--audits 200] [--answers 30]
"""

import logging
import shutil
import tempfile
from pathlib import Path
from statistics import fmean
from typing import Annotated

from starlette.testclient import TestClient
from typer import Option

from benchmarks.correcting import Name, Person, documents_of, fill, table_of
from platform.cli.run import run
from platform.workflows.graph_ui import workbench
from trainables.data.documents import Document
from trainables.graph import views
from trainables.graph.keys import fact_id
from trainables.graph.store import Store
from trainables.server.workbench.app import create_app


def person_at(graph: Path, gold: list[Document]) -> Person:
    return Person(TestClient(create_app(workbench(graph, graph.parent)), "http://localhost"), gold)


def reshuffled(graph: Path, suffix: str, truth: dict[str, bool]) -> dict[str, bool]:
    """An audit goes by the facts' ids, so other names for the relations give it another random order."""
    with Store(graph) as store, store.database.transaction():
        facts, renamed = store.database.execute("select id, head, relation, tail from facts").fetchall(), {}
        for old, head, relation, tail in facts:
            renamed[new := fact_id(head, relation + suffix, tail, False)] = truth[old]
            for table, column in (("facts", "id"), ("triples", "fact")):
                query = f"update {table} set {column} = ?, relation = ? where {column} = ?"
                store.database.execute(query, [new, relation + suffix, old])
    return renamed


def main(
    name: Name,
    data: Annotated[Path, Option(help="Holds conll04/, cdr/ and dwie/.")],
    audits: int = 200,
    answers: int = 30,
) -> None:
    logging.getLogger("trainables").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        rows, graph, copy = table_of(name, Path(scratch)), Path(scratch, "graph.db"), Path(scratch, "copy.db")
        gold = [*documents_of(name, data, "dev", 0, [row["relation"] for row in rows])[0].documents]
        fill(person := person_at(graph, gold), rows)
        with Store(graph) as store:
            facts = [views.fact(store.database, id, 1) for id in store.database.column("select id from facts")]
        truth = {
            fact["id"]: (fact["relation"], False)
            in person.truth(fact["evidence"][0]["source"], fact | fact["evidence"][0])
            for fact in facts
        }
        held, widths, person = list[bool](), list[float](), person_at(Path(shutil.copy(graph, copy)), gold)
        for number in range(audits):
            left = reshuffled(Path(shutil.copy(graph, copy)), f" {number}", truth)
            for _ in range(answers):
                asked = person.client.get("/api/audit").json()["fact"]["id"]
                person.decide(action="accept" if left.pop(asked) else "reject", facts=[{"id": asked}], is_audit=True)
            figures = person.client.get("/api/audit").json()["figures"]
            held.append(figures["low"] <= 100 * fmean(left.values()) <= figures["high"])
            widths.append(figures["high"] - figures["low"])
    print(
        f"{name}: {100 * fmean(truth.values()):.1f}% of {len(truth):,} facts are right. The interval from {answers} "
        f"answers held the truth in {sum(held)} of {audits} audits, and was {fmean(widths):.0f} points wide."
    )


if __name__ == "__main__":
    run(main)
