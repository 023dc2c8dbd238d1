"""Says which entities of different documents are one. The result depends on the documents, and not on their order.

Entities of the same name and family are one. A short name joins a full one if nothing else fits it. Only the members
of a block that has changed are looked at again.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from sqlite3 import Row

from trainables.graph.database import Database
from trainables.graph.keys import Role, digest, is_abbreviation, name_key

_MAX_CANDIDATES = 50  # a short name that fits more full ones than this is joined to none
_NEIGHBOURS = """
    select other.base, other.family from triples join members other on other.id = triples.tail where head = ?1
    union select other.base, other.family from triples join members other on other.id = triples.head where tail = ?1
"""


class Matcher:
    """Keeps `members.matched` up to date. `changed` has the members whose match it has set."""

    def __init__(self, database: Database) -> None:
        self.database, self.changed = database, set[int]()
        self.has_known = bool(database.one("select 1 from known limit 1"))

    def match(self, members: Iterable[int], bases: Iterable[str], blocks: Iterable[str]) -> None:
        """`members` are new. `bases` and `blocks` are those that have gained or lost a legal form or a member."""
        database, wanted = self.database, set(members)
        for base in bases:
            wanted.update(database.column("select id from members where base = ? and form > ''", base))
        for number in wanted:
            member = database.execute("select * from members where id = ?", [number]).fetchone()
            if member and not member["short"]:
                self._set(
                    member, self._known(member) or (member["own"] if self._has_rival_form(member) else member["base"])
                )
        moved = (database.column("select block from blocks where member = ?", number) for number in list(self.changed))
        for block in set(blocks).union(*moved):
            self._match_block(block)

    def _set(self, member: Row, matched: str) -> None:
        if member["matched"] != matched:
            self.database.execute("update members set matched = ? where id = ?", [matched, member["id"]])
            self.changed.add(member["id"])

    def _has_rival_form(self, member: Row) -> bool:
        """Acme Inc. is Acme, unless there is an Acme GmbH too."""
        query = "select 1 from members where base = ? and form > '' and form {} ? limit 1"
        others = (self.database.one(query.format(side), member["base"], member["form"]) for side in "<>")
        return bool(member["form"]) and any(others)

    def _known(self, member: Row) -> str | None:
        """Give the one entity of the user's list that has its best name, or else one of its others."""
        if not self.has_known:
            return None
        query = "select distinct words from mentions where member = ? and key is not null"
        others = [name for name in self.database.column(query, member["id"]) if _is_distinctive(name)]
        has_one_form = member["form"] and not self._has_rival_form(member)
        bare = [member["name"].rsplit(None, len(member["form"].split()))[0]] if has_one_form else []
        for names in ([member["name"]], others, bare):
            if found := {id for name in names for id in self._listed(name, member["family"])}:
                return found.pop() if len(found) == 1 else None
        return None

    def _listed(self, name: str, family: str) -> list[str]:
        """The model's type decides between namesakes, and must suit a name of one word."""
        query = "select id, family from known_names join known using (id) where key = ?"
        rows = self.database.execute(query, [name_key(name)]).fetchall()
        suited = [id for id, listed in rows if listed in (None, "other", family) or family == "other"]
        return suited or [id for id, _ in rows if _is_distinctive(name)]

    def _match_block(self, block: str) -> None:
        query = "select members.*, role from blocks join members on members.id = member where block = ? and role {}"
        if not (shorts := self.database.execute(query.format(f"= {Role.SHORT:d}"), [block]).fetchall()):
            return
        candidates = defaultdict[str, list[Row]](list)
        for member in self.database.execute(query.format(f">= {Role.PART:d}"), [block]):
            candidates[member["matched"]].append(member)
        fitting, contexts = dict[tuple[str, bool], dict[str, list[Row]]](), dict[str, set[str]]()
        for member in shorts:
            kind = member["family"], is_abbreviation(member["name"])
            if kind not in fitting:
                fitting[kind] = {key: own for key, own in candidates.items() if any(_fits(*kind, one) for one in own)}
            self._set(member, self._known(member) or self._full_form(member, fitting[kind], contexts))

    def _full_form(self, member: Row, candidates: dict[str, list[Row]], contexts: dict[str, set[str]]) -> str:
        """An abbreviation needs a document that defines it. Any other short name needs a shared related entity."""
        if not candidates or len(candidates) > _MAX_CANDIDATES:
            return member["own"]
        if same := [
            key for key, own in candidates.items() if any(one["base"] == member["base"] for one in own)
        ]:  # Acme, Acme Inc.
            return same[0] if len(same) == 1 else member["own"]
        related = {base: family for base, family in self.database.execute(_NEIGHBOURS, [member["id"]])}
        candidates = {key: own for key, own in candidates.items() if all(one["base"] not in related for one in own)}
        defined = [key for key, own in candidates.items() if any(one["role"] == Role.ALIAS for one in own)]
        if len(defined) == 1 and (len(member["short"]) > 2 or member["family"] == "location"):
            return defined[0]
        context = {base for base, family in related.items() if family not in ("value", "location")}
        for key in candidates.keys() - contexts.keys() if context else ():
            contexts[key] = self._context(candidates[key])
        if len(sharing := [key for key in defined or candidates if context and context & contexts[key]]) == 1:
            return sharing[0]
        if len(defined) > 1:  # it has several meanings, so its uses are not one thing
            return digest("e", member["own"], self.database.one("select hash from texts where id = ?", member["text"]))
        return member["own"]

    def _context(self, members: Sequence[Row]) -> set[str]:
        return {base for member in members for base in self.database.column(_NEIGHBOURS, member["id"])}


def _is_distinctive(name: str) -> bool:
    return " " in name or is_abbreviation(name)


def _fits(family: str, is_abbreviation: bool, other: Row) -> bool:
    """The type of an abbreviation is often mistaken, so its definition may have any but a person's."""
    is_defined = is_abbreviation and other["role"] == Role.ALIAS
    return other["family"] == family or (is_defined and "person" not in (family, other["family"]))
