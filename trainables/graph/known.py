"""A user's own list of entities, with their ids and other names."""

import re
from pathlib import Path

from trainables.formats.readers.named_rows import NamedColumns
from trainables.formats.readers.values import LIST, as_text, unpacked
from trainables.graph.judge import checked_name
from trainables.graph.store import KnownEntity
from trainables.support.errors import InputError


class _EntityColumns(NamedColumns):
    contents, needed = "entities", ("id", "name")
    names = {  # noqa: RUF012
        "id": ("id", "entityid"),
        "name": ("name", "entity", "entityname", "label"),
        "type": ("type", "entitytype"),
        "other_names": ("othernames", "aliases", "alias", "synonyms"),
    }


def read_entities(path: Path) -> list[KnownEntity]:
    """Rows of the same id give one entity several names."""
    (name, rows), known = _EntityColumns().cells(path), dict[str, KnownEntity]()
    for number, row in rows:
        try:
            id, own, kind = (as_text(row[role], role).strip() for role in ("id", "name", "type"))
            if not (id and own):
                raise InputError("it needs an id and a name")
            if not isinstance(others := unpacked(row["other_names"], fewest=0), LIST):
                others = re.split(r"[|;\n]", as_text(others, "other names"))
            names = [checked_name(one) for one in (own, *(as_text(one, "name") for one in others)) if one.strip()]
        except InputError as error:
            raise InputError(f"{name}, row {number}: {str(error).rstrip('.')}.") from None
        first = known.get(id, KnownEntity(checked_name(id), names[0]))
        known[id] = first._replace(type=first.type or kind or None, other_names=[*first.other_names, *names])
    return list(known.values())
