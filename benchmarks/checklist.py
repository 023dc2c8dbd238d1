"""The share of the model-labelled cases in `cases/` for which the starter finds exactly the right facts.

    python -m benchmarks.checklist [--wrong]

The starter was trained on none of their relations, and on none of their sentences' patterns.
"""

import csv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from platform.cli.run import run
from relatune.starters.weights import load_extractor_starter
from trainables.data.documents import Document
from trainables.models.extractor.extractor import Extractor

FOLDER = Path(__file__).with_name("cases")


class Case(NamedTuple):
    field: str
    kind: str
    text: str
    facts: list[list[str]]


def read_cases() -> Iterator[Case]:
    for part in (FOLDER / "checklist.txt").read_text(encoding="utf-8").split("\n## ")[1:]:
        field, *lines = part.strip().splitlines()
        for kind, text, facts in (map(str.strip, line.split("|")) for line in lines):
            yield Case(field, kind, text, [fact.split(" > ") for fact in facts.split("; ") if fact])


def table(field: str, turned: bool) -> list[dict[str, str]]:
    with (FOLDER / "relations.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["field"] == field]
    names = ("relation", "description", "head_type", "tail_type")
    columns = ("turned", "turned_description", "tail_type", "head_type") if turned else names
    return [{name: row[column] for name, column in zip(names, columns, strict=True)} for row in rows]


def is_right(case: Case, found: Document) -> bool:
    """A name is right if it holds the true one, or the true one holds it."""

    def same(one: str, other: str) -> bool:
        return one.casefold() in other.casefold() or other.casefold() in one.casefold()

    facts = [(found.entities[head].name, name, found.entities[tail].name) for head, name, tail, _ in found.facts]
    return len(facts) == len(case.facts) and all(
        any(name == true[1] and same(head, true[0]) and same(tail, true[2]) for head, name, tail in facts)
        for true in case.facts
    )


def answers(starter: Extractor) -> Iterator[tuple[Case, Document]]:
    groups = defaultdict(list)
    for case in read_cases():
        groups[case.field, case.kind == "turned"].append(case)
    for key, cases in groups.items():
        yield from zip(cases, starter.with_relations(table(*key)).annotate(case.text for case in cases), strict=True)


def main(wrong: bool = False) -> None:
    marks = defaultdict(list)
    for case, found in answers(load_extractor_starter()):
        for group in ("all", case.kind, case.field):
            marks[group].append(is_right(case, found))
        if wrong and not is_right(case, found):
            print(case.text, [(found.words(t.head), t.relation, found.words(t.tail)) for t in found.triples])
    print(", ".join(f"{group} {100 * sum(own) / len(own):.0f}%" for group, own in marks.items()))


if __name__ == "__main__":
    run(main)
