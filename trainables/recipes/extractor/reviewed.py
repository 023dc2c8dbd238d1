"""Passages on which a person has decided, as a starting model can learn from them."""

from collections import Counter, defaultdict
from dataclasses import replace

from trainables.data.documents import UNTYPED, Document, Mention, Triple
from trainables.evaluation.labelled import LabelledTexts
from trainables.models.extractor.schema import Schema

DECISIONS = ".decisions"  # ends the name of a file of such passages


def fitted_to(texts: LabelledTexts, schema: Schema) -> LabelledTexts:
    """Keep only the schema's relations, and give each end of an accepted triple a type that its relation allows."""
    allowed, usual = defaultdict[tuple[str, int], set[str]](set), Counter[str | None]()
    for head, relation, tail in schema.seen:
        allowed[relation, 0].add(head)
        allowed[relation, 1].add(tail)
    usual.update(end.type for document in texts.documents for triple in document.triples for end in triple[:3:2])

    def fitted(document: Document) -> Document:
        numbers, types = document.entity_numbers, dict[int, str]()
        for head, relation, tail, _ in document.triples:
            for place, end in enumerate((head, tail)):
                if (own := allowed[relation, place]) and (end.type or UNTYPED) not in own:
                    types[numbers[end][0]] = max(sorted(own), key=lambda name: usual[name])
        return _retyped(document, types, schema) if document.reviewed else document

    return replace(texts, documents=[*map(fitted, texts.documents)])


def _retyped(document: Document, types: dict[int, str], schema: Schema) -> Document:
    """`types` has the new types of some entities, by their numbers."""
    new = {
        mention: mention._replace(type=types.get(number, mention.type))
        for number, entity in enumerate(document.entities)
        for mention in entity.mentions
    }

    def kept(triples: tuple[Triple, ...]) -> tuple[Triple, ...]:
        return tuple(Triple(new[t.head], t.relation, new[t.tail]) for t in triples if t.relation in schema.relations)

    def each(mentions: tuple[Mention, ...]) -> tuple[Mention, ...]:
        return tuple(new[mention] for mention in mentions)

    return document._replace(
        mentions=each(document.mentions),
        triples=kept(document.triples),
        rejected=kept(document.rejected),
        entities=tuple(one._replace(mentions=each(one.mentions)) for one in document.entities),
    )
