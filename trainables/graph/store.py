"""Writes documents, what was found in them, and decisions into a graph's file."""

import hashlib
import json
import logging
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

from trainables.data.anaphors import is_anaphor
from trainables.data.documents import Document, document_from_json, document_to_json
from trainables.data.entities import with_entities
from trainables.data.sections import evidence_text
from trainables.data.sentences import sentence_spans
from trainables.graph.database import connect
from trainables.graph.decisions import Decision, Effects
from trainables.graph.keys import blocks, fact_id, family_of, identity, name_key
from trainables.graph.refresh import Changes, refresh
from trainables.support.errors import InputError

log = logging.getLogger(__name__)

# The texts that a reading has not read. Two ranges use the index, which `!=` would not.
OUT_OF_DATE = "select id from texts where reading < ?1 or reading > ?1"


class Reading(NamedTuple):
    """A model and its options. `id` changes with anything that would change what it finds."""

    id: str
    model: str
    relations: str | None = None  # the table's rows, as JSON
    threshold: float | None = None


class KnownEntity(NamedTuple):
    id: str
    name: str
    type: str | None = None
    other_names: Sequence[str] = ()


def files_folder(graph: Path) -> Path:
    """Give the folder for what a graph keeps outside its file: uploads, the page's relations, and learnt models."""
    return graph.with_name(f"{graph.name}.files")


def text_hash(text: str, given: Document) -> str:
    """`given` is the document as a model should read it. Line endings do not make a text another witness."""
    marks = json.dumps([given.mentions, given.entities]) if given.mentions else ""
    return hashlib.sha256((text.replace("\r\n", "\n").strip() + marks).encode(errors="replace")).hexdigest()


class Store:
    """Every method that writes must be called within `writing`, which makes them one transaction."""

    def __init__(self, path: str | Path, create: bool = False) -> None:
        self.database, self._changes = connect(Path(path).expanduser(), create), Changes()
        self._renamed = set[int]()  # texts that have lost a document in this transaction

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the file."""
        self.database.close()

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self.database.transaction():
            self._changes, self._renamed = Changes(), set()
            yield
            for text in self._renamed:
                self._drop_if_unused(text)
            refresh(self.database, self._changes, self.symmetric)

    def setting(self, name: str, default: Any = None) -> Any:
        saved = self.database.one("select value from settings where name = ?", name)
        return default if saved is None else json.loads(saved)

    def remember(self, name: str, value: Any) -> None:
        self.database.execute("insert or replace into settings values (?, ?)", [name, json.dumps(value)])

    @property
    def symmetric(self) -> frozenset[str]:
        return frozenset(self.setting("symmetric", ()))

    @property
    def table(self) -> list[dict[str, Any]]:
        """The rows of its table of relations, if it has one."""
        return self.setting("options", {}).get("rows") or []

    @property
    def last_decision(self) -> int:
        return self.database.one("select coalesce(max(id), 0) from decisions")

    def effects(self) -> Effects:
        return Effects(self.database, self.symmetric)

    def use(self, reading: Reading) -> None:
        """Make it the current reading. Texts that another has read are then out of date."""
        query = "insert into readings values (?1, ?2, ?3, ?4, null) on conflict do update set model = ?2"
        self.database.execute(query, reading)
        self.remember("reading", reading.id)
        self.remember("model", reading.model)

    def given(self, number: int) -> tuple[str, Document] | None:
        """Return a stored text, and the document that a model is to read."""
        for text, saved in self.database.execute("select text, input from texts where id = ?", [number]).fetchall():
            return text, document_from_json({"text": text, **json.loads(saved)}) if saved else Document(text)
        return None

    def write_text(self, text: str, given: Document, found: Document, reading: str, types: Mapping[str, str]) -> int:
        """Store a text with what was `found` there, in place of any earlier findings. Return its number.

        `types` has the model's own word for each type that a table has renamed.
        """
        text = text.encode(errors="replace").decode()  # a converted file may hold half of a surrogate pair
        database, plain, key = self.database, document_to_json(given._replace(source="")), text_hash(text, given)
        saved = {name: value for name, value in plain.items() if (name, value) != ("text", text)}
        row = key, reading, json.dumps(saved) if any(saved.values()) else None, text
        query = """
            insert into texts values (null, ?1, ?2, ?3, ?4)
            on conflict (hash) do update set (reading, input, text) = (?2, ?3, ?4) returning id
        """
        self._forget(number := database.one(query, *row))
        found = with_entities(found._replace(text=text).at(0.0))
        members = [self._write_member(number, key, found, place, types) for place in range(len(found.entities))]
        numbers, sentences = found.entity_numbers, sentence_spans(found)
        for triple in found.triples:
            (head, one), (tail, other) = (members[numbers[end][0]] for end in (triple.head, triple.tail))
            self._changes.facts.add(fact := fact_id(one, triple.relation, other, triple.relation in found.symmetric))
            joined = head, triple.relation, tail, triple.relation in found.symmetric, round(triple.score, 4)
            evidence = *triple.head[:2], *triple.tail[:2], evidence_text(text, sentences, triple)
            database.execute(
                "insert into triples values (null, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (fact, number, *joined, *evidence),
            )
        return number

    def _write_member(
        self, text: int, key: str, found: Document, place: int, types: Mapping[str, str]
    ) -> tuple[int, str]:
        (name, kind, mentions), database, changes = found.entities[place], self.database, self._changes
        name = name.encode(errors="replace").decode()
        known = identity(name, family_of(types.get(kind or "", kind)), f"{key} {mentions[0].start}")
        query = "insert into members values (null, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) returning id"
        member = database.one(query, text, name, kind, known.own, *known, known.own)
        words = {mention[:2]: found.words(mention) for mention in mentions}
        rows = [(member, *span, own, None if is_anaphor(own) else name_key(own)) for span, own in words.items()]
        database.executemany("insert into mentions values (?, ?, ?, ?, ?)", rows)
        own_blocks = blocks(name, words.values(), known)
        database.executemany("insert into blocks values (?, ?, ?)", [(*item, member) for item in own_blocks.items()])
        changes.members.add(member)
        changes.entities.add(known.own)
        changes.blocks.update(own_blocks)
        changes.bases.update([known.base] * bool(known.form))
        return member, known.own

    def _forget(self, text: int) -> None:
        """Delete all that was found in a text."""
        database, changes = self.database, self._changes
        for member, entity, base, form in database.execute(
            "delete from members where text = ? returning id, entity, base, form", [text]
        ).fetchall():
            changes.facts.update(database.column("delete from triples where head = ? returning fact", member))
            changes.blocks.update(database.column("delete from blocks where member = ? returning block", member))
            database.execute("delete from mentions where member = ?", [member])
            changes.entities.add(entity)
            changes.bases.update([base] * bool(form))

    def name_text(self, source: str, text: int, file: str) -> int | None:
        """Make a stored text the content of the document of that name, and return the one that it had."""
        earlier = self.database.one("select text from documents where source = ?", source)
        self.database.execute("insert or replace into documents values (?, ?, ?, null)", [source, text, file])
        self._renamed.update([] if earlier is None else [earlier])
        return earlier

    def finish_file(self, file: str, checksum: str | None, sources: Collection[str]) -> int:
        """Note that all of a file's documents are stored. Return the number of those that it no longer has."""
        gone = [
            one
            for one in self.database.column("select source from documents where file = ?", file)
            if one not in sources
        ]
        for source in gone:
            self.remove_document(source)
        self.database.execute("update documents set checksum = ? where file = ?", [checksum, file])
        return len(gone)

    def delete_unused_uploads(self, files: Collection[str]) -> None:
        """Delete those of the files that were uploaded on the page, and that no document comes from."""
        uploads = files_folder(self.database.path) / "documents"
        for file in files:
            is_upload = (path := self.database.path.parent / file).is_relative_to(uploads)
            if is_upload and not self.database.one("select 1 from documents where file = ?", file):
                path.unlink(missing_ok=True)

    def remove_document(self, source: str) -> None:
        for text, file in self.database.execute(
            "delete from documents where source = ? returning text, file", [source]
        ).fetchall():
            self.database.execute(
                "update documents set checksum = null where file = ? and checksum is not null", [file]
            )
            self._renamed.add(text)

    def _drop_if_unused(self, text: int) -> None:
        if not self.database.one("select 1 from documents where text = ?", text):
            self._forget(text)
            self.database.execute("delete from texts where id = ?", [text])
            self.database.execute("delete from changes")  # which may name what only this text did

    def erase_leftovers(self) -> None:
        """Rewrite the file, so that no copy of a deleted text stays in its free space or in its log."""
        try:
            self.database.execute("vacuum")
            cause = "another program is reading it" * self.database.one("pragma wal_checkpoint(truncate)")
        except sqlite3.OperationalError as error:
            cause = str(error)
        if cause:
            log.warning(
                "Parts of the removed text may stay in the file (%s). `sqlite3 GRAPH vacuum` erases them.", cause
            )

    def set_known(self, entities: Iterable[KnownEntity]) -> None:
        """Replace the user's list of entities, and match every member again."""
        database = self.database
        self._changes.entities.update(database.column("delete from known returning id"))
        database.execute("delete from known_names")
        for id, name, kind, others in entities:
            self._changes.entities.add(id)
            database.execute("insert into known values (?, ?, ?, ?)", [id, name, kind, kind and family_of(kind)])
            rows = [(name_key(one), id, one) for one in (name, *others)]
            database.executemany("insert or ignore into known_names values (?, ?, ?)", rows)
        self._changes.members.update(database.column("select id from members"))
        self._changes.blocks.update(database.column("select distinct short from members where short is not null"))

    def record(self, decision: Decision, author: str) -> int:
        query = "insert into decisions values (null, ?, ?, ?, ?, null, null) returning id"
        return self.database.one(query, _now(), author, decision.action, decision.to_json())

    def revoke(self, number: int, author: str) -> bool:
        """Undo a decision, and tell whether it was in force."""
        if not 0 < number < 2**63 or not self.database.one("select 1 from decisions where id = ?", number):
            raise InputError(f"There is no decision {number}.")
        query = "update decisions set undone = ?, undone_by = ? where id = ? and undone is null"
        return bool(self.database.execute(query, [_now(), author, number]).rowcount)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
