"""Which column holds what."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

from trainables.formats.readers.entities import has_marks
from trainables.support.errors import InputError, quote, some, unknown

_ENTITIES = {
    "head": ("head", "subject", "e1", "h", "subj", "entity1", "headentity"),
    "tail": ("tail", "object", "e2", "t", "obj", "entity2", "tailentity"),
}
_ENDINGS = {
    "start": ("start", "offset", "begin", "startoffset"),
    "end": ("end", "endoffset"),
    "type": ("type", "entitytype", "ner"),
}
USUAL = {
    "text": ("text", "sentence"),
    "tokens": ("tokens", "token"),
    "relation": ("relation", "label", "relationtype", "relationlabel"),
    "relation_name": ("relationname",),
    "relation_description": ("relationdescription",),
    **_ENTITIES,
    **{
        f"{entity}_{part}": tuple(name + ending for name in names for ending in endings)
        for entity, names in _ENTITIES.items()
        for part, endings in _ENDINGS.items()
    },
}
_ROLES = {name: role for role, names in USUAL.items() for name in names}

Layout = dict[str, str]  # role -> the column that plays it


class ColumnError(InputError):
    """A `fault` in a row's column names, with advice that helps only where there is a `--columns` option."""

    def __init__(self, fault: str, advice: str) -> None:
        super().__init__(f"{fault}; {advice}")
        self.fault = fault


def plain(name: object) -> str:
    """Return a column's name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", str(name)).casefold() or str(name).strip()


@dataclass(frozen=True)
class Columns:
    """The user's own names from `--columns`, as (role, name) pairs. Other roles go by their usual names."""

    chosen: tuple[tuple[str, str], ...] = ()
    sheet: str | None = None
    relation_optional: bool = False  # as in sentences to label

    @classmethod
    def parse(cls, option: str | None) -> "Columns":
        chosen = {}
        for part in re.split(r",(?=[^,=]*=)", option.strip(", ")) if option else ():
            role, _, name = (piece.strip() for piece in part.partition("="))
            if not name:
                raise InputError(f"--columns takes ROLE=NAME pairs, such as text=Satz,relation=Typ, not {quote(part)}.")
            if plain(role) not in (*_ROLES, "sheet"):
                raise unknown("role in --columns", role, [*USUAL, "sheet"])
            chosen[_ROLES.get(plain(role), "sheet")] = name
        sheet = chosen.pop("sheet", None)
        return cls(tuple(chosen.items()), sheet)

    def unlabelled(self) -> "Columns":
        """Leave out the relation's column, which a file of sentences to label does not have."""
        return replace(self, chosen=tuple(pair for pair in self.chosen if not pair[0].startswith("relation")))

    def is_header(self, cells: Iterable[object]) -> bool:
        chosen_names = [plain(name) for role, name in self.chosen if role in ("text", "tokens")]
        wanted = chosen_names or (*USUAL["text"], *USUAL["tokens"])
        return any(isinstance(cell, str) and plain(cell) in wanted for cell in cells)

    def knows(self, name: object) -> bool:
        return plain(name) in _ROLES or any(plain(name) == plain(chosen) for _, chosen in self.chosen)

    def no_sentence(self, found: Iterable[object]) -> ColumnError:
        found = list(found)
        if any(isinstance(cell, str) and has_marks(cell) for cell in found):
            return ColumnError("a sentence stands where the columns' names belong", "add a row such as text,relation")
        wanted = quote(name) if (name := dict(self.chosen).get("text")) else "text or sentence"
        fault = f"no column is named {wanted} (found: {some(map(quote, found))})"
        return ColumnError(fault, "name yours with --columns text=NAME")

    def layout(self, names: Iterable[str]) -> Layout:
        return _layout(self.chosen, tuple(names), self.relation_optional)


USUAL_COLUMNS = Columns()


@lru_cache(maxsize=256)
def _layout(chosen: tuple[tuple[str, str], ...], names: tuple[str, ...], relation_optional: bool) -> Layout:
    layout = {}
    for role, wanted in chosen:
        found = [wanted] if wanted in names else [name for name in names if plain(name) == plain(wanted)]
        if not found:
            raise InputError(f"--columns names {quote(wanted)}, but the columns are {some(map(quote, names))}")
        layout[role] = found[0]
    chosen_roles = dict(layout)
    is_extracted = {"head", "head_id"} <= set(names)  # there, `head_entity` is not the words of the sentence
    for name in (name for name in names if not (is_extracted and name.endswith("_entity"))):
        usual = _ROLES.get(plain(name))
        if (
            usual
            and usual not in chosen_roles
            and name not in chosen_roles.values()
            and layout.setdefault(usual, name) != name
        ):
            if relation_optional and usual.startswith("relation"):
                continue  # `predict` writes `relation` beside the input's `label`
            if usual.endswith("_type"):  # a file is of use without its types, so this is no reason to refuse it
                layout[usual] = name if plain(name) == plain(usual) else layout[usual]
                continue
            raise ColumnError(
                f"both {quote(layout[usual])} and {quote(name)} could be the {usual} column",
                f"choose one with --columns {usual}=NAME",
            )
    if "text" in chosen_roles and "tokens" not in chosen_roles:
        layout.pop("tokens", None)
    if "relation" not in layout and "relation_name" in layout:
        layout["relation"] = layout.pop("relation_name")
    return layout
