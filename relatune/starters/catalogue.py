"""Offers relations to a user who has no table: those of a catalogue that the starter finds in their documents."""

import csv
import io
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from relatune.starters.texts.lexicon import Relation, read_kinds, read_relations
from relatune.starters.weights import EXTRACTOR, load_extractor_starter
from trainables.data.documents import Document, Fact
from trainables.data.sections import evidence_text
from trainables.formats.readers import relations
from trainables.models.extractor.described import described
from trainables.recipes.extractor.teachers.labelling import sample
from trainables.support.errors import InputError
from trainables.support.files import write_file

log = logging.getLogger(__name__)

COLUMNS = ("relation", "description", "head_type", "tail_type", "example", "symmetric", "facts", "seen_in")
_FILE = "catalogue.csv"
_PASSAGES = 300
_SURE = 0.6  # among hundreds of relations, one or another scores something for any pair
_USUAL = 0.2  # of a relation's facts, that a type must have to be offered


def write_catalogue(folder: Path) -> None:
    """Of the written relations that would have one name, the first is kept."""
    rows = dict[str, list[str]]()
    for row in map(_row, read_relations().values()):
        rows.setdefault(row[0], row)
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows([COLUMNS[:6], *rows.values()])
    write_file(folder / _FILE, text.getvalue())


def _row(relation: Relation) -> list[str]:
    kinds, tag = read_kinds(), "VBD" if relation.is_event else "VBZ"
    first, *others = (
        one.inflected(tag) for one in relation.phrases if one.is_verb and not one.turned and "{" not in one.text
    )
    name = re.sub(r"^(is|was) |\b(the|an?|its) ", "", first).replace(" ", "_").replace("-", "_")
    types = ("|".join(dict.fromkeys(kinds[kind].type for kind in end)) for end in (relation.heads, relation.tails))
    return [name, " or ".join(others[:2]), *types, f"{{head}} {first} {{tail}}", "yes" * relation.mutual]


def offered_relations(documents: Iterable[Document], size: int, seed: int) -> list[dict[str, Any]]:
    """Give rows of a table of relations, the commonest first. Each pair of entities counts for its likeliest one."""
    specs, passages = relations.read_relations(EXTRACTOR / _FILE), sample(documents, seed)[:_PASSAGES]
    log.info("Looking for %d relations in %d passages", len(specs), len(passages))
    model, found = (
        described(load_extractor_starter(), specs, quiet=True),
        defaultdict[str, list[tuple[Document, Fact]]](list),
    )
    for passage in model.annotate(passages, threshold=_SURE):
        best = {frozenset((fact.head, fact.tail)): fact for fact in sorted(passage.facts, key=lambda fact: fact.score)}
        for fact in best.values():
            found[fact.relation].append((passage, fact))
    if not found:
        raise InputError("No relation that the starter knows was found. Write a table of your own relations.")
    rows = []
    for name in sorted(found, key=lambda name: (-sum(fact.score for _, fact in found[name]), name))[:size]:
        ends = (
            Counter(passage.entities[getattr(fact, end)].type for passage, fact in found[name])
            for end in ("head", "tail")
        )
        types = ("|".join(str(kind) for kind, n in end.most_common() if n >= _USUAL * end.total()) for end in ends)
        passage, fact = max(found[name], key=lambda one: one[1].score)
        seen = evidence_text(passage.text, passage.sentences, max(fact.evidence, key=lambda triple: triple.score))
        spec = specs[name]
        cells = name, spec.label.description, *types, spec.example, "yes" * spec.symmetric, len(found[name]), seen
        rows.append(dict(zip(COLUMNS, cells, strict=True)))
    return rows
