"""How good the extractor's starter is with no annotations, from the names and descriptions of relations.

    python -m benchmarks.describing CoNLL04 --data ANNOTATED_FOLDER
    python -m benchmarks.describing KnowledgeNet --data ANNOTATED_FOLDER

Choose recipes with `--part dev`. For KnowledgeNet that is its training file, less the relations that the starter learnt
from it, and the test is its dev file.
"""

import csv
import io
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from benchmarks.checklist import FOLDER
from benchmarks.protocol import file_of
from platform.cli.run import run
from relatune.starters.texts.corpora import knowledgenet_passages
from relatune.starters.texts.lexicon import read_annotated
from relatune.starters.weights import load_extractor_starter
from trainables.data.documents import Document, Mention, Triple
from trainables.evaluation.labelled import LabelledTexts
from trainables.models.extractor.extractor import Extractor

RELATIONS = """relation,description,head_type,tail_type
Work_For,the person is employed by the organisation or is a member of it,Peop,Org
Live_In,the place where the person lives or comes from,Peop,Loc
OrgBased_In,the place where the organisation has its headquarters,Org,Loc
Located_In,the place is located in the larger territory,Loc,Loc
Kill,the person killed the other person,Peop,Peop
"""
_TURNED = [
    ("Employs", "the organisation has the person as an employee or a member"),
    ("Home_Of", "the person lives in the place or comes from it"),
    ("Headquarters_Of", "the organisation has its headquarters in the place"),
    ("Contains", "the larger territory contains the place"),
    ("Killed_By", "the person was killed by the other person"),
]
Rows = list[dict[str, str]]


def conll04(starter: Extractor, test: LabelledTexts) -> Iterator[tuple[str, float]]:
    rows: Rows = list(csv.DictReader(io.StringIO(RELATIONS)))

    def f1(table: Rows, turned: bool = False) -> float:
        """The table's rows stand for CoNLL04's relations in their order."""
        names = {true["relation"]: row["relation"] for true, row in zip(rows, table, strict=True)}

        def renamed(one: Triple) -> Triple:
            head, tail = (one.tail, one.head) if turned else (one.head, one.tail)
            return Triple(head, names[one.relation], tail)

        documents = [one._replace(triples=tuple(map(renamed, one.triples))) for one in test.documents]
        return starter.with_relations(table).measure(LabelledTexts("", documents)).summary.f1

    worded = [row | {"relation": name, "description": text} for row, (name, text) in zip(rows, _TURNED, strict=True)]
    yield "as described", f1(rows)
    swapped = [row | {"head_type": row["tail_type"], "tail_type": row["head_type"]} for row in worded]
    yield "turned round, against the facts turned round", f1(swapped, turned=True)
    yield "the wordings turned round, against the facts as they are", f1(worded)
    others = rows[1:] + rows[:1]
    moved = [
        row | {key: other[key] for key in ("relation", "description")} for row, other in zip(rows, others, strict=True)
    ]
    yield "each with the next one's name and description", f1(moved)


def knowledgenet(model: Extractor, file: Path, rows: Rows) -> dict[str, Counter[str]]:
    """Count right, found, recalled and true triples by relation, in the sentences that were checked for it.

    A document's sentences are read together. An end is right if its entity has a mention that overlaps the true one.
    """
    by_source, counts = defaultdict(list), defaultdict[str, Counter[str]](Counter)
    for passage, checked in knowledgenet_passages(file):
        by_source[passage.source].append((passage, checked))
    texts = ["\n\n".join(passage.text for passage, _ in own) for own in by_source.values()]
    for own, found in zip(by_source.values(), model.annotate(texts), strict=True):
        start, numbers = 0, found.entity_numbers
        for passage, checked in own:
            inside = [
                t for t in found.triples if all(0 <= end.start - start < len(passage.text) for end in (t.head, t.tail))
            ]
            for row in (row for row in rows if row["name"] in checked):
                ends = (
                    (t.head, t.tail)[:: -1 if row["turned"] == "yes" else 1]
                    for t in inside
                    if t.relation == row["relation"]
                )
                pairs = {(numbers[head][0], numbers[tail][0]) for head, tail in ends}
                true = [t for t in passage.triples if t.relation == row["name"]]
                hits = {(pair, t) for pair in pairs for t in true if _matches(found, pair, t, start)}
                right, recalled = (len(set(part)) for part in (zip(*hits, strict=True) if hits else ((), ())))
                counts[row["name"]].update(right=right, found=len(pairs), recalled=recalled, true=len(true))
            start += len(passage.text) + 2
    return counts


def _matches(found: Document, pair: Sequence[int], true: Triple, start: int) -> bool:
    def has(entity: int, end: Mention) -> bool:
        return any(m.start < start + end.end and start + end.start < m.end for m in found.entities[entity].mentions)

    orders = [pair, pair[::-1]] if true.relation == "SPOUSE" else [pair]
    return any(has(head, true.head) and has(tail, true.tail) for head, tail in orders)


def summary(counts: Sequence[Counter[str]]) -> str:
    total = sum(counts, Counter[str]())
    precision, recall = total["right"] / max(1, total["found"]), total["recalled"] / max(1, total["true"])
    f1 = 200 * precision * recall / max(1e-9, precision + recall)
    return f"F1 {f1:.1f} (P {100 * precision:.0f}, R {100 * recall:.0f})"


def knowledgenet_rows() -> Rows:
    with (FOLDER / "knowledgenet.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def as_table(rows: Rows) -> Rows:
    return [{key: value for key, value in row.items() if key not in ("name", "turned")} for row in rows]


def main(
    name: Literal["CoNLL04", "KnowledgeNet"],
    data: Annotated[Path, Option(help="Holds conll04/ and knowledgenet/.")],
    part: Literal["dev", "test"] = "test",
) -> None:
    starter = load_extractor_starter()
    if name == "CoNLL04":
        for table, f1 in conll04(starter, LabelledTexts.read(file_of(data, name, part))):
            print(f"CoNLL04 {part}, {table}: F1 {f1:.1f}")
        return
    trained = read_annotated("KnowledgeNet")
    rows = [row for row in knowledgenet_rows() if part == "test" or row["name"] not in trained]
    file = data / "knowledgenet" / ("dev.jsonl" if part == "test" else "train.jsonl")
    counts = knowledgenet(starter.with_relations(as_table(rows)), file, rows)
    groups = {
        "all": rows,
        "turned round": [row for row in rows if row["turned"] == "yes"],
        "not trained on KnowledgeNet": [row for row in rows if row["name"] not in trained],
    } | {row["name"]: [row] for row in rows}
    for group, own in groups.items():
        print(f"KnowledgeNet {part}, {group}: {summary([counts[row['name']] for row in own])}")


if __name__ == "__main__":
    run(main)
