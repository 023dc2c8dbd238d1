"""A table of known facts: the names of a head and a tail, and their relation. It has no offsets."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from trainables.data.tokens import clean_name
from trainables.formats.readers.columns import USUAL
from trainables.formats.readers.named_rows import NamedColumns
from trainables.formats.readers.source import MAX_NAME
from trainables.formats.readers.values import as_relation, as_text, as_type
from trainables.support.errors import InputError, count

log = logging.getLogger(__name__)


class KnownFact(NamedTuple):
    head: str
    relation: str
    tail: str
    source: str = ""  # the document that states it
    head_type: str | None = None
    tail_type: str | None = None


class _FactColumns(NamedColumns):
    """In a table that `extract` wrote, the entities' names come before the words of the evidence."""

    contents, needed = "facts", ("head", "relation", "tail")
    names = {  # noqa: RUF012
        "head": ("headentity", *USUAL["head"]),
        "relation": (*USUAL["relation"], "predicate", "relationname"),
        "tail": ("tailentity", *USUAL["tail"]),
        "source": ("source", "document", "file", "filename"),
        "head_type": USUAL["head_type"],
        "tail_type": USUAL["tail_type"],
    }


_COLUMNS = _FactColumns()


def read_facts(path: Path, skip_bad_rows: bool = False) -> dict[KnownFact, int]:
    """Return each distinct fact with the number of its first row."""
    (name, rows), facts, bad = _COLUMNS.cells(path), dict[KnownFact, int](), list[str]()
    for number, fields in rows:
        try:
            facts.setdefault(_parse(fields), number)
        except InputError as error:
            bad.append(f"row {number}: {error}")
    if bad and not (skip_bad_rows and facts):
        raise InputError(f"{name}, {bad[0]}." + " --skip-bad-rows goes on without it." * bool(facts))
    if bad:
        log.warning("Skipped %s of %s. The first is %s.", count(len(bad), "bad row"), name, bad[0])
    return facts


def _parse(row: Mapping[str, Any]) -> KnownFact:
    head, tail = (clean_name(as_text(row[role], role, MAX_NAME)) for role in ("head", "tail"))
    relation = as_relation(row["relation"]) or ""
    if blank := [role for role, value in zip(_COLUMNS.needed, (head, relation, tail), strict=True) if not value]:
        raise InputError(f"it has no {blank[0]}")
    source = as_text(row["source"], "source").strip()
    return KnownFact(head, relation, tail, source, *(as_type(row[f"{end}_type"]) for end in ("head", "tail")))
