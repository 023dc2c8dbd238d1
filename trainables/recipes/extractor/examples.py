"""Annotated documents as examples to train on: one for each section, with what its annotation can be trusted for."""

import random
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from trainables.data.batches import filled
from trainables.data.documents import Document
from trainables.data.entities import with_entities
from trainables.data.names import Match
from trainables.data.sections import sections
from trainables.models.extractor.mentions import MAX_MENTIONS, NAME, MentionTable
from trainables.models.extractor.passages import Marked, Passage, Reader, Window

Names = Mapping[str | None, Sequence[Sequence[str]]]  # the words of names, by type
Numbered = tuple[int, str, int]  # a head, a relation and a tail
_MAX_PIECES = 2048  # of an example, which only a very long sentence reaches


class Coverage(NamedTuple):
    """How much of what is true a source marks. By default, all of it."""

    unmarked: Mapping[str, float] = MappingProxyType({})  # the share of each type's mentions that it lacks
    vague: Mapping[str, Collection[str]] = MappingProxyType({})  # the finer types for which it also uses a type
    relations: float = 1.0  # the share of the true triples and facts that it has
    facts: bool = True  # it has facts across sentences too
    links: bool = True  # its entities were annotated, and not guessed from their names
    anaphors: bool = False  # an anaphor that it gives no entity refers to none
    others: bool = False  # a pair that it leaves unmarked may have a relation that is not in the schema
    spans: bool = True  # its mentions' edges and types are good enough to learn from
    rivals: bool = True  # a pair that it gives one relation has no other
    in_context: bool = True  # its unrelated pairs are as many as in a whole text, so the fact scorer may learn from it

    @classmethod
    def of(cls, document: Document, types: Iterable[str], share: float) -> "Coverage":
        """`share` is what a table of facts has of the true ones, and a reviewed text of the true mentions."""
        if document.reviewed:
            known = cls(dict.fromkeys(types, 1 - share), links=False)
            return known._replace(relations=0.0, rivals=False) if document.partial else known._replace(in_context=False)
        if document.partial:
            return cls(dict.fromkeys(types, 1 - share), relations=share, links=False)
        has_anaphors = not document.entity_numbers.keys() <= set(document.mentions)
        return cls(facts=bool(document.entities), links=bool(document.entities), anaphors=has_anaphors)


class Example(NamedTuple):
    passages: Sequence[Passage]  # with every anaphor among their mentions
    coverage: Coverage
    triples: Sequence[Numbered] = ()  # between the rows of its `MentionTable`
    facts: Sequence[Numbered] = ()  # between the numbers of entities in its marks
    unplaced: Sequence[Numbered] = ()  # those of the facts that have none of the triples
    rejected: Sequence[Numbered] = ()  # facts that are known to be false


def examples_of(document: Document, reader: Reader, coverage: Coverage) -> Iterator[Example]:
    for section in sections(with_entities(document)):
        anaphors = {mention[:2]: numbers[0] for mention, numbers in section.entity_numbers.items()}
        windows = [_with_anaphors(window, anaphors, coverage.anaphors) for window in reader.windows(section)]
        for run in filled(windows, lambda window: reader.size(window.passage.words), _MAX_PIECES):
            for stretch in filled(run, lambda window: len(window.passage.mentions), MAX_MENTIONS):
                yield _example(section, stretch, coverage)


def _with_anaphors(window: Window, entities: Mapping[tuple[int, int], int], complete: bool) -> Window:
    """An anaphor that is known to refer to nothing gets an entity that no other mention has."""

    def traced(mark: Marked) -> Marked:
        span = window.characters(mark)
        return mark._replace(entity=entities.get(span, -1 - span[0] if complete else None))

    passage = window.passage.with_anaphors()
    return window._replace(passage=passage._replace(mentions=[traced(m) if m.traced else m for m in passage.mentions]))


def _example(section: Document, windows: Sequence[Window], coverage: Coverage) -> Example:
    table = MentionTable([window.passage for window in windows])
    rows, own = defaultdict(list), (mention for window in windows for mention in window.mentions)
    for row, mention in zip(np.flatnonzero(~table.traced).tolist(), own, strict=True):
        rows[mention].append(row)  # overlapping windows may both have it
    present, triples, facts, unplaced = {mark.entity for mark in table.marks if not mark.traced}, [], [], []
    for head, relation, tail, evidence in section.facts:
        placed = [
            (one, relation, other)
            for triple in evidence
            for one in rows[triple.head]
            for other in rows[triple.tail]
            if table.passage[one] == table.passage[other]
        ]
        both_ways = relation in section.symmetric
        triples += placed + [triple[::-1] for triple in placed if both_ways]
        if head in present and tail in present:
            facts += (own_facts := [(head, relation, tail), *[(tail, relation, head)] * both_ways])
            unplaced += [] if placed else own_facts
    false = [fact[:3] for fact in section.false_facts if fact.head in present and fact.tail in present]
    false += [fact[::-1] for fact in false if fact[1] in section.symmetric]
    return Example(table.passages, coverage, triples, facts, unplaced, false)


def names_in(examples: Iterable[Example]) -> Names:
    names: defaultdict[str | None, dict[Sequence[str], None]] = defaultdict(dict)
    for example in examples:
        table = MentionTable(example.passages)
        for mark, kind, name in zip(table.marks, table.kinds, table.names, strict=True):
            if kind == NAME and _is_typed(mark, example.coverage):
                names[mark.type][tuple(name.split(" "))] = None
    return {kind: list(words) for kind, words in names.items()}


def _is_typed(mark: Marked, coverage: Coverage) -> bool:
    """A source that marks nothing fully has no types."""
    return mark.type is not None or 1.0 not in coverage.unmarked.values()


def with_other_names(example: Example, names: Names, share: float, draw: random.Random) -> Example:
    """That share of its entities take the name of another of their type.

    One keeps its names if they overlap a mention, or resemble another entity's, as Germany does German.
    """
    table = MentionTable(example.passages)
    if not (share and len(table)):
        return example
    (starts, ends), entities = table.places.T, [mark.entity for mark in table.marks]
    is_tied = ((starts[:, None] < ends) & (starts < ends[:, None])).sum(axis=1) > 1
    others = np.array(entities)[:, None] != np.array(entities)
    is_tied |= ((table.matches > Match.SHARED) & others & ~table.traced).any(axis=1) | (table.kinds != NAME)
    kept = {entity for entity, tied in zip(entities, is_tied & ~table.traced, strict=True) if tied}
    taken, new = {tuple(name.split(" ")) for name in table.names}, dict[int | None, Sequence[str]]()
    for entity, mark in {mark.entity: mark for mark in table.marks if not mark.traced}.items():
        may_change = entity not in kept and _is_typed(mark, example.coverage) and mark.type in names
        if may_change and draw.random() < share and (name := tuple(draw.choice(names[mark.type]))) not in taken:
            taken.add(name)
            new[entity] = name
    return example._replace(passages=[_renamed(passage, new) for passage in example.passages])


def _renamed(passage: Passage, new: Mapping[int | None, Sequence[str]]) -> Passage:
    words, marks = list(passage.words), list(passage.mentions)
    for number in range(len(marks)):
        start, end, _, entity, traced = marks[number]
        if entity in new and not traced:
            words[start:end] = new[entity]
            shift = len(new[entity]) - (end - start)
            marks = [
                m._replace(start=m.start + shift * (m.start >= end), end=m.end + shift * (m.end >= end)) for m in marks
            ]
    return Passage(words, marks)
