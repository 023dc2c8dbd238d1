from pathlib import Path

import pytest
from openpyxl import Workbook

from trainables.formats.readers import read_records


@pytest.fixture
def cases():
    """Made-up files, each as some tool or data set writes them."""
    return Path(__file__).with_name("cases")


@pytest.fixture
def triples():
    """Read a file as (head, relation, tail)."""

    def read(source, **options):
        instances = [record.instance for record in read_records(source, **{"labelled": True, **options})]
        return [(" ".join(i.tokens[slice(*i.head)]), i.relation, " ".join(i.tokens[slice(*i.tail)])) for i in instances]

    return read


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes, exactly as given, under a name."""

    def save(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.fixture
def workbook(tmp_path):
    """Save sheets of rows as XLSX. `change` may first alter the workbook."""

    def save(change=lambda book: None, **sheets):
        book = Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        change(book)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save
