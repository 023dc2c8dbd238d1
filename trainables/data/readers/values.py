"""A row's values as text, numbers, tokens and entities, whichever format they came in."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from trainables.data.readers.columns import Layout
from trainables.data.readers.entities import Entity
from trainables.data.readers.problems import quote
from trainables.data.readers.source import MAX_SENTENCE
from trainables.errors import InputError

_WHOLE_NUMBER = re.compile(r"\s*([-+]?[0-9]{1,9})(?:[.,]0*)?\s*")


def as_text(value: Any, what: str) -> str:
    """Nothing is a missing value but None: `NA` and `007` are text like any other."""
    if not isinstance(value, str):
        if value is None or value != value:
            return ""
        if not isinstance(value, int | float):
            raise InputError(f"the {what} must be text, not {quote(value)}")
        value = json.dumps(value).removesuffix(".0")
    if len(value) > MAX_SENTENCE:
        raise InputError(f"the {what} has {len(value):,} characters, and the limit is {MAX_SENTENCE:,}")
    if not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError:
            raise InputError(f"the {what} holds half of a Unicode surrogate pair") from None
    return value


def as_relation(value: Any) -> str | None:
    if isinstance(value, list) and len(value) < 2:
        value = value[0] if value else None
    return " ".join(as_text(value, "relation").split()) or None


def as_offset(value: Any, what: str) -> int | None:
    if value is None or type(value) is int:
        return value
    if found := _WHOLE_NUMBER.fullmatch(str(value)):
        return int(found[1])
    if str(value).strip():
        raise InputError(f"the {what} must be a whole number, not {quote(value)}")
    return None


def as_tokens(value: Any) -> list[str] | None:
    """None if the value is no list, as in a column that counts tokens."""
    value = _unpacked(value)
    if not isinstance(value, list | tuple):
        return None
    try:
        as_text("".join(value), "sentence")
    except TypeError:
        raise InputError("every token must be text") from None
    return value if isinstance(value, list) else list(value)


def as_entity(row: Mapping[str, Any], layout: Layout, role: str) -> Entity:
    """From a name and offset columns, OpenNRE's object, `few_rel`'s object, FewRel's list or a [start, end] pair."""
    value = _unpacked(row.get(layout.get(role, "")))
    start, end = row.get(layout.get(f"{role}_start", "")), row.get(layout.get(f"{role}_end", ""))
    if isinstance(value, Mapping):
        if value.get("indices") is not None:
            return _first_mention(role, value["indices"])
        place = value.get("pos") or (value.get("start", start), value.get("end", end))
        if not isinstance(place, list | tuple) or len(place) != 2:
            raise InputError(f"the {role}'s pos must be [start, end], not {quote(place)}")
        value, (start, end) = value.get("name", value.get("text")), place
    elif isinstance(value, list | tuple) and len(value) == 3:
        return _first_mention(role, value[2])
    elif isinstance(value, list | tuple) and len(value) == 2:
        value, start, end = None, value[0], value[1]
    name = as_text(value, role).strip()
    return Entity(role, name, as_offset(start, f"{role}'s start"), as_offset(end, f"{role}'s end"))


def _first_mention(role: str, mentions: Any) -> Entity:
    first = mentions[0] if isinstance(mentions, list) and mentions else None
    if not (isinstance(first, list) and first and type(first[0]) is type(first[-1]) is int):
        raise InputError(f"the {role} must list its mentions' tokens, as [[3, 4]], not {quote(mentions)}")
    return Entity(role, "", first[0], first[-1] + 1)


def _unpacked(value: Any) -> Any:
    """A table's cell holds a list or an object as JSON. A name such as `[1]` stays a name."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            content = json.loads(value)
            return content if isinstance(content, dict) or len(content) > 1 else value
    return value
