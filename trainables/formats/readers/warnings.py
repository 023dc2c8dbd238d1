"""Warnings that only show when rows are compared: repeats, contradictions, and two spellings of one relation."""

import re
from collections.abc import Iterable, Iterator

from trainables.formats.readers.problems import Problem, quote
from trainables.formats.readers.scan import Entry


def with_warnings(items: Iterable[Entry | Problem], raw_text_only: bool = False) -> Iterator[Entry | Problem]:
    """Every item, with the warnings among them. No row is dropped or changed."""
    seen: dict[int, tuple[int, str]] = {}
    spellings: dict[str, str] = {}
    relations: set[str] = set()
    for item in items:
        yield item
        if isinstance(item, Problem) or (raw_text_only and item.text is None) or item.instance.relation is None:
            continue
        relation, (_, tokens, head, tail) = item.instance.relation, item.instance
        if relation not in relations:
            relations.add(relation)
            first = spellings.setdefault(re.sub(r"[\s_-]+", "", relation.casefold()), relation)
            if first != relation:
                yield Problem(item.row, f"{quote(relation)} and {quote(first)} count as two relations", bad=False)
        if head == tail:
            yield Problem(item.row, "the head and the tail are the same words", bad=False)
        key = hash((*tokens, head, tail))
        if key not in seen:
            seen[key] = (item.row, relation)
        elif seen[key][1] == relation:
            yield Problem(item.row, f"it repeats row {seen[key][0]}, which flatters accuracy", bad=False)
        else:
            row, other = seen[key]
            yield Problem(item.row, f"it says {quote(relation)} of what row {row} calls {quote(other)}", bad=False)
