"""The rows of a table as documents: the text of one column, or annotated texts."""

from collections.abc import Iterator
from typing import Any

from trainables.data.documents import Document
from trainables.formats.readers.annotated.layouts import AnnotatedRow
from trainables.formats.readers.annotated.reading import read_any_rows
from trainables.formats.readers.annotated.sentence_pairs import split_texts
from trainables.formats.readers.columns import USUAL, Columns, plain
from trainables.formats.readers.offsets import Evidence
from trainables.formats.readers.problems import Problem
from trainables.formats.readers.source import MAX_ROW, Source
from trainables.formats.readers.values import as_text
from trainables.support.errors import InputError


def table_documents(
    source: Source, columns: Columns, annotated: bool
) -> Iterator[tuple[Document, dict[str, Any]] | Problem]:
    """Yield each document with its row's other columns. With `annotated`, its entities must be marked, and are kept."""
    evidence = Evidence()
    for row in read_any_rows(source, columns):
        if isinstance(row, Problem):
            yield row
        elif isinstance(row, AnnotatedRow):
            for text in split_texts(row, source.name, evidence, labelled=False):
                if isinstance(text, Problem):
                    yield text
                    continue
                mentions = (mention for sentence in text.split.sentences for mention in sentence.entities.values())
                document = text.document._replace(mentions=tuple(mentions), triples=(), listed=(), symmetric=())
                yield document if annotated else document._replace(mentions=(), entities=()), text.fields
        elif annotated:
            yield Problem(
                row[0], "it is no annotated text, which --given-entities needs; `predict` labels single pairs"
            )
        else:
            yield _text_of(*row, source, columns)


def _text_of(
    number: int, row: dict[str, Any], source: Source, columns: Columns
) -> tuple[Document, dict[str, Any]] | Problem:
    """The other columns may have any names."""
    wanted = [plain(name) for role, name in columns.chosen if role == "text"] or USUAL["text"]
    try:
        if (column := next((key for name in wanted for key in row if plain(key) == name), None)) is None:
            raise columns.no_sentence(row)
        document = Document(as_text(row[column], "text", MAX_ROW), f"{source.name}, row {number}")
    except InputError as error:
        return Problem(number, str(error))
    return document, {key: value for key, value in row.items() if key != column}
