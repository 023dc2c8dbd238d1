"""Annotated texts made from the sample: each sentence has its own pair and a third entity, so five unrelated pairs."""

import json

from tests.lessons import CORPUS, RELATIONS

INSTANCES = {relation: [row for row in CORPUS if row.relation == relation] for relation in RELATIONS[:4]}


def documents(sizes, start=0):
    """That many sentences of each relation in turn, in SpERT's layout."""
    found = []
    for relation, size in zip(INSTANCES, sizes, strict=False):
        for row in INSTANCES[relation][start : start + size]:
            spans = row.head, row.tail, (len(row.tokens) + 1, len(row.tokens) + 2)
            found.append(
                {
                    "tokens": [*row.tokens, "says", "Reuters"],
                    "entities": [{"type": "Thing", "start": first, "end": end} for first, end in spans],
                    "relations": [{"type": relation, "head": 0, "tail": 1}],
                }
            )
    return found


def write_documents(path, found):
    path.write_text(json.dumps(found))
    return path
