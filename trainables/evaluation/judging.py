"""Which of the triples and facts that a model found are true, and which true ones it missed."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from trainables.data.anaphors import has_anaphor, is_anaphor
from trainables.data.corpus import Span
from trainables.data.documents import Document, Entity, Fact, Mention, Triple
from trainables.data.entities import with_entities
from trainables.data.sections import evidence_spans, nearest_pair
from trainables.data.sentences import sentence_number, sentence_spans
from trainables.evaluation.labelled import LabelledTexts

KINDS = WITHIN, BY_ANAPHOR, ACROSS = "within_sentence", "with_pronoun", "across_sentences"
_ANAPHOR_REACH = 3  # sentences


class Judged(NamedTuple):
    """A triple that was annotated, or found, or both. One that was not found has a score of 0.

    A fact is represented by one triple, and has its entities' `names`.
    """

    document: Document
    sentence: Span  # of the annotated document
    triple: Triple
    true: bool
    names: tuple[str, str] | None = None
    kind: str = WITHIN  # of a true fact

    def is_mistake(self, threshold: float) -> bool:
        return self.true != (0 < self.triple.score >= threshold)


def judgeable(true: Document) -> Callable[[Mention], bool]:
    """A text that marks no anaphor as a mention says nothing of those that a model traced."""
    if any(is_anaphor(true.words(mention)) for mention in true.mentions):
        return lambda mention: True
    return lambda mention: not is_anaphor(true.words(mention))


def judge_triples(true: Document, found: Document) -> Iterator[Judged]:
    """A triple is right if its spans and its relation are exact. Those across sentences are judged as facts."""
    spans, symmetric, can_judge = sentence_spans(true), {*true.symmetric, *found.symmetric}, judgeable(true)

    def key(triple: Triple) -> Hashable:
        ends = triple.head[:2], triple.tail[:2]
        return triple.relation, frozenset(ends) if triple.relation in symmetric else ends

    def is_within(triple: Triple, sentences: Sequence[Span]) -> bool:
        return len(evidence_spans(sentences, triple)) == 1

    missed = {key(one): one._replace(score=0.0) for one in true.triples if not true.entities or is_within(one, spans)}
    answered = [one for one in found.triples if key(one) in missed or is_within(one, found.sentences or spans)]
    verdicts = [(one, missed.pop(key(one), None) is not None) for one in answered if all(map(can_judge, one[:3:2]))]
    for triple, is_true in (*verdicts, *((triple, True) for triple in missed.values())):
        yield Judged(true, evidence_spans(spans, triple)[0], triple, is_true)


def judge_facts(test: LabelledTexts, found: Sequence[Document]) -> list[list[Judged]]:
    """Give the verdicts of each document. In a pooled test set a fact counts once, where it scores highest."""
    judged = [
        list(_Facts(with_entities(true), answer).judge()) for true, answer in zip(test.documents, found, strict=True)
    ]
    if not test.pooled:
        return judged
    alike = defaultdict(list)
    for number, verdicts in enumerate(judged):
        for one in verdicts:
            alike[one.triple.relation, *map(_plain, one.names or ())].append((number, one))
    pooled: list[list[Judged]] = [[] for _ in judged]
    for group in alike.values():
        number, first = max(group, key=lambda item: (item[1].true, 0 if item[1].true else item[1].triple.score))
        score = max(one.triple.score for _, one in group)
        pooled[number].append(first._replace(triple=first.triple._replace(score=score)))
    return pooled


class _Facts:
    """A fact is right if each of its two names is a name of that true entity, ignoring case and spaces.

    A true fact is matched once, so an entity that was not merged costs precision. A table of facts knows only some
    names of an entity, so there any name of the found entity may match. Where a person decided only some facts, the
    others are neither right nor wrong.
    """

    def __init__(self, true: Document, found: Document) -> None:
        self.true = true._replace(symmetric=(*true.symmetric, *found.symmetric))
        self.found, self.spans = with_entities(found.at(0.0)), sentence_spans(true)
        self.entities = defaultdict(list)  # the true ones that have each name
        for number, entity in enumerate(true.entities):
            for name in _names(true, entity):
                self.entities[name].append(number)

    def judge(self) -> Iterator[Judged]:
        missed, answered = {fact[:3]: fact for fact in self.true.facts}, set[Hashable]()
        is_open, false = self.true.reviewed and self.true.partial, {fact[:3] for fact in self.true.false_facts}
        for fact in sorted(self.found.facts, key=lambda fact: -fact.score):
            head, tail = self.found.entities[fact.head], self.found.entities[fact.tail]
            both_ways, names = fact.relation in self.true.symmetric, (_plain(head.name), _plain(tail.name))
            if (key := (fact.relation, frozenset(names) if both_ways else names)) not in answered:
                answered.add(key)
                ends = list(product(self._candidates(head), self._candidates(tail)))
                keys = [(h, fact.relation, t) for h, t in ends + [pair[::-1] for pair in ends if both_ways]]
                triple = max(fact.evidence, key=lambda triple: triple.score)
                if matched := next((missed.pop(key) for key in keys if key in missed), None):
                    yield self._true(matched, triple.score)
                elif not is_open or false.intersection(keys):
                    yield Judged(
                        self.true, evidence_spans(self.spans, triple)[-1], triple, False, (head.name, tail.name)
                    )
        yield from (self._true(fact, 0.0) for fact in missed.values())

    def _candidates(self, entity: Entity) -> list[int]:
        is_table = self.true.partial and not self.true.reviewed
        names = sorted(_names(self.found, entity)) if is_table else [_plain(entity.name)]
        return [number for name in names for number in self.entities.get(name, ())]

    def _true(self, fact: Fact, score: float) -> Judged:
        head, tail = self.true.entities[fact.head], self.true.entities[fact.tail]
        drawn = min(fact.evidence, key=lambda one: len(evidence_spans(self.spans, one)), default=None)
        heads, tails = (self._sentences(entity.mentions) for entity in (head, tail))
        shared = next(((heads[number], tails[number]) for number in heads if number in tails), None)
        one, other = drawn[:3:2] if drawn else shared or nearest_pair(head.mentions, tail.mentions)
        triple = Triple(one, fact.relation, other, score)
        return Judged(
            self.true,
            evidence_spans(self.spans, triple)[-1],
            triple,
            True,
            (head.name, tail.name),
            self._kind(head, tail),
        )

    def _sentences(self, mentions: Sequence[Mention]) -> dict[int, Mention]:
        return {sentence_number(self.spans, one): one for one in mentions}

    def _kind(self, *ends: Entity) -> str:
        """Few files mark anaphors. So one may state a fact if it stands with one end, soon after the other end."""
        named = ([m for m in end.mentions if not is_anaphor(self.true.words(m))] for end in ends)
        heads, tails = (self._sentences(mentions).keys() for mentions in named)
        if heads & tails:
            return WITHIN
        if self._sentences(ends[0].mentions).keys() & self._sentences(ends[1].mentions).keys():
            return BY_ANAPHOR
        later = (
            n for own, other in ((heads, tails), (tails, heads)) for n in own if other & range(n - _ANAPHOR_REACH, n)
        )
        return BY_ANAPHOR if any(has_anaphor(self.true.text[slice(*self.spans[n])]) for n in later) else ACROSS


def _names(document: Document, entity: Entity) -> set[str]:
    names = {entity.name, *(name for name in map(document.words, entity.mentions) if not is_anaphor(name))}
    return set(map(_plain, names))


def _plain(name: str) -> str:
    return "".join(name.casefold().split())
