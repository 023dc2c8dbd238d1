"""What a program gives `Model.extract`, and the mistakes that would otherwise give no triples.

Only a `Path` is read as a file. A string is always a text, since it may come from someone who must not read files.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from trainables.data.batches import Annotator, in_batches
from trainables.data.documents import Document
from trainables.formats.documents.inputs import ENDINGS, Inputs, check_readable, list_files
from trainables.formats.frames import is_frame, rows_of, split_column, with_answers
from trainables.formats.readers.columns import USUAL, Columns, plain
from trainables.formats.readers.values import as_text
from trainables.formats.triple_rows import Row, merged, table_rows, triple_columns, triple_rows
from trainables.support.errors import InputError, quote

_MAX_PATH = 4096  # characters
_PROSE = re.compile(r"[,:;!?]\s|\s\w+://|\n")


def extracted_rows(
    given: Any, annotate: Annotator, merge: bool, columns: Columns, skip_bad_rows: bool, given_entities: bool
) -> Any:
    """Give the triples of a table, of a list of texts, or of one `Path` or a list of them."""
    if is_frame(given):
        named = [plain(name) for role, name in columns.chosen if role == "text"]
        texts, others = split_column(given, named or USUAL["text"])
        rows = extracted_rows([text or "" for text in texts], annotate, merge, columns, skip_bad_rows, given_entities)
        return with_answers(others, [row["source"] for row in rows], rows, triple_columns(merge))
    if isinstance(given, Mapping):
        raise InputError("Give a list of texts, not a dictionary: for example list(texts.values()), or [row['text']].")
    given = [given] if isinstance(given, os.PathLike) else rows_of(given)
    if isinstance(given, str | Document) or not isinstance(given, Iterable):
        raise InputError("Give a list of texts, not one text. Name a file or a folder with a pathlib.Path.")
    items = list(given)
    if not (paths := [Path(item) for item in items if isinstance(item, os.PathLike)]):
        rows = _rows_of_texts(items, annotate, given_entities)
    elif len(paths) < len(items):
        raise InputError("Give either texts or paths, not both in one list.")
    else:
        check_readable(inputs := Inputs(list_files(paths, (), given_entities), columns, skip_bad_rows, given_entities))
        rows = list(table_rows(inputs.annotated_by(annotate), triple_rows, ("source", *triple_columns(merge))))
    return merged(rows) if merge else rows


def as_documents(texts: Iterable[str | Document], given_entities: bool) -> Iterator[Document]:
    """Marked entities would tell where no sentence ends, so they stay only if they are to be given."""
    if isinstance(texts, str | Document):
        raise InputError("Give a list of texts, not one text.")
    for text in texts:
        if not isinstance(text, Document if given_entities else str | Document):
            raise InputError(f"Each text must be a {'Document' if given_entities else 'string'}, not {quote(text)}.")
        document = Document(as_text(text, "text", len(text))) if isinstance(text, str) else text
        unrelated = document._replace(triples=(), listed=(), partial=False)
        yield unrelated if given_entities else unrelated._replace(mentions=(), entities=())


def _rows_of_texts(items: list[Any], annotate: Annotator, given_entities: bool) -> list[Row]:
    texts = [item for item in items if isinstance(item, str) and item.strip()]
    if name := next((text for text in texts if _has_ending(text) and _exists(text)), None):
        raise _taken_for_text(name)
    found = enumerate(in_batches(as_documents(items, given_entities), annotate))
    rows = [{"source": place, **row} for place, document in found for row in triple_rows(document)]
    # Names of folders, and of files that are elsewhere, might be texts too. Texts would rarely all lack triples.
    if not rows and 2 * len(names := [text for text in texts if _may_be_a_name(text)]) > len(texts):
        raise _taken_for_text(names[0])
    return rows


def _has_ending(text: str) -> bool:
    return len(text) < _MAX_PATH and os.path.splitext(text)[1].lower() in ENDINGS


def _exists(text: str) -> bool:
    return bool(text.strip("./~")) and "\0" not in text and os.path.exists(os.path.expanduser(text))


def _may_be_a_name(text: str) -> bool:
    """A text may end as a file's name does, but then it has punctuation or a link."""
    return _exists(text) or (_has_ending(text) and not _PROSE.search(text))


def _taken_for_text(name: str) -> InputError:
    return InputError(
        f"{quote(name)} looks like the name of a file or a folder, but a string is read as a text. "
        "To read files, give paths: extract([Path(name) for name in names]), or extract(Path(folder))."
    )
