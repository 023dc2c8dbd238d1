"""Relations that are described, not shown by examples: a table of names, descriptions and entity types."""

import re
from collections.abc import Iterable, Mapping
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from trainables.data.corpus import Label
from trainables.formats.readers.columns import USUAL
from trainables.formats.readers.named_rows import NamedColumns
from trainables.formats.readers.values import LIST, as_relation, as_text, as_type, cell, unpacked
from trainables.support.errors import InputError, quote

_MAX_TYPES = 100  # in one cell
_YES, _NO = ("yes", "y", "true", "1", "x"), ("no", "n", "false", "0", "")

TypePair = tuple[str | None, str | None]


class RelationSpec(NamedTuple):
    """A relation's label, and the (head, tail) types that it allows. None is any type; no pairs, not stated."""

    label: Label
    types: tuple[TypePair, ...] = ()
    symmetric: bool = False  # it holds both ways, as `married_to` does
    example: str = ""  # a wording, such as "{head} bought {tail}"


class _RelationColumns(NamedColumns):
    contents, needed = "relations", ("relation", "description")
    names = {  # noqa: RUF012
        "relation": (*USUAL["relation"], "relationname", "name"),
        "description": ("description", "relationdescription", "definition"),
        "head_type": (*USUAL["head_type"], "headtypes"),
        "tail_type": (*USUAL["tail_type"], "tailtypes"),
        "symmetric": ("symmetric", "symmetrical", "issymmetric"),
        "example": ("example", "examplesentence", "wording", "template"),
    }


_COLUMNS = _RelationColumns()


def read_relations(path: Path) -> dict[str, RelationSpec]:
    """Return the relations of a table in any format, in its order. A JSON object of name to description is read too."""
    name, rows = _COLUMNS.read(path)
    if not any(_COLUMNS.is_header(fields) for _, fields in rows):
        first = rows[0][1]
        if len(rows) > 1 or "text" in first or any(map(_COLUMNS.knows, first)):
            raise InputError(f"{name}: {_COLUMNS.no_sentence([] if 'text' in first else first)}.")
        rows = list(enumerate(_as_rows(first), start=1))
    return _specs(rows, f"{name}, row")


def parse_relation_specs(given: Mapping[str, str | None] | Iterable[Mapping[str, Any]]) -> dict[str, RelationSpec]:
    """Parse a mapping of name to description, or rows with the columns of a file."""
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise InputError(f"Give the relations as a mapping of name to description, or as rows, not {quote(given)}.")
    return _specs(enumerate(_as_rows(given) if isinstance(given, Mapping) else given, start=1), "In relation")


def split_types(specs: Mapping[str, RelationSpec]) -> tuple[dict[str, RelationSpec], dict[str, Label]]:
    """Return a table's relations, and the entity types that they name. A row with a type's name describes that type."""
    named = sorted({kind for spec in specs.values() for pair in spec.types for kind in pair if kind})
    if not (relations := {name: spec for name, spec in specs.items() if name not in named}):
        raise InputError("Every row describes an entity type. Describe a relation too.")
    return relations, {kind: specs[kind].label if kind in specs else Label(kind) for kind in named}


def relation_rows(specs: Mapping[str, RelationSpec]) -> list[dict[str, Any]]:
    """Give rows that `parse_relation_specs` reads as these."""
    return [
        {"relation": name, "description": label.description, "head_type": head, "tail_type": tail}
        | {"example": example, "symmetric": "yes" * symmetric}
        for name, (label, types, symmetric, example) in specs.items()
        for head, tail in types or [(None, None)]
    ]


def _as_rows(descriptions: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [{"relation": name, "description": description} for name, description in descriptions.items()]


def _specs(rows: Iterable[tuple[int, Any]], place: str) -> dict[str, RelationSpec]:
    descriptions: dict[str, str] = {}
    types: dict[str, dict[TypePair, None]] = {}
    symmetric: set[str] = set()
    examples: dict[str, str] = {}
    for number, row in rows:
        try:
            relation, description, pairs = _parse(row)
            symmetric.update([relation] * _is_symmetric(row))
            example = " ".join(as_text(cell(row, _COLUMNS.layout(row), "example"), "example").split())
            if description and descriptions.get(relation, "") not in ("", description):
                raise InputError(f"{quote(relation)} has another description already; give it one")
        except InputError as error:
            raise InputError(f"{place} {number}: {error}.") from None
        descriptions[relation] = description or descriptions.get(relation, "")
        examples[relation] = examples.get(relation) or example
        types.setdefault(relation, {}).update(dict.fromkeys(pairs))
    return {
        name: RelationSpec(Label(name, text), tuple(types[name]), name in symmetric, examples[name])
        for name, text in descriptions.items()
    }


def _parse(row: Any) -> tuple[str, str, list[TypePair]]:
    if not isinstance(row, Mapping):
        raise InputError(f"it must be a mapping with a relation and a description, not {quote(row)}")
    layout = _COLUMNS.layout(row)
    if not (relation := as_relation(cell(row, layout, "relation"))):
        raise InputError("it names no relation")
    description = " ".join(as_text(cell(row, layout, "description"), "description").split())
    if not any(map(str.isalnum, relation + description)):
        raise InputError(f"{quote(relation)} has no words to go by; remove the row, or describe it")
    heads, tails = (_types(cell(row, layout, role)) for role in ("head_type", "tail_type"))
    return relation, description, [pair for pair in product(heads, tails) if any(pair)]


def _is_symmetric(row: Mapping[str, Any]) -> bool:
    if (
        said := as_text(cell(row, _COLUMNS.layout(row), "symmetric"), "symmetric").strip().casefold()
    ) not in _YES + _NO:
        raise InputError(f"symmetric must be yes, no or blank, not {quote(said)}")
    return said in _YES


def _types(value: Any) -> list[str | None]:
    """A cell may list several types."""
    if not isinstance(value := unpacked(value, fewest=0), LIST):
        value = re.split(r"[|,;]", as_text(value, "entity's type"))
    if len(value) > _MAX_TYPES:
        raise InputError(f"a cell lists {len(value):,} types, and the limit is {_MAX_TYPES}")
    return [*filter(None, map(as_type, value))] or [None]
