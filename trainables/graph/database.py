"""Opens a graph's SQLite file, and turns what can go wrong with it into one line."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from trainables.support.errors import InputError, RunError

FORMAT = 1
APPLICATION = 0x52454C54  # "RELT", in the file's header
WAIT = 60.0  # seconds for another writer


class Database(sqlite3.Connection):
    path: Path

    def one(self, query: str, *values: Any) -> Any:
        """Return the first cell of the first row, or None."""
        return (self.execute(query, values).fetchone() or [None])[0]

    def column(self, query: str, *values: Any) -> list[Any]:
        return [row[0] for row in self.execute(query, values)]

    @contextmanager
    def transaction(self, writes: bool = True) -> Iterator[None]:
        """All of the block is kept, or none of it. One that only reads sees the graph as it was at its start."""
        if self.in_transaction:
            yield
            return
        with explained(self.path):
            self.execute("begin immediate" if writes else "begin")
            with self:
                yield


def is_graph(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(72)[68:] == APPLICATION.to_bytes(4)


def connect(path: Path, create: bool) -> Database:
    if path.is_dir() or not (path.exists() or (create and path.parent.is_dir())):
        advice = "Its folder does not exist." if create else "Make one with `relatune graph add`."
        raise InputError(f"There is no graph at {path}. {'That is a folder.' if path.is_dir() else advice}")
    with explained(path):
        database = sqlite3.connect(path, WAIT, isolation_level=None, factory=Database)
        database.path, database.row_factory = path, sqlite3.Row
        try:
            _prepare(database, create)
        except BaseException:
            database.close()
            raise
    return database


def _prepare(database: Database, create: bool) -> None:
    def is_empty() -> bool:
        return not (database.one("pragma application_id") or database.one("select count(*) from sqlite_schema"))

    if create and is_empty():
        with database.transaction():
            for statement in Path(__file__).with_name("schema.sql").read_text().split(";") if is_empty() else ():
                database.execute(statement)
            database.execute(f"pragma application_id = {APPLICATION}")
            database.execute(f"pragma user_version = {FORMAT}")
    if database.one("pragma application_id") != APPLICATION:
        raise InputError(f"{database.path} is not a graph of Relatune's. Name another file.")
    if (found := database.one("pragma user_version")) > FORMAT:
        raise InputError(f"{database.path} has format {found}, and this release reads {FORMAT}. Upgrade Relatune.")
    if create:
        database.execute("pragma journal_mode = wal")  # readers and the writer do not wait for each other
    database.execute("pragma secure_delete = on")


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith("SQLITE_NOTADB"):
            raise InputError(f"{path} is not a graph of Relatune's. Name another file.") from None
        if name.startswith("SQLITE_CORRUPT"):
            raise InputError(f"{path} is damaged ({error}). Restore it from a backup.") from None
        if name.startswith("SQLITE_BUSY"):
            raise RunError(f"Another program is writing to {path}. Try again when it has finished.") from None
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN")):
            raise RunError(f"Cannot use {path}: {error}. It holds whole documents, and a rerun goes on.") from None
        raise
