"""The texts that the extractor's starter learns from. Its README lists the sources."""

import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from relatune.starters.corpus import DATES, SYMMETRIC
from relatune.starters.texts.corpora import docred_documents, knowledgenet_passages, litbank_documents, tagged_sentences
from relatune.starters.texts.lexicon import Kind, read_kinds
from relatune.starters.texts.parsed import Statement, names_in, statements
from relatune.starters.texts.written import Writer, read_lists
from trainables.data.anaphors import TRACED, is_anaphor
from trainables.data.corpus import Label
from trainables.data.documents import Document, Mention
from trainables.data.pairs import pair_document
from trainables.evaluation.labelled import LabelledTexts
from trainables.formats.sources import load_corpus
from trainables.models.extractor.schema import Schema
from trainables.recipes.extractor.examples import Coverage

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
    Label("term", "a technical word, such as a gene, species, material, crime, job or flaw"),
)
LABELS = {label.name: label for label in (*TYPES.values(), *FINER_TYPES)}
FINER = {label.name: 0.5 for label in FINER_TYPES} | {"term": 0.9}  # the share of each that DocRED does not mark
UNMARKED = dict.fromkeys(LABELS, 1.0)
ENTITIES_ONLY = Coverage(UNMARKED, relations=0.0, facts=False, links=False)
HELD_OUT, HELD_OUT_OF_LITBANK = 40, 10  # documents; those of Re-DocRED fit the threshold
MIN_FACTS = 10  # of a relation
_WRITTEN = {"business": 1000, "medicine": 1500, "science": 300}  # passages
_OF_A_KIND, _FULLY_LINKED = 200, 30  # tagged sentences, and passages of LitBank
_DRUG = re.compile(r"\S{3,}(ine?|ol|ole|one|ide|ate|ib|mab|vir|am|il|an|ene|ium|ens?|oids?|acid)$", re.IGNORECASE)
_TAGGED = {  # each file, and the share of drugs or of diseases that it lacks, if it tags them
    "fewnerd/big_test.txt.gz": {"drug": 0.3},
    "fewnerd/dev.txt.gz": {"disease": 0.3},
    "fewnerd/test.txt.gz": {"disease": 0.3},
    "multiconer2/en-train90.conll.gz": {"drug": 0.5, "disease": 0.5},
}
Source = tuple[Sequence[Document], Coverage]
Parser = Callable[[Iterable[str]], Iterable[Any]]  # gives spaCy's documents


@dataclass(frozen=True, eq=False)
class StarterTexts:
    """Relations go by their English names. A mention's type is one of the starter's, or a kind of `kinds.txt`."""

    revised: Sequence[Document]  # Re-DocRED's articles, with nearly all their facts
    articles: Sequence[Document]  # DocRED's
    pairs: Sequence[Document]  # FewRel's, with one pair marked
    checked: Mapping[str, Sequence[Document]]  # KnowledgeNet's sentences, by the relation that each is complete for
    parsed: Sequence[Statement]
    written: Sequence[Document]
    tagged: Sequence[Source]  # with no relations
    fiction: Sequence[Source]  # likewise
    held_out: LabelledTexts
    labels: Mapping[str, Label]  # of the relations that the starter finds with no table
    lists: Mapping[str, Sequence[str]]  # of names and words, for a `Writer`

    @classmethod
    def read(
        cls, fewrel: Path, redocred: Path, docred: Path, knowledgenet: Path, entities: Path, parse: Parser
    ) -> "StarterTexts":
        names = json.loads((fewrel / "pid2name.json").read_bytes())
        labels = DATES | {relation: Label(*texts) for relation, texts in names.items()}
        revised = list(docred_documents(redocred / "dev_revised.json"))
        titles = {document.source for document in revised}
        articles = [document for document in docred_documents(docred) if document.source not in titles]
        draw, marked = random.Random(0), [pair_document(pair, None) for pair in load_corpus(str(fewrel))[1]]
        draw.shuffle(revised)
        sizes = Counter(fact.relation for one in (*revised, *articles, *marked) for fact in one.listed or one.triples)
        kept = {key: label.name for key, label in labels.items() if sizes[key] >= MIN_FACTS}
        revised, articles = (
            list(LabelledTexts.of("", (in_english(document, kept) for document in part)).documents)
            for part in (revised, articles)
        )
        kinds, files = read_kinds(), {file: list(tagged_sentences(entities / file)) for file in _TAGGED}
        tagged = {file: [_with_kinds(one, kinds) for one in sentences] for file, sentences in files.items()}
        lists = _lists(kinds, [one for file in _TAGGED if "fewnerd" in file for one in tagged[file]])
        symmetric = (*revised[0].symmetric, "competitor")
        lines = (draw.sample(lists[field], draw.randint(3, 7)) for field, size in _WRITTEN.items() for _ in range(size))
        written = [Writer(lists, draw).passage(some)._replace(symmetric=symmetric) for some in lines]
        described = {name: Label(name, text) for name, text in (line.split(": ") for line in lists["relations"])}
        described |= {name: labels[key] for key, name in kept.items()}
        cased = dict.fromkeys(one.text for file in _TAGGED if "fewnerd" in file for one in files[file])
        parsed = _statements(parse(text for text in cased if 6 <= len(text.split()) <= 40), lists, draw)
        return cls(
            revised[HELD_OUT:],
            articles,
            [in_english(document, kept) for document in marked],
            _checked(knowledgenet, parse),
            parsed,
            written,
            [_sample(tagged[file], unmarked, draw) for file, unmarked in _TAGGED.items()],
            list(_fiction(entities / "litbank" / "coref-conll.tar.gz")),
            LabelledTexts("Re-DocRED", revised[:HELD_OUT]),
            described,
            lists,
        )

    @property
    def schema(self) -> Schema:
        """The relations that only FewRel has may join any types. A finer type may do what `other` does."""
        typed, kinds = Schema.of([*self.revised, *self.articles, *self.written], LABELS, self.labels), read_kinds()
        more = sorted({t.relation for document in self.pairs for t in document.triples} - typed.relations.keys())
        like = {name: [kind.type] for name, kind in kinds.items()} | {name: [name] for name in LABELS}
        like["other"] += FINER
        seen = {(head, name, tail) for one, name, other in typed.seen for head in like[one] for tail in like[other]}
        seen |= {(head, name, tail) for name in more for head in LABELS for tail in LABELS}
        relations = {name: self.labels[name] for name in sorted([*typed.relations, *more])}
        typed = replace(typed, types=LABELS, relations=relations, seen=frozenset(seen))
        return replace(typed, reflexive=frozenset(), nested=False, worded=True)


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


def _with_kinds(sentence: Document, kinds: Mapping[str, Kind]) -> Document:
    """Keep the mentions whose tags belong to a kind."""

    def kind_of(mention: Mention) -> str | None:
        if mention.type == "other_medical":
            return "drug" if _DRUG.search(sentence.words(mention)) else None
        return next((name for name, kind in kinds.items() if mention.type in kind.tags), None)

    return sentence._replace(mentions=tuple(m._replace(type=kind) for m in sentence.mentions if (kind := kind_of(m))))


def _lists(kinds: Mapping[str, Kind], sentences: Iterable[Document]) -> dict[str, list[str]]:
    """Give each kind its names. The written ones are repeated, to make a third of those that are drawn."""
    lists, found = read_lists(), defaultdict[str | None, dict[str, None]](dict)
    for sentence in sentences:
        for mention in sentence.mentions:
            if re.fullmatch(r"\w[\w ]{3,36}", words := sentence.words(mention)):
                found[mention.type][words] = None
    for name, kind in kinds.items():
        own = [*lists.get(name, ()), *kind.examples]
        lists[name] = [*own * max(1, len(found[name]) // max(1, 2 * len(own))), *found[name]]
    return lists


def _sample(sentences: Sequence[Document], unmarked: Mapping[str, float], draw: random.Random) -> Source:
    """Take some sentences of each kind, and all that have a drug or a disease."""
    taken, chosen = Counter[str | None](), []
    for sentence in draw.sample(sentences, len(sentences)):
        if any(m.type in ("drug", "disease") or taken[m.type] < _OF_A_KIND for m in sentence.mentions):
            taken.update(mention.type for mention in sentence.mentions)
            chosen.append(sentence)
    return chosen, ENTITIES_ONLY._replace(unmarked=UNMARKED | dict(unmarked))


def _statements(sentences: Iterable[Any], lists: Mapping[str, Sequence[str]], draw: random.Random) -> list[Statement]:
    names = [f"{draw.choice(lists[first])} {draw.choice(lists['surname'])}" for first in ("man", "woman") * 500]
    names += [name for kind in ("company", "company", "product", "work") for name in draw.choices(lists[kind], k=500)]
    return [statement for sentence in sentences for statement in statements(sentence, names, draw)]


def _checked(file: Path, parse: Parser) -> dict[str, list[Document]]:
    """The file marks only the ends of its facts, so the parser's names are added, to make the unrelated pairs."""
    passages, checked = list(knowledgenet_passages(file)), defaultdict(list)
    for (passage, relations), parsed in zip(passages, parse(passage.text for passage, _ in passages), strict=True):
        names = (Mention(span.start_char, span.end_char) for span in names_in(parsed))
        free = [name for name in names if not any(m.start < name.end and name.start < m.end for m in passage.mentions)]
        for relation in relations if len(passage.text.split()) <= 60 else ():
            checked[relation].append(passage._replace(mentions=tuple(sorted((*passage.mentions, *free)))))
    return dict(checked)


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

    linked = ENTITIES_ONLY._replace(links=True, anaphors=True)
    yield [with_mentions(document, True) for document in documents], linked
    yield [with_mentions(document, False) for document in documents[:_FULLY_LINKED]], linked
