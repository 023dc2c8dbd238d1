"""What an extractor looks for."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from trainables.data.corpus import Label
from trainables.data.documents import UNTYPED, Document
from trainables.data.entities import with_entities
from trainables.data.sentences import sentence_spans
from trainables.support.errors import InputError

MAX_TYPES, MAX_RELATIONS = 200, 500
_LABELS = ("types", "relations", "background")
_ABILITIES = ("linked", "context", "across", "worded", "described")
_REFLEXIVE = 0.1  # the share of a relation's examples within one entity that is more than chance


@dataclass(frozen=True)
class Schema:
    types: Mapping[str, Label]
    relations: Mapping[str, Label]
    seen: frozenset[tuple[str, str, str]]  # the (head type, relation, tail type) of its examples
    nested: bool  # whether an entity may lie inside another
    symmetric: frozenset[str] = frozenset()  # relations that hold both ways
    reflexive: frozenset[str] = frozenset()  # relations that may join two names of one entity, such as "short for"
    linked: bool = False  # the network links mentions. If not, they are grouped by their names
    context: bool = False  # it has learnt to read several sentences together
    across: bool = False  # it has also learnt to score facts, whose ends may share no sentence
    background: Mapping[str, Label] = field(default_factory=dict)  # types that it tells from `types`, and leaves out
    worded: bool = False  # it has learnt to read a relation from its wordings
    described: bool = False  # some of its relations were only read so, and were never taught to tell each other apart
    allowed: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the types that may stand for each of a table's

    def __post_init__(self) -> None:
        if len(self.types) > MAX_TYPES or len(self.relations) > MAX_RELATIONS:
            raise InputError(
                f"There are {len(self.types):,} entity types and {len(self.relations):,} relations, "
                f"and the limits are {MAX_TYPES} and {MAX_RELATIONS}."
            )

    @classmethod
    def of(cls, documents: Iterable[Document], types: Mapping[str, Label], relations: Mapping[str, Label]) -> "Schema":
        """A type or a relation that has no label in `types` or `relations` is its own name."""
        kinds, seen, symmetric, nested, across = set[str](), set[tuple[str, str, str]](), set[str](), False, False
        examples, within_one, context = Counter[str](), Counter[str](), False
        for document in documents:
            kinds.update(mention.type or UNTYPED for mention in document.mentions)
            seen.update((t.head.type or UNTYPED, t.relation, t.tail.type or UNTYPED) for t in document.triples)
            spans = sorted(mention[:2] for mention in document.mentions)
            nested |= any(start < end for (_, end), (start, _) in pairwise(spans))
            symmetric.update(document.symmetric)
            across |= bool(document.entities)
            context = context or len(sentence_spans(document)) > 1
            for fact in with_entities(document).facts:
                examples[fact.relation] += 1
                within_one[fact.relation] += fact.head == fact.tail
        names = sorted({relation for _, relation, _ in seen})
        return cls(
            {name: types.get(name, Label(name)) for name in sorted(kinds)},
            {name: relations.get(name, Label(name)) for name in names},
            frozenset(seen),
            nested,
            frozenset(symmetric.intersection(names)),
            frozenset(name for name, times in within_one.items() if times >= _REFLEXIVE * examples[name]),
            linked=True,
            context=context,
            across=across,
        )

    @property
    def all_types(self) -> dict[str, Label]:
        return {**self.types, **self.background}

    @cached_property
    def favoured(self) -> np.ndarray:
        """(T,) 1 for each type that a described relation may join, and 0 for the others."""
        used = {kind for head, _, tail in self.seen for kind in (head, tail)}
        return np.array([self.described and name in used for name in self.types], np.float32)

    def plausibility(self, unseen: float) -> np.ndarray:
        """(head types, relations, tail types): 1 for what its examples have, and `unseen` for the rest."""
        types, relations = ({name: n for n, name in enumerate(names)} for names in (self.types, self.relations))
        table = np.full((len(types), len(relations), len(types)), unseen, np.float32)
        for head, relation, tail in self.seen:
            table[types[head], relations[relation], types[tail]] = 1
            if relation in self.symmetric:
                table[types[tail], relations[relation], types[head]] = 1
        return table

    def to_json(self) -> dict[str, Any]:
        labels = {part: dict(getattr(self, part)) for part in _LABELS}
        sets = {"seen": sorted(self.seen), "symmetric": sorted(self.symmetric), "reflexive": sorted(self.reflexive)}
        return {
            **labels,
            **sets,
            "allowed": dict(self.allowed),
            **{key: getattr(self, key) for key in ("nested", *_ABILITIES)},
        }

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Schema":
        """An extractor of format 1 has only the first four fields."""
        types, relations, background = ({k: Label(*v) for k, v in saved.get(part, {}).items()} for part in _LABELS)
        seen = frozenset((head, relation, tail) for head, relation, tail in saved["seen"])
        symmetric, reflexive = (frozenset(saved.get(key, ())) for key in ("symmetric", "reflexive"))
        more = {key: saved.get(key, False) for key in _ABILITIES} | {"allowed": saved.get("allowed", {})}
        return cls(types, relations, seen, saved["nested"], symmetric, reflexive, background=background, **more)
