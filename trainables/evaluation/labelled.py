"""Test sets, which are pairs with their true relations or texts with all of theirs, and how they are stored."""

import json
import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from trainables.data.corpus import Instance, Label
from trainables.data.documents import Document, Mention, Triple, document_from_json, document_to_json
from trainables.data.entities import with_entities
from trainables.data.pairs import NONE_LABEL, split_document
from trainables.data.sentences import sentence_spans
from trainables.formats.readers import checked_none_label, read_pairs, read_texts
from trainables.formats.readers.columns import USUAL_COLUMNS, Columns
from trainables.support.errors import InputError, count, unknown
from trainables.support.files import read_versioned, reading

FORMAT = 2  # a set that has no entities and no symmetric relation is still written as format 1
_ACROSS_BY_DESIGN = 0.05  # a smaller share of triples across sentences comes from sentences that were split wrongly
log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class LabelledPairs:
    """Each pair has one or more labels. Those in `none_labels` say that it has no relation."""

    name: str  # of the file
    pairs: Sequence[Instance]  # with no relation, and their tokens as tuples
    labels: Sequence[frozenset[str]]
    none_labels: frozenset[str] = frozenset()
    across_sentences: int = 0  # relations that the file has, and that no pair within a sentence can hold

    @classmethod
    def read(
        cls,
        path: Path,
        columns: Columns = USUAL_COLUMNS,
        skip_bad_rows: bool = False,
        none_label: str | None = None,
        usual_none_label: str | None = None,
    ) -> "LabelledPairs":
        """Return a table of pairs, or every ordered pair of an annotated text's sentences.

        A table must have `none_label`. Without that, the none label is the first that the file has of
        `usual_none_label`, which is a model's own, and `no_relation`.
        """
        none_label = checked_none_label(none_label)
        candidates = [none_label] if none_label else [usual_none_label or NONE_LABEL, NONE_LABEL]
        read = read_pairs(path, columns, skip_bad_rows, candidates[0])
        found = cls.of(path.name, (record.instance for record in read.records))
        if none_label and not read.annotated and none_label not in found.relations:
            raise unknown("none label", none_label, found.relations)
        found = found.with_none(next((label for label in candidates if label in found.relations), none_label))
        if not found.relations:
            raise InputError(f"No pair in {path.name} has a relation, so it cannot measure F1.")
        return replace(found, across_sentences=read.across_sentences)

    @classmethod
    def of(cls, name: str, instances: Iterable[Instance]) -> "LabelledPairs":
        """Instances that differ only in their relation are one pair. An exact repeat counts again."""
        labels: dict[tuple[Instance, int], set[str]] = {}
        seen = Counter[tuple[Instance, str]]()
        for instance in instances:
            pair, label = instance._replace(relation=None, tokens=tuple(instance.tokens)), str(instance.relation)
            seen[pair, label] += 1
            labels.setdefault((pair, seen[pair, label]), set()).add(label)
        return cls(name, [pair for pair, _ in labels], [frozenset(pair_labels) for pair_labels in labels.values()])

    def with_none(self, *labels: str | None) -> "LabelledPairs":
        """Make these labels mean no relation too."""
        return replace(self, none_labels=self.none_labels.union(filter(None, labels)))

    @cached_property
    def true(self) -> list[frozenset[str]]:
        return [labels - self.none_labels for labels in self.labels]

    @cached_property
    def relations(self) -> list[str]:
        return sorted(frozenset[str]().union(*self.true))

    @cached_property
    def sentences(self) -> list[Sequence[str]]:
        return list(dict.fromkeys(pair.tokens for pair in self.pairs))

    @property
    def unrelated(self) -> int:
        return self.true.count(frozenset())

    @property
    def description(self) -> str:
        return f"{count(len(self.pairs), 'pair')} in {count(len(self.sentences), 'sentence')} of {self.name}"

    def to_json(self) -> str:
        numbers = {tokens: number for number, tokens in enumerate(self.sentences)}
        rows = [
            {"sentence": numbers[pair.tokens], "head": pair.head, "tail": pair.tail, "labels": sorted(labels)}
            | {"head_type": pair.head_type, "tail_type": pair.tail_type}
            for pair, labels in zip(self.pairs, self.labels, strict=True)
        ]
        about = {"name": self.name, "none_labels": sorted(self.none_labels), "across_sentences": self.across_sentences}
        return json.dumps({"format": 1, **about, "sentences": self.sentences, "pairs": rows})

    @classmethod
    def load(cls, path: Path) -> "LabelledPairs":
        saved = read_versioned(path, FORMAT)
        with reading(path):
            sentences, rows = [tuple(tokens) for tokens in saved["sentences"]], saved["pairs"]
            pairs = [
                Instance(None, sentences[r["sentence"]], (*r["head"],), (*r["tail"],), r["head_type"], r["tail_type"])
                for r in rows
            ]
            labels = [frozenset(row["labels"]) for row in rows]
            return cls(saved["name"], pairs, labels, frozenset(saved["none_labels"]), saved["across_sentences"])


@dataclass(frozen=True, eq=False)
class LabelledTexts:
    """No two documents have the same text. Only one that has entities may have triples across sentences."""

    name: str  # of the file
    documents: Sequence[Document]
    labels: Mapping[str, Label] = field(default_factory=dict)  # of the relations that the file describes
    across_sentences: int = 0  # relations that the file has, and that were left out
    pooled: bool = False  # its facts name no document, so each counts once, wherever it is found
    table: Mapping[str, Any] | None = None  # what was found of the table of facts that it was just read from

    @classmethod
    def read(
        cls,
        path: Path,
        columns: Columns = USUAL_COLUMNS,
        skip_bad_rows: bool = False,
        none_label: str | None = None,
        usual_none_label: str | None = None,
    ) -> "LabelledTexts":
        """In a table of pairs, the rows of one sentence are one document."""
        none_label = checked_none_label(none_label) or usual_none_label or NONE_LABEL
        documents, labels, annotated = read_texts(path, columns, skip_bad_rows, none_label)
        if not annotated:
            log.warning("%s is a table of pairs. Any entity or relation that it leaves out counts as none.", path.name)
        found = cls.of(path.name, documents, labels, none_label)
        if not found.relations:
            raise InputError(f"No text of {path.name} has a relation between two of its entities.")
        return found

    @classmethod
    def of(
        cls,
        name: str,
        documents: Iterable[Document],
        labels: Mapping[str, Label] | None = None,
        none_label: str = NONE_LABEL,
    ) -> "LabelledTexts":
        """The texts have facts if any groups its mentions, or if many of their triples cross sentences."""
        joined: dict[str, Document] = {}
        for document in documents:
            first = joined.setdefault(document.text, document._replace(mentions=(), triples=()))
            related = tuple(triple for triple in document.triples if triple.relation != none_label)
            joined[document.text] = first._replace(
                mentions=first.mentions + document.mentions, triples=first.triples + related
            )
        tidied = [_tidied(document, none_label) for document in joined.values()]
        across = sum(len(triples) for _, triples in tidied)
        within = sum(len(document.triples) for document, _ in tidied)
        if any(document.entities for document, _ in tidied) or across > _ACROSS_BY_DESIGN * (within + across):
            whole = [with_entities(one._replace(triples=(*one.triples, *more))) for one, more in tidied]
            return cls(name, whole, labels or {})
        return cls(name, [document for document, _ in tidied], labels or {}, across)

    def with_none(self, *labels: str | None) -> Self:
        """Texts hold only their related pairs, so further none labels change nothing."""
        return self

    @cached_property
    def relations(self) -> list[str]:
        return sorted({triple.relation for document in self.documents for triple in document.triples})

    @cached_property
    def has_facts(self) -> bool:
        return any(document.entities for document in self.documents)

    @cached_property
    def is_reviewed(self) -> bool:
        """Whether it has a person's decisions on what a model found."""
        return any(document.reviewed for document in self.documents)

    @cached_property
    def fact_count(self) -> int:
        if not self.pooled:
            return sum(len(with_entities(document).facts) for document in self.documents)
        return len({(d.entities[h].name, r, d.entities[t].name) for d in self.documents for h, r, t, _ in d.facts})

    @cached_property
    def symmetric(self) -> frozenset[str]:
        return frozenset(relation for document in self.documents for relation in document.symmetric)

    def with_symmetric(self, relations: Iterable[str]) -> "LabelledTexts":
        symmetric = tuple(sorted(self.symmetric.union(relations).intersection(self.relations)))
        return replace(self, documents=[document._replace(symmetric=symmetric) for document in self.documents])

    @cached_property
    def sentences(self) -> list[str]:
        return [document.text[start:end] for document in self.documents for start, end in sentence_spans(document)]

    @property
    def description(self) -> str:
        if self.has_facts:
            return f"{count(self.fact_count, 'fact')} in {count(len(self.documents), 'document')} of {self.name}"
        triples = sum(len(document.triples) for document in self.documents)
        return f"{count(triples, 'triple')} in {count(len(self.sentences), 'sentence')} of {self.name}"

    def to_json(self) -> str:
        about = {"name": self.name, "labels": dict(self.labels), "across_sentences": self.across_sentences}
        about |= {"pooled": True} if self.pooled else {}
        version = FORMAT if self.has_facts or self.symmetric else 1
        return json.dumps({"format": version, **about, "documents": [*map(document_to_json, self.documents)]})

    @classmethod
    def load(cls, path: Path) -> "LabelledTexts":
        saved = read_versioned(path, FORMAT)
        with reading(path):
            labels = {relation: Label(*texts) for relation, texts in saved["labels"].items()}
            documents = [*map(document_from_json, saved["documents"])]
            return cls(saved["name"], documents, labels, saved["across_sentences"], saved.get("pooled", False))


def _tidied(document: Document, none_label: str) -> tuple[Document, list[Triple]]:
    """Make one mention of those that have the same words. Also return the triples across sentences.

    A symmetric relation within one entity, such as brat's `Equiv`, only says that it is one.
    """
    sentences, across, _ = split_document(document)
    mentions = {mention[:2]: mention for sentence in sentences for mention in sentence.entities.values()}

    def kept(mention: Mention) -> Mention:
        return mentions.get(mention[:2], mention)

    within = [
        Triple(sentence.entities[head], relation, sentence.entities[tail])
        for sentence in sentences
        for (head, tail), relations in sentence.relations.items()
        for relation in relations
    ]
    entities = tuple(one._replace(mentions=tuple(dict.fromkeys(map(kept, one.mentions)))) for one in document.entities)
    listed = tuple(fact for fact in document.listed if fact.relation != none_label and fact.head != fact.tail)
    document = document._replace(mentions=tuple(mentions.values()), tokens=(), entities=entities, listed=listed)
    numbers = document.entity_numbers

    def is_stated(triple: Triple) -> bool:
        is_one_entity = triple.head in numbers and numbers[triple.head] == numbers.get(triple.tail)
        return not (is_one_entity and triple.relation in document.symmetric)

    across = [*filter(is_stated, (one._replace(head=kept(one.head), tail=kept(one.tail)) for one in across))]
    return document._replace(triples=tuple(filter(is_stated, within))), across


TestSet = LabelledPairs | LabelledTexts
