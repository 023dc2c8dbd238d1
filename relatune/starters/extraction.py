"""What the extractor's starter learns from, and in which order. Its README lists the sources."""

import json
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import torch

from relatune.starters.corpus import DATES, SYMMETRIC
from relatune.starters.texts.corpora import docred_documents, litbank_documents, tagged_sentences
from relatune.starters.texts.wikipedia import Article, after_another, genders_in
from relatune.starters.texts.written import Writer, read_lists
from trainables.data.anaphors import TRACED, is_anaphor
from trainables.data.corpus import Label
from trainables.data.documents import Document, Mention
from trainables.data.pairs import pair_document
from trainables.data.rng import EpisodeRng
from trainables.evaluation.labelled import LabelledTexts
from trainables.formats.sources import load_corpus
from trainables.methods.base import Weights
from trainables.models.extractor.network import Labels, Network
from trainables.models.extractor.passages import Reader
from trainables.models.extractor.schema import Schema
from trainables.recipes.extractor.examples import Coverage, Example, examples_of
from trainables.recipes.extractor.task import ExtractionTask
from trainables.training.config import Config

TYPES = {
    "PER": Label("person", "the name of a man or a woman, people"),
    "ORG": Label("organisation", "a company, agency, party, team, band, school or other organization"),
    "LOC": Label("location", "a country, city, region, river, building or other place"),
    "TIME": Label("time", "a date, day, year or period"),
    "NUM": Label("number", "a quantity, amount, price or percentage"),
    "MISC": Label("other", "the title of a work, event, award, language or law"),
}
FINER_TYPES = (  # which DocRED calls MISC, or does not mark
    Label("product", "a device, vehicle, weapon, software or brand"),
    Label("drug", "a medicine, chemical or compound"),
    Label("disease", "an illness, disorder, symptom or side effect"),
    Label("method", "a technique, algorithm, model or procedure"),
)
HELD_OUT, HELD_OUT_OF_LITBANK = 40, 10  # documents; those of Re-DocRED fit the threshold
FROM_FEWREL = 100  # sentences of each relation
MIN_FACTS = 10  # of a relation
_DOCRED_COVERAGE = 0.4  # of the facts that Re-DocRED's revision found
_WRITTEN = {"business": 1500, "medicine": 1500, "science": 300}  # passages
_PRODUCTS, _WORKS, _FULLY_LINKED = 1200, 500, 30  # sentences with a product, with a work, and passages of LitBank
_ALONE = 3000, 1000  # sentences of Re-DocRED, and written ones, that are also read without their context
_LABEL_DROPOUT = 0.3
_DRUG = re.compile(r"\S{3,}(ine?|ol|ole|one|ide|ate|ib|mab|vir|am|il|an|ene|ium|ens?|oids?|acid)$", re.IGNORECASE)
_TAGS = {"other_disease": "disease", "Disease": "disease", "Symptom": "disease", "Medication/Vaccine": "drug"}
_FINER = {label.name: 0.5 for label in FINER_TYPES}
_UNTYPED = dict.fromkeys([*(label.name for label in TYPES.values()), *_FINER], 1.0)
_OF_WRITTEN = Coverage({"number": 0.7, "time": 0.7, "location": 0.5, "other": 0.5}, relations=0.9, anaphors=True)
_ENTITIES_ONLY = Coverage(_UNTYPED, relations=0.0, facts=False, links=False)
Source = tuple[Sequence[Document], Coverage]


@dataclass(frozen=True, eq=False)
class StarterTexts:
    """Types and relations go by their English names."""

    revised: Sequence[Document]  # Re-DocRED's articles, with nearly all their facts
    articles: Sequence[Document]  # DocRED's
    pairs: Sequence[Document]  # FewRel's, with one pair marked
    written: Sequence[Document]
    others: Sequence[Source]  # with no relations
    held_out: LabelledTexts
    labels: Mapping[str, Label]  # of the relations

    @classmethod
    def read(cls, fewrel: Path, redocred: Path, docred: Path, entities: Path) -> "StarterTexts":
        names = json.loads((fewrel / "pid2name.json").read_bytes())
        labels = DATES | {relation: Label(*texts) for relation, texts in names.items()}
        revised = list(docred_documents(redocred / "dev_revised.json"))
        titles = {document.source for document in revised}
        articles = [document for document in docred_documents(docred) if document.source not in titles]
        draw, pairs, seen = random.Random(0), list(load_corpus(str(fewrel))[1]), Counter[str | None]()
        draw.shuffle(revised)
        draw.shuffle(pairs)
        marked = [pair_document(p, None) for p in pairs if seen.update([p.relation]) or seen[p.relation] <= FROM_FEWREL]
        sizes = Counter(fact.relation for one in (*revised, *articles, *marked) for fact in one.listed or one.triples)
        kept = {key: label.name for key, label in labels.items() if sizes[key] >= MIN_FACTS}
        revised, articles, marked = (
            list(LabelledTexts.of("", (in_english(document, kept) for document in part)).documents)
            for part in (revised, articles, marked)
        )
        lists = read_lists()
        others = [*_tagged(entities, lists, draw), *_fiction(entities / "litbank" / "coref-conll.tar.gz")]
        symmetric = (*revised[0].symmetric, "competitor")
        fields = (field for field, size in _WRITTEN.items() for _ in range(size))
        written = [Writer(lists, draw).passage(field)._replace(symmetric=symmetric) for field in fields]
        described = {name: Label(name, text) for name, text in (line.split(": ") for line in lists["relations"])}
        described |= {name: labels[key] for key, name in kept.items()}
        held_out = LabelledTexts("Re-DocRED", revised[:HELD_OUT])
        return cls(revised[HELD_OUT:], articles, marked, written, others, held_out, described)

    @property
    def schema(self) -> Schema:
        """The relations that only FewRel has may join any types. A finer type may do what `other` does."""
        types = {label.name: label for label in (*TYPES.values(), *FINER_TYPES)}
        typed = Schema.of([*self.revised, *self.articles, *self.written], types, self.labels)
        more = sorted({t.relation for document in self.pairs for t in document.triples} - typed.relations.keys())
        like = {name: [name, *_FINER] if name == "other" else [name] for name in typed.types}
        seen = {(head, name, tail) for one, name, other in typed.seen for head in like[one] for tail in like[other]}
        seen |= {(head, name, tail) for name in more for head in types for tail in types}
        relations = {name: self.labels[name] for name in sorted([*typed.relations, *more])}
        return replace(
            typed, types=types, relations=relations, seen=frozenset(seen), nested=False, reflexive=frozenset()
        )

    def examples(self, reader: Reader, passes: int, seed: int) -> list[Example]:
        """Give them in the order of training. Re-DocRED's come `passes` times. The best labels come mostly late."""
        draw = random.Random(seed)

        def read(documents: Iterable[Document], coverage: Coverage) -> list[Example]:
            return [example for document in documents for example in examples_of(document, reader, coverage)]

        revised = read(self.revised, Coverage(_FINER, "other"))
        articles = read(self.articles, Coverage(_FINER, "other", _DOCRED_COVERAGE))
        genders, articles = genders_in([*revised, *articles]), articles + articles[: len(articles) // 2]
        revised, articles = (
            [Article(one, genders).with_anaphors(draw) for one in part] for part in (revised * passes, articles)
        )
        joined = len(articles) // 12
        articles[: 2 * joined] = map(after_another, articles[:joined], articles[joined : 2 * joined])
        others = [one for source in [(self.pairs, _ENTITIES_ONLY), *self.others] for one in read(*source)]
        written = read(self.written, _OF_WRITTEN)
        timed = [(draw.random() ** 0.6, one) for one in revised] + [(0.88 * draw.random(), one) for one in articles]
        timed += [(draw.random() ** 0.35, one) for one in written]
        # Without these, every lone sentence would be FewRel's, and would be expected to have one of its relations.
        for part, size in zip((revised[: len(self.revised)], written), _ALONE, strict=True):
            sentences = [one for example in part for one in _sentences(example)]
            timed += [(1 - 0.1 * draw.random(), one) for one in draw.sample(sentences, min(size, len(sentences)))]
        return [one for _, one in sorted(timed + [(draw.random(), one) for one in others], key=lambda item: item[0])]


def _sentences(example: Example) -> Iterator[Example]:
    """Yield each sentence that has two entities, alone, with the facts between them."""
    for passage in example.passages:
        if len(entities := {mark.entity for mark in passage.mentions if not mark.traced}) > 1:
            facts = [fact for fact in example.facts if fact[0] in entities and fact[2] in entities]
            yield Example([passage], example.coverage, (), facts, facts)


def in_english(document: Document, relations: Mapping[str, str]) -> Document:
    """Give DocRED's types and Wikidata's ids their names, and leave out any relation that has none."""

    def named(mention: Mention) -> Mention:
        return mention._replace(type=TYPES[mention.type].name if mention.type in TYPES else None)

    triples = (one for one in document.triples if one.relation in relations)
    return document._replace(
        mentions=tuple(map(named, document.mentions)),
        triples=tuple(
            t._replace(head=named(t.head), relation=relations[t.relation], tail=named(t.tail)) for t in triples
        ),
        entities=tuple(one._replace(mentions=tuple(map(named, one.mentions))) for one in document.entities),
        listed=tuple(
            one._replace(relation=relations[one.relation]) for one in document.listed if one.relation in relations
        ),
        symmetric=tuple(sorted(relations[key] for key in SYMMETRIC if key in relations)),
    )


def _tagged(folder: Path, lists: dict[str, list[str]], draw: random.Random) -> Iterator[Source]:
    """Each file tags only some types. Their names of companies, places and products are added to the `lists`."""
    products = list[Document]()
    files = {"fewnerd/big_test.txt.gz": {"drug": 0.3}, "fewnerd/dev.txt.gz": {"disease": 0.3}}
    files |= {"fewnerd/test.txt.gz": {"disease": 0.3}, "multiconer2/en-train90.conll.gz": {"drug": 0.5, "disease": 0.5}}
    slots = {
        "organization_company": "company",
        "location_GPE": "place",
        "product_software": "product",
        "product_other": "product",
    }
    for file, unmarked in files.items():
        sentences = list(tagged_sentences(folder / file))
        for words, kind in ((one.words(mention), mention.type) for one in sentences for mention in one.mentions):
            if kind in slots and re.fullmatch(r"[A-Z][\w ]{3,30}", words):
                lists.setdefault(slots[kind], []).append(words)
        typed = [one._replace(mentions=tuple(_finer(one))) for one in sentences]
        medical = [one for one in typed if any(mention.type in ("drug", "disease") for mention in one.mentions)]
        yield 2 * medical, _ENTITIES_ONLY._replace(unmarked=_UNTYPED | {"method": 0.7} | unmarked)
        products += typed
    for kind, size in (("product", _PRODUCTS), ("other", _WORKS)):
        chosen = draw.sample([one for one in products if any(m.type == kind for m in one.mentions)], size)
        yield chosen, _ENTITIES_ONLY._replace(unmarked=_UNTYPED | _FINER | {"product": 0.8})
    lists |= {slot: sorted(set(lists[slot])) for slot in slots.values()}


def _finer(sentence: Document) -> Iterator[Mention]:
    for mention in sentence.mentions:
        tag = mention.type or ""
        if tag in _TAGS or (tag == "other_medical" and _DRUG.search(sentence.words(mention))):
            yield mention._replace(type=_TAGS.get(tag, "drug"))
        elif tag.startswith(("product_", "art_", "event_")):
            yield mention._replace(type="product" if tag.startswith("product_") else "other")


def _fiction(archive: Path) -> Iterator[Source]:
    """The extractor finds names, so mostly only those are mentions. Some passages keep all, to teach it to link any."""
    documents = list(litbank_documents(archive))[HELD_OUT_OF_LITBANK:]

    def with_mentions(document: Document, names_only: bool) -> Document:
        words = ((mention, document.words(mention)) for mention in document.mentions)
        kept = (
            m
            for m, name in words
            if (name.istitle() and not is_anaphor(name) if names_only else name.lower() not in TRACED)
        )
        return document._replace(mentions=tuple(kept))

    linked = _ENTITIES_ONLY._replace(links=True, anaphors=True)
    yield [with_mentions(document, True) for document in documents], linked
    yield [with_mentions(document, False) for document in documents[:_FULLY_LINKED]], linked


class PretrainingTask(ExtractionTask):
    """A label is known only by a random part of its words, so that the network learns to read new ones."""

    pretraining: ClassVar = True

    def build(self, config: Config, learned: Weights | None = None) -> Network:
        network = super().build(config)
        for labels in (network.types, network.relations):
            labels.offsets.requires_grad_(False)
        if learned:
            network.restore(learned)
        return network

    def labels(self, network: Network, rng: EpisodeRng) -> Labels:
        first = rng.split(1)[0]
        masks = (
            first.dropout(name, torch.ones_like(labels.labels["weights"], device=self.on), _LABEL_DROPOUT)
            for name, labels in (("types", network.types), ("relations", network.relations))
        )
        return network.labels(*masks)
