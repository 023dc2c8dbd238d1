"""A teacher's labels as a table that a person can correct: a row for each fact, and one for a passage that has none."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from trainables.data.documents import Document
from trainables.data.tokens import clean_name
from trainables.evaluation.fact_tables import Marker
from trainables.evaluation.labelled import LabelledTexts
from trainables.formats.documents.inputs import InputText
from trainables.formats.readers.columns import USUAL
from trainables.formats.readers.detection import read_rows
from trainables.formats.readers.facts import KnownFact
from trainables.formats.readers.named_rows import NamedColumns
from trainables.formats.readers.source import open_source
from trainables.formats.readers.values import as_relation, as_text
from trainables.recipes.extractor.teachers.base import Relations
from trainables.support.errors import InputError, count, quote, some, unknown

log = logging.getLogger(__name__)

COLUMNS = ("head", "relation", "tail", "passage", "source", "labelled_by")


class LabelledPassage(NamedTuple):
    """It is taken to state no other facts than these, which are a head's name, a relation and a tail's."""

    text: str
    source: str
    facts: list[Sequence[str]]


class _LabelColumns(NamedColumns):
    contents, needed = "a teacher's labels", ("head", "relation", "tail", "passage", "labelled_by")
    names = {role: USUAL[role] for role in COLUMNS[:3]} | {name: (name.replace("_", ""),) for name in COLUMNS[3:]}


_COLUMNS = _LabelColumns()


def label_rows(passages: Sequence[LabelledPassage], teacher: str) -> Iterator[dict[str, Any]]:
    for text, source, facts in passages:
        yield from (dict(zip(COLUMNS, (*fact, text, source, teacher), strict=True)) for fact in facts or [[""] * 3])


def holds_labels(path: Path) -> bool:
    if path.suffix.lower() not in (".csv", ".tsv", ".xlsx", ".txt") or not path.is_file():
        return False
    with suppress(InputError), open_source(path) as source:
        first: Any = next(iter(read_rows(source, _COLUMNS)), None)
        return bool(first) and isinstance(first[1], dict) and _COLUMNS.is_header(first[1])
    return False


def read_labels(path: Path, relations: Relations) -> LabelledTexts:
    """A name takes its type from the relation, if the table of relations gives that end only one."""
    (name, rows), passages, marked, lost = _COLUMNS.cells(path), dict[str, list[KnownFact]](), [], []
    spelt = {relation.casefold(): relation for relation in relations}
    for number, row in rows:
        text, head, tail = (as_text(row[role], role) for role in ("passage", "head", "tail"))
        relation, facts = as_relation(row["relation"]), passages.setdefault(text, [])
        if relation and not (text.strip() and head.strip() and tail.strip()):
            raise InputError(f"{name}, row {number}: a fact needs its head, its tail and its passage.")
        if relation and relation.casefold() not in spelt:
            raise InputError(f"{name}, row {number}: {unknown('relation', relation, relations)}")
        if relation:
            ends = [{pair[end] for pair in relations[spelt[relation.casefold()]].types} for end in (0, 1)]
            types = (kinds.pop() if len(kinds) == 1 else None for kinds in ends)
            facts.append(KnownFact(clean_name(head), spelt[relation.casefold()], clean_name(tail), "passage", *types))
    for text, facts in passages.items():
        document = (marker := Marker(facts)).marked(InputText(Document(text, "passage"), text, {}))
        marked += [document._replace(source=name, partial=False)] * bool(text.strip())
        lost += [quote(" ".join(fact[:3])) for fact in facts if marker.why_not(fact)]
    if lost:
        log.warning("Left out %s whose names are not in their passages: %s.", count(len(lost), "fact"), some(lost, 3))
    return LabelledTexts(path.name, marked)
