"""Episodes for the extractor's starter. Each is a table of relations as a user might write it, and texts to match."""

import random
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from relatune.starters.extraction import ENTITIES_ONLY, FINER, LABELS, UNMARKED, StarterTexts
from relatune.starters.texts.lexicon import Phrase, Relation, read_annotated, read_kinds, read_relations
from relatune.starters.texts.parsed import Statement
from relatune.starters.texts.rewording import Rewording
from relatune.starters.texts.sentences import Composer
from relatune.starters.texts.wikipedia import Article, after_another, genders_in
from relatune.starters.texts.written import Writer
from trainables.data.corpus import Label
from trainables.data.documents import Document
from trainables.formats.readers.relations import RelationSpec
from trainables.models.extractor.passages import Reader
from trainables.recipes.extractor.examples import Coverage, Example, Numbered, examples_of

# Never trained on, so that the settings and the threshold are chosen on relations that are new to the starter.
HELD_OUT_FIELDS = ("sport",)
HELD_OUT_WRITTEN = (
    *("lobby", "downgrade", "bribe", "testify against", "kidnap", "interview", "annex", "boycott", "translate"),
    *("phosphorylate", "corrode", "orbit", "take down*", "enforce", "worsen", "outsource to"),
)
HELD_OUT_OF_FEWREL = ("crosses", "military rank", "main subject", "architect", "occupant", "nominated for")
_HELD_OUT_VERBS = 16  # one in so many
_OF_DOCRED = Coverage(FINER, {"other": FINER}, others=True)
_DOCRED_COVERAGE = 0.4  # of the facts that Re-DocRED's revision found
_OF_WRITTEN = Coverage({"number": 0.7, "time": 0.7, "location": 0.5, "other": 0.5, "term": 0.7}, anaphors=True)
_OF_SENTENCES = Coverage(UNMARKED, relations=0.85, facts=False, links=False, others=True, spans=False)


class Row(NamedTuple):
    """A row of an episode's table, and the relation of the texts that it means."""

    spec: RelationSpec
    relation: str
    turned: bool = False


class Episode(NamedTuple):
    """The examples' relations are the numbers of rows, as text. Any other is a relation that the table lacks."""

    rows: Sequence[Row]
    types: Mapping[str, Label]
    examples: Sequence[Example]


class Episodes:
    """With `held_out`, it draws only on the relations that training leaves out."""

    def __init__(self, texts: StarterTexts, reader: Reader, held_out: bool = False) -> None:
        self.texts, self.reader, self.kinds = texts, reader, read_kinds()
        self.wikidata, self.knowledgenet = read_annotated("Wikidata"), read_annotated("KnowledgeNet")
        self.written = {
            key: one
            for key, one in read_relations().items()
            if (one.field in HELD_OUT_FIELDS or one.phrases[0].text in HELD_OUT_WRITTEN) == held_out
        }
        self.pairs, self.parsed = defaultdict[str, list[Document]](list), defaultdict[str, list[Statement]](list)
        for document in texts.pairs:
            if document.triples and (document.triples[0].relation in HELD_OUT_OF_FEWREL) == held_out:
                self.pairs[document.triples[0].relation].append(document)
        for statement in texts.parsed:
            if (zlib.crc32(_stem(statement.phrase).encode()) % _HELD_OUT_VERBS == 0) == held_out:
                self.parsed[statement.phrase].append(statement)

    def episode(self, source: str, draw: random.Random) -> Episode:
        """`source` names one of the methods below."""
        make: Callable[[random.Random], tuple[list[Row], list[Example]]] = getattr(self, source)
        rows, examples = make(draw)
        found = sorted({mark.type or "" for one in examples for passage in one.passages for mark in passage.mentions})
        finer = [name for name in self.kinds if name not in LABELS]
        wanted = [name for name in finer if draw.random() < (0.5 if name in found else 0.05)]
        types = LABELS | {name: self._type_label(name, draw) for name in wanted}
        return Episode(rows, types, [self._typed(_for_table(example, rows), types) for example in examples])

    def _type_label(self, name: str, draw: random.Random) -> Label:
        kind = self.kinds[name]
        return Label(draw.choice([*kind.names, kind.names[0]]), draw.choice(["", *kind.descriptions]))

    def _typed(self, example: Example, types: Mapping[str, Label]) -> Example:
        """A kind that the episode does not ask for becomes its type. A type may stand for any of its kinds."""
        coarse = {name: kind.type for name, kind in self.kinds.items() if name not in types}
        finer = {name: self.kinds[name].type for name in types if name not in LABELS}
        coverage, passages = (
            example.coverage,
            [
                passage._replace(mentions=[m._replace(type=coarse.get(m.type or "", m.type)) for m in passage.mentions])
                for passage in example.passages
            ],
        )
        unmarked = {**coverage.unmarked, **{name: coverage.unmarked.get(own, 0.0) for name, own in finer.items()}}
        vague = {
            name: [*(own := coverage.vague.get(name, ())), *(kind for kind in finer if finer[kind] in (name, *own))]
            for name in (LABELS if coverage.vague else ())
        }
        return example._replace(passages=passages, coverage=coverage._replace(unmarked=unmarked, vague=vague))

    def _row(self, key: str, relation: Relation, draw: random.Random) -> Row:
        reworded = Rewording(relation, self.kinds, draw)
        return Row(reworded.spec, key, reworded.turned)

    def _wikidata_row(self, name: str, draw: random.Random) -> Row:
        if name in self.wikidata and draw.random() < 0.6:
            return self._row(name, self.wikidata[name], draw)
        return Row(builtin_spec(self.texts.labels[name]), name)

    def _examples(self, documents: Iterable[Document], coverage: Coverage) -> list[Example]:
        return [example for document in documents for example in examples_of(document, self.reader, coverage)]

    def composed(self, draw: random.Random) -> tuple[list[Row], list[Example]]:
        """Most of its relations join the same kinds, and some that the texts state are not in the table."""
        chosen = dict([draw.choice(list(self.written.items()))])
        (first,) = chosen.values()
        for key, one in draw.sample(list(self.written.items()), len(self.written)):
            is_like = {*one.heads} & {*first.heads} and {*one.tails} & {*first.tails}
            is_implied = any(one.phrases[0].text in other.implies for other in chosen.values())
            is_near = not {*first.heads, *first.tails}.isdisjoint(
                one.heads
            )  # a clause of the same sentence may state it
            fits = is_implied or (draw.random() < (0.7 if is_like else 0.04 if is_near else 0.005) and len(chosen) < 9)
            if fits and key not in chosen and not any(one.overlaps(other) for other in chosen.values()):
                chosen[key] = one
        mutual, documents = tuple(key for key, one in chosen.items() if one.mutual), []
        for size in (1, 1, 1, 1, 1, 2, 2, 2, 3, 4):
            lines, topic = [], None
            for _ in range(size):
                line, topic = Composer(chosen, self.kinds, draw).line(topic if draw.random() < 0.85 else None)
                lines.append(line)
            documents.append(Writer(self.texts.lists, draw).passage(lines)._replace(symmetric=mutual))
        rows = [self._row(key, one, draw) for key, one in chosen.items() if one is first or draw.random() < 0.85]
        return rows, self._examples(documents, _OF_WRITTEN)

    def parses(self, draw: random.Random) -> tuple[list[Row], list[Example]]:
        phrases = {_stem(one): one for one in draw.choices(list(self.parsed), cum_weights=self._weights, k=13)}.values()
        rows = [self._row(one, Relation([""], [""], [Phrase(one)], draw.random() < 0.6), draw) for one in phrases]
        chosen = (
            one for phrase in phrases for one in draw.sample(self.parsed[phrase], min(2, len(self.parsed[phrase])))
        )
        triples = ((one.passage, [(head, one.phrase, tail) for head, tail in one.pairs]) for one in chosen)
        return rows, [Example([passage], _OF_SENTENCES, own, own) for passage, own in triples]

    @cached_property
    def _weights(self) -> list[float]:
        """Common phrases are drawn more often, but far from in proportion."""
        return list(accumulate(len(statements) ** 0.8 for statements in self.parsed.values()))

    def fewrel(self, draw: random.Random) -> tuple[list[Row], list[Example]]:
        names = draw.sample(list(self.pairs), min(8, len(self.pairs)))
        documents = [document for name in names for document in draw.sample(self.pairs[name], 2)]
        return [self._wikidata_row(name, draw) for name in names], self._examples(documents, ENTITIES_ONLY)

    def checked(self, draw: random.Random) -> tuple[list[Row], list[Example]]:
        name = draw.choice(list(self.knowledgenet))
        documents = [one._replace(symmetric=("SPOUSE",)) for one in draw.sample(self.texts.checked[name], 14)]
        rows = [self._row(name, self.knowledgenet[name], draw) for _ in range(3)]
        return rows, self._examples(documents, _OF_SENTENCES._replace(relations=0.95))

    def revised(self, draw: random.Random) -> tuple[list[Row], list[Example]]:
        return self._about(self._articles(draw.sample(self.revised_examples, 3), draw), self._in_docred, draw)

    def articles(self, draw: random.Random) -> tuple[list[Row], list[Example]]:
        coverage = _OF_DOCRED._replace(relations=_DOCRED_COVERAGE)
        first, second, *rest = self._articles(self._examples(draw.sample(self.texts.articles, 3), coverage), draw)
        return self._about([after_another(first, second), *rest], self._in_docred, draw)

    def lone(self, draw: random.Random) -> tuple[list[Row], list[Example]]:
        """Without these, every lone sentence of Wikipedia would have one of the table's relations."""
        sentences = [one for example in draw.sample(self.revised_examples, 8) for one in _sentences(example)]
        return self._about(draw.sample(sentences, min(14, len(sentences))), self._in_docred, draw)

    def passages(self, draw: random.Random) -> tuple[list[Row], list[Example]]:
        coverage = _OF_WRITTEN._replace(relations=0.9, others=True)
        return self._about(self._examples(draw.sample(self.texts.written, 6), coverage), self._in_written, draw)

    def tagged(self, draw: random.Random) -> tuple[list[Row], list[Example]]:
        return [], [one for texts, known in self.texts.tagged for one in self._examples(draw.sample(texts, 5), known)]

    def fiction(self, draw: random.Random) -> tuple[list[Row], list[Example]]:
        documents, coverage = draw.choice(self.texts.fiction)
        return [], [draw.choice(self._examples([draw.choice(documents)], coverage))]

    @cached_property
    def revised_examples(self) -> list[Example]:
        return self._examples(self.texts.revised, _OF_DOCRED)

    @cached_property
    def _in_docred(self) -> list[str]:
        return sorted({fact.relation for document in self.texts.revised for fact in document.listed})

    @cached_property
    def _in_written(self) -> list[str]:
        return sorted({triple.relation for document in self.texts.written for triple in document.triples})

    @cached_property
    def _genders(self) -> Mapping[str, int]:
        return genders_in([*self.revised_examples, *self._examples(self.texts.articles, _OF_DOCRED)])

    def _articles(self, examples: Iterable[Example], draw: random.Random) -> list[Example]:
        return [Article(example, self._genders).with_anaphors(draw) for example in examples]

    def _about(
        self, examples: list[Example], known: Sequence[str], draw: random.Random
    ) -> tuple[list[Row], list[Example]]:
        """The table has most of the relations that the examples have, and a few others of those that are `known`."""
        present = sorted({relation for example in examples for _, relation, _ in example.facts})
        names = dict.fromkeys([*draw.sample(present, min(16, len(present))), *draw.sample(known, min(4, len(known)))])
        return [self._wikidata_row(name, draw) for name in names], examples


def builtin_spec(label: Label) -> RelationSpec:
    """Wikidata's descriptions go on to advise its editors, so only their first clause is read."""
    return RelationSpec(Label(label.name, " ".join(re.split(r"[;(.]", label.description)[0].split()[:16])))


def _stem(phrase: str) -> str:
    return re.sub(r"^be (the )?", "", phrase)[:4]


def _for_table(example: Example, rows: Sequence[Row]) -> Example:
    def renamed(facts: Sequence[Numbered]) -> list[Numbered]:
        ends = (
            (n, row, (head, tail)) for head, name, tail in facts for n, row in enumerate(rows) if row.relation == name
        )
        return [*facts, *((pair[row.turned], str(number), pair[not row.turned]) for number, row, pair in ends)]

    return Example(example.passages, example.coverage, *map(renamed, example[2:]))


def _sentences(example: Example) -> Iterator[Example]:
    """Yield each sentence that has two entities, alone, with the facts between them."""
    for passage in example.passages:
        if len(entities := {mark.entity for mark in passage.mentions if not mark.traced}) > 1:
            facts = [fact for fact in example.facts if fact[0] in entities and fact[2] in entities]
            yield Example([passage], example.coverage, (), facts, facts)
