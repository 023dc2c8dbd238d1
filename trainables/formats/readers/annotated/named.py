"""Layouts that give entities by name, with no offsets: CasRel's lists of triples, and GLiNER2's examples."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Mapping
from itertools import accumulate, product
from typing import Any

from trainables.data.corpus import Span
from trainables.data.pairs import check_entities
from trainables.data.tokens import character_span, letters, tokenise
from trainables.formats.readers.annotated.texts import NOT_ANNOTATED, AnnotatedText, Link, Marked
from trainables.formats.readers.entities import Sentence
from trainables.formats.readers.source import MAX_NAME
from trainables.formats.readers.values import LIST, as_text
from trainables.support.errors import InputError, count, quote

_GLINER2_TASKS = frozenset(("entities", "relations", "classifications", "json_structures"))


def read_triple_list(row: Mapping[str, Any], text: Any) -> AnnotatedText:
    """Read one sentence, whose entities are the names in its [head, relation, tail] lists."""
    text, links = as_text(text, "sentence"), list[Link]()
    for triple in row["triple_list"] or ():
        if not isinstance(triple, LIST) or len(triple) != 3:
            raise InputError(f"a triple must be [head, relation, tail], not {quote(triple)}")
        links.append((_name(triple[0]), _name(triple[2]), triple[1]))
    found = _free_mentions(text, dict.fromkeys(name for link in links for name in link[:2]))
    warnings = [
        f"the entity {quote(name)} appears more than once, and its first free mention is used"
        for name, spans in found.items()
        if len(spans) > 1
    ]
    entities = {name: Marked(*spans[0], name=name) for name, spans in found.items()}
    return AnnotatedText(text, entities, links, presplit=True, exact=True, warnings=warnings)


def gliner2_tasks(row: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """Return the annotations of an example of GLiNER2, by task, or None if the row is no such example."""
    tasks = row.get("output") if "input" in row else row.get("schema") if "text" in row else None
    return tasks if isinstance(tasks, dict) and not _GLINER2_TASKS.isdisjoint(tasks) else None


def read_gliner2(row: Mapping[str, Any], text: Any) -> AnnotatedText:
    """A name stands for all of its mentions, as it does in GLiNER2's own training."""
    text, tasks = as_text(text, "sentence"), gliner2_tasks(row) or {}
    types = {name: kind for kind, names in (tasks.get("entities") or {}).items() for name in _names(names)}
    links, unread = list[Link](), 0
    for relation, fields in (item for listed in tasks.get("relations") or () for item in listed.items()):
        ends = [fields["head"], fields["tail"]] if {"head", "tail"} <= fields.keys() else [*fields.values()]
        if len(ends) == 2:
            links += [(head, tail, relation) for head, tail in product(*map(_names, ends))]
        else:
            unread += 1
    found = _free_mentions(text, dict.fromkeys([*types, *(name for link in links for name in link[:2])]))
    concepts = {name: [Marked(*span, types.get(name), name) for span in spans] for name, spans in found.items()}
    return AnnotatedText(
        text,
        {marked: marked for mentions in concepts.values() for marked in mentions},
        [],
        concepts=concepts,
        concept_links=links,
        told_apart=False,
        exact=True,
        warnings=[f"left out {count(unread, 'relation')} with other ends than two entities"] if unread else (),
        left_out="" if "entities" in tasks or "relations" in tasks else NOT_ANNOTATED,
    )


def _name(value: Any) -> str:
    return as_text(value, "entity's name", MAX_NAME).strip()


def _names(value: Any) -> list[str]:
    """Return the names of a field, which holds one, a list, or a blank."""
    names = list(filter(None, map(_name, value if isinstance(value, LIST) else [value])))
    check_entities(len(names))
    return names


def _free_mentions(text: str, names: Collection[str]) -> dict[str, list[Span]]:
    """Return each name's mentions, in characters. Those inside another name or a compound word are the last resort."""
    check_entities(len(names))
    sentence = Sentence(tokenise(text), text)
    found = {name: sentence.mentions(name) for name in names}
    everywhere = {span for spans in found.values() for span in spans}
    words = list(re.finditer(r"\S+", text))
    edges = list(accumulate((len(letters(word[0])) for word in words), initial=0))

    def in_characters(start: int, end: int) -> Span:
        """Only the words that hold these letters are searched, so a long text costs no more than a short one."""
        first, last = bisect_right(edges, start) - 1, bisect_left(edges, end) - 1
        offset, pieces = words[first].start(), [sentence.letters[edges[first] : start], sentence.letters[start:end]]
        start, end = character_span(text[offset : words[last].end()], pieces, (1, 2))
        return offset + start, offset + end

    mentions = {}
    for name, spans in found.items():
        if not spans:
            raise InputError(f"the entity {quote(name)} is not in the sentence as whole words")
        free = [span for span in spans if not any(_inside(span, other) for other in everywhere)] or spans
        free = [span for span in free if not sentence.in_compound(span)] or free
        mentions[name] = [in_characters(*span) for span in free]
    return mentions


def _inside(span: Span, other: Span) -> bool:
    return span != other and other[0] <= span[0] and span[1] <= other[1]
