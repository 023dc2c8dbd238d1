"""Tables that hold no sentences, such as those of relations and of facts, in any format that has named columns."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from trainables.formats.readers.annotated.layouts import AnnotatedRow
from trainables.formats.readers.columns import ColumnError, Columns, Layout, plain
from trainables.formats.readers.detection import read_rows
from trainables.formats.readers.problems import Problem
from trainables.formats.readers.source import open_source
from trainables.formats.readers.values import cell
from trainables.support.errors import InputError, quote, some


class NamedColumns(Columns):
    """Makes the readers of tables look for a header with the `needed` roles, where they would look for a sentence."""

    contents: ClassVar[str]  # what its rows are
    names: ClassVar[Mapping[str, Sequence[str]]]  # by role. Of two columns that fit one, the name that is first wins
    needed: ClassVar[Sequence[str]]

    def is_header(self, cells: Iterable[object]) -> bool:
        return self.layout(cell for cell in cells if isinstance(cell, str)).keys() >= set(self.needed)

    def knows(self, name: object) -> bool:
        return any(plain(name) in names for names in self.names.values())

    def no_sentence(self, found: Iterable[object]) -> ColumnError:
        fault = f"it needs the columns {_listed(self.needed)} (found: {some(map(quote, found))})"
        return ColumnError(
            fault, f"{_listed([role for role in self.names if role not in self.needed])} may stand beside them"
        )

    def layout(self, names: Iterable[str]) -> Layout:
        given = {plain(name): name for name in names}
        return {role: given[name] for role, usual in self.names.items() for name in reversed(usual) if name in given}

    def read(self, path: Path) -> tuple[str, list[tuple[int, dict[str, Any]]]]:
        """Return what to call the file, and its numbered rows."""
        rows = []
        with open_source(path, whole=True) as source:
            for row in read_rows(source, self):
                if isinstance(row, AnnotatedRow):
                    raise InputError(f"{source.name} holds annotated texts, not a table of {self.contents}.")
                if not isinstance(row, Problem):
                    rows.append(row)
                elif row.bad:
                    raise InputError(f"{source.name}, {row}.")
        if not rows:
            raise InputError(f"{source.name} holds no {self.contents}.")
        return source.name, rows

    def cells(self, path: Path) -> tuple[str, list[tuple[int, dict[str, Any]]]]:
        """As `read`, with each row's cells under their roles. The table must have the `needed` columns."""
        name, rows = self.read(path.expanduser())
        if not any(self.is_header(fields) for _, fields in rows):
            raise InputError(f"{name}: {self.no_sentence(rows[0][1])}.")
        layouts = ((number, row, self.layout(row)) for number, row in rows)
        return name, [(n, {role: cell(row, layout, role) for role in self.names}) for n, row, layout in layouts]


def _listed(roles: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(roles[:-1]), roles[-1])))
