"""Which of a starting model's types and relations a user's are like, judged by what it finds in the annotated texts.

A label such as `CID` says nothing in its name. If the model's `causes` finds its facts, training starts from that.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from trainables.data.documents import UNTYPED, Document, Mention
from trainables.data.entities import with_entities
from trainables.models.extractor.decoding import FLOOR
from trainables.models.extractor.extractor import Extractor
from trainables.models.extractor.schema import Schema
from trainables.support.offload import offload

# Keyed by ("type" or "relation", the user's label, the model's). None on one side counts all of the other's.
Overlaps = Counter[tuple[str, str | None, str | None]]
_ALIKE = 0.3  # the F1 of one label as a stand-in for another, from which it is a better start than a name's words


class Likeness(NamedTuple):
    types: Mapping[str, str] = MappingProxyType({})  # the model's label for each of the user's that it lacks
    relations: Mapping[str, str] = MappingProxyType({})
    unwanted: Collection[str] = ()  # the model's types whose mentions the texts seldom mark

    @classmethod
    def of(cls, each: Iterable[Overlaps], start: Schema) -> "Likeness":
        total = Overlaps()
        for overlaps in each:
            total.update(overlaps)
        types, relations = _alike(total, "type", start.types), _alike(total, "relation", start.relations)
        marked = Counter[str | None]()
        for (kind, own, its), times in total.items():
            marked[its] += times * (kind == "type" and own is not None)
        unwanted = [
            name for name in start.types if 2 * marked[name] <= total["type", None, name] and name not in types.values()
        ]
        return cls(types, relations, unwanted if total else ())


def _alike(total: Overlaps, wanted: str, known: Collection[str]) -> dict[str, str]:
    scored = [
        (2 * shared / (total[kind, own, None] + total[kind, None, its]), own, its)
        for (kind, own, its), shared in total.items()
        if kind == wanted and own and its and own not in known
    ]
    return {own: its for f1, own, its in sorted(scored) if f1 >= _ALIKE}


def found_by(model: Extractor, documents: Sequence[Document], floor: float = FLOOR) -> list[Document]:
    """Annotate them wherever the command offloads such work."""
    return offload(_found_by, model, documents, floor)


def _found_by(device: str | None, model: Extractor, documents: Sequence[Document], floor: float) -> list[Document]:
    return (model.to(device) if device else model).candidates(documents, floor)


def overlaps(true: Document, found: Document) -> Overlaps:
    """Count mentions, and facts between mentions that are marked. A fact that was found counts as its score."""
    true, counts = with_entities(true), Overlaps()
    marked, numbers = sorted(true.mentions, key=lambda mention: mention[:2]), true.entity_numbers
    counts.update(("type", mention.type or UNTYPED, None) for mention in marked)
    for mention in found.mentions:
        owners = [None, *(one.type or UNTYPED for one in overlapping(marked, mention)[-1:])]
        counts.update(("type", own, mention.type or UNTYPED) for own in owners)
    relations: dict[tuple[int, int], list[str]] = {}
    for head, relation, tail, _ in true.facts:
        relations.setdefault((head, tail), []).append(relation)
        counts["relation", relation, None] += 1
    ends = [
        next((numbers[one][0] for m in entity.mentions for one in overlapping(marked, m)), None)
        for entity in found.entities
    ]
    for fact in found.facts:
        if (one := ends[fact.head]) is not None and (other := ends[fact.tail]) is not None:
            counts.update(
                {("relation", own, fact.relation): fact.score for own in (None, *relations.get((one, other), ()))}
            )
    return counts


def overlapping(mentions: Sequence[Mention], other: Mention) -> list[Mention]:
    """Return those of the mentions, which are in order, that share a character with the other."""
    after = bisect_left(mentions, (other.end,))
    return [one for one in mentions[max(0, after - 3) : after] if one.end > other.start]
