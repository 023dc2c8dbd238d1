"""SemEval-2010 Task 8's records. A row is a line."""

import re
from collections.abc import Iterator

from trainables.formats.readers.marks import MARK
from trainables.formats.readers.problems import Problem, Rows

RECORD = re.compile(r'\s*(\d+)(?:\t\s*+|\s+(?="))(.*\S)')


def read_semeval(lines: Iterator[str]) -> Rows:
    """A numbered sentence in quotes, then, unless it is unlabelled, its relation and a comment."""
    row = 0
    fields: dict[str, str] = {}
    for number, line in enumerate(lines, start=1):
        line, ended = line.strip(), line.endswith(("\n", "\r"))
        if found := RECORD.match(line):
            if fields:
                yield row, fields
            text = found[2]
            if text[0] == '"' and text[-1] != '"' and not ended:
                yield Problem(number, "its sentence has no closing quote, so the file seems cut off")
                return
            row, fields = number, {"id": found[1], "text": text[1:].removesuffix('"') if text[0] == '"' else text}
        elif line.lower().startswith("comment"):
            if fields:
                fields["comment"] = line.partition(":")[2].strip()
        elif line and len(fields) == 2 and not MARK.search(line) and not line.isdigit():
            fields["relation"] = line
        elif line:
            if fields:
                yield row, fields
            fields = {}
            yield Problem(number, "it is not a numbered sentence, its relation or a comment")
    if fields:
        yield row, fields
