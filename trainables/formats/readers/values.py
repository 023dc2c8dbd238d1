"""A row's values as text, numbers, tokens and entities, whichever format they came in."""

import json
import math
import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from trainables.data.tokens import INVISIBLE
from trainables.errors import InputError
from trainables.formats.readers.columns import Layout
from trainables.formats.readers.entities import Entity
from trainables.formats.readers.problems import quote
from trainables.formats.readers.source import MAX_NAME, MAX_SENTENCE

_LIST = (list, tuple)


def cell(row: Mapping[str, Any], layout: Layout, role: str) -> Any:
    """The row's value for a role, if a column plays it."""
    return row[layout[role]] if role in layout else None


def as_text(value: Any, what: str, limit: int = MAX_SENTENCE) -> str:
    """Nothing is a missing value but None: `NA` and `007` are text like any other."""
    if not isinstance(value, str):
        if value is None or (isinstance(value, float) and math.isnan(value)):
            return ""
        if not isinstance(value, int | float):
            raise InputError(f"the {what} must be text, not {quote(value)}")
        value = json.dumps(value).removesuffix(".0")
    if len(value) > limit:
        raise InputError(f"the {what} has {len(value):,} characters, and the limit is {limit:,}")
    if not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError:
            raise InputError(f"the {what} holds half of a Unicode surrogate pair") from None
    return value


def as_relation(value: Any) -> str | None:
    """A relation's name with its spaces tidied, or None if it is blank."""
    if isinstance(value, list) and len(value) < 2:
        value = value[0] if value else None
    relation = " ".join(as_text(value, "relation", MAX_NAME).split())
    if not (relation.isascii() and relation.isprintable()):
        relation = unicodedata.normalize("NFC", " ".join(INVISIBLE.sub("", relation).split()))
        if any(unicodedata.category(character) == "Cc" for character in relation):
            raise InputError(f"the relation {quote(relation)} holds a control character")
    return relation or None


def as_offset(value: Any, what: str) -> int | None:
    """A whole number however a spreadsheet wrote it, or None if it is blank."""
    if value is None or type(value) is int:
        return value
    with suppress(ValueError):
        if (number := float(re.sub(r",0?0$", "", str(value)))).is_integer():
            return int(number)
    if str(value).strip():
        raise InputError(f"the {what} must be a whole number, not {quote(value)}")
    return None


def as_tokens(value: Any) -> list[str] | None:
    """None if the value is no list, as in a column that counts tokens."""
    value = _unpacked(value)
    if not isinstance(value, _LIST):
        return None
    try:
        as_text("".join(value), "sentence")
    except TypeError:
        raise InputError("every token must be text") from None
    return value if isinstance(value, list) else list(value)


def as_entity(row: Mapping[str, Any], layout: Layout, role: str) -> Entity:
    """From a name and offset columns, OpenNRE's object, `few_rel`'s object, FewRel's list or a [start, end] pair."""
    value = _unpacked(cell(row, layout, role))
    start, end = cell(row, layout, f"{role}_start"), cell(row, layout, f"{role}_end")
    if isinstance(value, dict):
        if value.get("indices") is not None:
            return _first_mention(role, value["indices"])
        place = value.get("pos") or (value.get("start", start), value.get("end", end))
        if not isinstance(place, _LIST) or len(place) != 2:
            raise InputError(f"the {role}'s pos must be [start, end], not {quote(place)}")
        value, (start, end) = value.get("name", value.get("text")), place
    elif isinstance(value, _LIST) and len(value) == 3:
        return _first_mention(role, value[2])
    elif isinstance(value, _LIST) and len(value) == 2:
        start, end = value
        value = None
    name = as_text(value, role, MAX_NAME).strip()
    return Entity(role, name, as_offset(start, f"{role}'s start"), as_offset(end, f"{role}'s end"))


def _first_mention(role: str, mentions: Any) -> Entity:
    first = mentions[0] if isinstance(mentions, list) and mentions else None
    ends = (first[0], first[-1]) if isinstance(first, list) and first else (None, None)
    start, last = (as_offset(end, f"{role}'s token") for end in ends)
    if start is None or last is None:
        raise InputError(f"the {role} must list its mentions' tokens, as [[3, 4]], not {quote(mentions)}")
    return Entity(role, "", start, last + 1)


def _unpacked(value: Any) -> Any:
    """A table's cell holds a list or an object as JSON. A name such as `[1]` stays a name."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            content = json.loads(value)
            return content if isinstance(content, dict) or len(content) > 1 else value
    return value
