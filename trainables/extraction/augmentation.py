"""Variations of a passage, so that a few sentences teach their patterns and not only their names."""

import random
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from trainables.extraction.passages import Entity, Passage

Names = Mapping[str | None, Sequence[Sequence[str]]]  # the words of entities, by type


def names_in(passages: Iterable[Passage]) -> Names:
    """Each once."""
    names: defaultdict[str | None, dict[Sequence[str], None]] = defaultdict(dict)
    for passage in passages:
        for start, end, kind in () if passage.partial else passage.entities:
            names[kind][tuple(passage.words[start:end])] = None
    return {kind: list(own) for kind, own in names.items()}


def with_other_names(passage: Passage, names: Names, share: float, draw: random.Random) -> Passage:
    """That share of its entities give way to others of their type, unless they overlap another."""
    words, entities = list(passage.words), list(passage.entities)
    for number in range(len(entities)):
        start, end, kind = entities[number]
        alone = sum(other.start < end and start < other.end for other in entities) == 1
        if draw.random() < share and alone and kind in names:
            words[start:end] = name = draw.choice(names[kind])
            shift = len(name) - (end - start)
            entities = [Entity(a + shift * (a >= end), b + shift * (b >= end), own) for a, b, own in entities]
    return passage._replace(words=words, entities=entities)
