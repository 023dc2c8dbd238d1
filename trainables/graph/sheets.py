"""Takes decisions from an exported table whose `decision` column was filled in."""

import logging
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from trainables.formats.readers.columns import USUAL
from trainables.formats.readers.named_rows import NamedColumns
from trainables.formats.readers.values import as_offset, as_text
from trainables.graph import queries
from trainables.graph.decisions import Action, Claim, End
from trainables.graph.judge import Judge
from trainables.graph.keys import fact_id, name_key
from trainables.graph.store import Store
from trainables.support.errors import InputError, count, quote

log = logging.getLogger(__name__)

Cells = Mapping[str, str]
_WORDS = {
    "accept": "accept accepted yes y ok true 1 keep right",
    "add": "add added new",
    "reject": "reject rejected no n false 0 wrong delete remove",
    "correct": "correct corrected fix edit change",
    "reverse": "reverse reversed swap turn",
    "separate": "separate apart different",
    "merge": "merge merged same",
    **{word: word for word in ("split", "rename", "retype", "undo")},
}
_MEANINGS = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}
_MAX_NAMED = 8  # bad rows


class _DecisionColumns(NamedColumns):
    contents, needed = "decisions", ("decision",)
    names = {  # noqa: RUF012
        **{
            role: (role.replace("_", ""),)
            for role in ["decision", "id", "number", "name", "type", "other", "author", "head_id", "tail_id"]
        },
        **{role: (f"{role}entity", *USUAL[role]) for role in ("head", "tail")},
        **{role: USUAL[role] for role in ("relation", "head_type", "tail_type")},
    }


def decide_from(store: Store, path: Path, author: str | None) -> dict[str, int]:
    """Take all of a table's decisions or, if a row is at fault, none. Return how many there were of each kind."""
    name, rows = _DecisionColumns().cells(path)
    done, faults, edited = Counter[str](), list[str](), list[int]()
    with store.writing():
        sheet = _Sheet(store, author)
        for number, row in rows:
            try:
                cells = {role: as_text(value, role).strip() for role, value in row.items()}
                if cells["decision"]:
                    done[sheet.take(number, cells)] += 1
                elif sheet.is_edited(cells):
                    edited.append(number)
            except InputError as error:
                faults.append(f"{name}, row {number}: {str(error).rstrip('.')}.")
        if faults:
            more = [f"{count(len(faults) - _MAX_NAMED, 'more row')} cannot be taken."] * (len(faults) > _MAX_NAMED)
            raise InputError("\n".join([*faults[:_MAX_NAMED], *more, "No decision was taken."]))
    if edited:
        log.warning(
            "Passed over %s with changes but no decision. The first is row %d.", count(len(edited), "row"), edited[0]
        )
    if not done:
        raise InputError(f"No row of {name} has its decision filled in. Write accept or reject in that column.")
    return dict(done)


class _Sheet(Judge):
    def __init__(self, store: Store, author: str | None) -> None:
        super().__init__(store, author)
        self.default_author, self.said = self.author, dict[str, tuple[int, str]]()
        self.effects = store.effects()  # as they are before the first row

    def take(self, number: int, cells: Cells) -> str:
        """Return what was done."""
        self.author = cells["author"] if cells["author"] and not cells["number"] else self.default_author
        word = _MEANINGS.get(cells["decision"].casefold().rstrip(".!"))
        if cells["head"] or cells["tail"] or cells["relation"]:
            action, is_new = self._fact(number, word, cells)
        elif cells["number"]:
            _check(word, cells, "undo")
            action, is_new = "undo", self.store.revoke(as_offset(cells["number"], "number") or 0, self.author)
        else:
            action, is_new = self._entity(word, cells)
        return action if is_new else "unchanged"

    def is_edited(self, cells: Cells) -> bool:
        if row := queries.fact(self.database, cells["id"]):
            return (
                self._differs(row, "head", cells, False)
                or self._differs(row, "tail", cells, False)
                or cells["relation"] != row["relation"]
            )
        if row := queries.entity(self.database, cells["id"]):
            return cells["name"] not in ("", row["name"]) or cells["type"] not in ("", row["type"])
        return not cells["id"] and bool(cells["head"] and cells["tail"]) and not cells["head_id"]

    def _differs(self, row: Mapping[str, Any], role: str, cells: Cells, of_values: bool) -> bool:
        """A spreadsheet rewrites dates and amounts, so those count as changed only in a correction."""
        if not cells[role] or name_key(cells[role]) == name_key(row[role]):
            return False
        names = queries.with_names(self.database, {"id": row[f"{role}_id"], "name": ""})["other_names"]
        return name_key(cells[role]) not in map(name_key, names) and (of_values or not row[f"{role}_is_value"])

    def _named(self, role: str, cells: Cells, may_be_new: bool) -> End:
        """The id beside a name is used unless the name was changed to another entity's."""
        by_id = queries.find(self.database, cells[f"{role}_id"]) if cells[f"{role}_id"] else []
        by_name = queries.find(self.database, cells[role])
        is_same = len(by_id) == 1 and by_id[0] in by_name
        return self.end(by_id[0]["id"] if is_same else cells[role], cells[f"{role}_type"] or None, may_be_new)

    def _claims(self, word: str | None, cells: Cells) -> tuple[Claim, Claim]:
        """Return the fact that the row was exported as, and the one that it now states. An added row may be a copy."""
        row = None if word == "add" else queries.fact(self.database, cells["id"])
        if not (row or (cells["head"] and cells["relation"] and cells["tail"])):
            raise InputError("it needs the id of a fact, or a head, a relation and a tail")
        shown = self.claim(row["id"]) if row else None if word == "add" else self._former(cells)
        head, tail = (
            getattr(shown, role)
            if row and not self._differs(row, role, cells, word == "correct")
            else self._named(role, cells, may_be_new=word != "reject" or bool(cells["id"]))
            for role in ("head", "tail")
        )
        stated = Claim(head, self.relation(cells["relation"] or str(row and row["relation"])), tail)
        shown = shown or stated
        return shown, Claim(shown.tail, stated.relation, shown.head) if word == "reverse" else stated

    def _fact(self, number: int, word: str | None, cells: Cells) -> tuple[str, object]:
        _check(word, cells, "accept", "reject", "correct", "reverse", "add", "undo")
        shown, stated = self._claims(word, cells)
        if word == "undo":
            return word, sum(self.store.revoke(one, self.author) for one in self.effects.history[self.key(shown)])
        if (is_changed := self.key(stated) != self.key(shown)) and word == "reject":
            raise InputError("it was changed and rejected. To replace the fact with the changed one, write correct")
        outcome = "rejects" if word == "reject" or is_changed else "accepts"
        if (earlier := self.said.setdefault(self.key(shown), (number, outcome)))[1] != outcome:
            raise InputError(f"it {outcome} a fact that row {earlier[0]} {earlier[1]}")
        if is_changed:
            return "correct", self.on_facts("correct", shown, stated)
        is_there = queries.fact(self.database, self.key(stated))
        action: Action = "reject" if word == "reject" else "accept" if is_there else "add"
        return action, earlier[0] == number and self.on_facts(action, stated)

    def _former(self, cells: Cells) -> Claim | None:
        """Find the fact that a row was exported from, when its entities have since been merged."""
        for relation in self._relations.values():
            if cells["id"] == fact_id(cells["head_id"], relation, cells["tail_id"], relation in self.effects.symmetric):
                ends = [queries.find(self.database, cells[role]) for role in ("head_id", "tail_id")]
                if all(len(found) == 1 for found in ends):
                    return Claim(self.end(ends[0][0]["id"]), relation, self.end(ends[1][0]["id"]))
        return None

    def _entity(self, word: str | None, cells: Cells) -> tuple[str, object]:
        word = {"accept": "merge", "reject": "separate"}.get(word or "", word) if cells["other"] else word
        _check(word, cells, "merge", "separate", "split", "rename", "retype", "correct")
        end, other = self.end(cells["id"] or cells["name"]), cells["other"]
        if word in ("rename", "retype", "correct"):
            renamed = cells["name"] and self.relabel("rename", end, cells["name"])
            retyped = cells["type"] and self.relabel("retype", end, cells["type"])
            return "rename" if renamed else "retype", renamed or retyped
        if not other:
            raise InputError(f"to {word} it, fill in the column other")
        if word == "split":
            is_source = self.database.one("select 1 from documents where source = ?", other)
            return word, self.split(end, None, other) if is_source else self.split(end, other, None)
        return str(word), self.on_pair("merge" if word == "merge" else "separate", end, self.end(other))


def _check(word: str | None, cells: Cells, *allowed: str) -> None:
    if word not in allowed:
        raise InputError(f"the decision {quote(cells['decision'])} is none of {', '.join(allowed)}")
