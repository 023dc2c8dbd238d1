"""FewRel's JSON: an object of relation → instances, with the relations' names in `pid2name.json` beside it."""

import json
from pathlib import Path
from typing import Any

from trainables.data.corpus import Label
from trainables.data.readers.problems import Problem, Rows, quote
from trainables.data.readers.source import Source
from trainables.data.readers.values import as_text
from trainables.errors import InputError


def read_fewrel(content: dict[str, list[Any]], source: Source) -> Rows:
    """Rows are counted through the whole file."""
    if source.path and (names := source.path.with_name("pid2name.json")).is_file():
        source.labels |= _labels(names)
    number = 0
    for relation, rows in content.items():
        for row in rows:
            number += 1
            if isinstance(row, dict):
                yield number, {"relation": relation, **row}
            elif isinstance(row, str):
                yield number, {"relation": relation, "text": row}
            else:
                yield Problem(number, f"an instance of {quote(relation)} must be an object, not {quote(row)}")


def _labels(path: Path) -> dict[str, Label]:
    try:
        content = json.loads(path.read_text(encoding="utf-8-sig"))
        if not isinstance(content, dict) or not all(isinstance(v, list) and 0 < len(v) < 3 for v in content.values()):
            raise InputError('it must hold {"relation": ["name", "description"], ...}')
        return {relation: Label(*(as_text(text, "name") for text in texts)) for relation, texts in content.items()}
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"Cannot read the relations' names in {path}: {error}.") from None
