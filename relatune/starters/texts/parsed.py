"""Relations for nothing: in a parsed sentence, a verb or a noun that joins two things is taken to be a relation.

They show the starter thousands of wordings in real sentences. An end that is no name is replaced by one.
"""

import random
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from relatune.starters.texts.lexicon import HELD_OUT
from trainables.models.extractor.passages import Marked, Passage, words_of

Token: TypeAlias = Any  # spaCy's
Span: TypeAlias = Any
_NAMED = frozenset("PERSON ORG GPE LOC FAC PRODUCT EVENT WORK_OF_ART LAW NORP DATE MONEY".split())  # noqa: SIM905
_MODALS = frozenset(("may", "might", "could", "will", "should"))
_INTENDING = frozenset(
    "plan want hope intend try attempt fail refuse seek aim expect offer propose threaten decline schedule".split()  # noqa: SIM905
)
_DOING = frozenset(("begin", "continue", "go", "manage", "start"))
_HEDGES = (
    "did not|does not|never did|plans to|may|might|could|will|hopes to|failed to|refused to|wanted to|is expected to"
    "|tried in vain to|would not|had intended to|decided not to|is going to|was unable to|was asked to"
)
_SKIPPED = frozenset(("have", "be", "do", "say", "become", "get", "call", "name", "know", "accord", "follow"))
_NO_RELATION = frozenset(("as", "than", "like", "during", "after", "before", "until", "since", "while", "despite"))
_MAX_REPLACED = 8  # words


class Statement(NamedTuple):
    """A sentence, and the pairs of its mentions that a phrase joins there. A denied or a planned one has no pairs."""

    phrase: str
    passage: Passage
    pairs: Sequence[tuple[int, int]]


def names_in(sentence: Any) -> list[Span]:
    """Return the named entities that spaCy found, without "the" and "'s"."""
    spans = (
        one[one[0].lower_ == "the" : len(one) - (one[-1].tag_ == "POS")]
        for one in sentence.ents
        if one.label_ in _NAMED
    )
    return [span for span in spans if len(span)]


def statements(sentence: Any, names: Sequence[str], draw: random.Random) -> Iterator[Statement]:
    """`names` stand in for the ends that have none."""
    found = names_in(sentence)
    for token in sentence:
        for phrase, one, other in _joined(token):
            if HELD_OUT.search(phrase) or not re.fullmatch(r"[a-z ]{3,40}\*?", phrase):
                continue
            heads, tails = ([_place(each, found, token) for each in (end, *end.conjuncts)] for end in (one, other))
            places = sorted({place for place in (*heads, *tails) if place})
            is_apart = all(a[1] <= b[0] for a, b in zip(places, places[1:], strict=False))  # noqa: RUF007
            named = {(span.start, span.end) for span in found}
            if None in (*heads, *tails) or not is_apart or len(places) < len(heads) + len(tails):
                continue
            if not (named.intersection(places) or one.pos_ == "PRON") or (is_stated := _is_stated(token)) is None:
                continue
            new = {place: draw.choice(names) for place in places if place not in named}
            if is_stated and _may_hedge(token) and draw.random() < 0.22:
                new[token.i, token.i + 1], is_stated = f"{draw.choice(_HEDGES.split('|'))} {token.lemma_}", False
            free = {(a, b) for a, b in named if not any(a < end and start < b for start, end in new)}
            marked = sorted(free.union(places))
            pairs = [(marked.index(head), marked.index(tail)) for head in heads for tail in tails if head and tail]
            yield Statement(phrase, _passage(sentence, marked, new), pairs if is_stated else [])


def _children(token: Token, *labels: str) -> list[Token]:
    return [child for child in token.children if child.dep_ in labels]


def _subject(verb: Token) -> Token | None:
    if own := _children(verb, "nsubj", "nsubjpass"):
        return verb.head if verb.dep_ == "relcl" and own[0].tag_ in ("WDT", "WP") else own[0]
    if verb.dep_ == "acl" and verb.tag_ in ("VBN", "VBG"):
        return verb.head
    is_shared = verb.dep_ == "conj" or (verb.dep_ in ("xcomp", "advcl") and not _children(verb.head, "dobj"))
    return _subject(verb.head) if is_shared and verb.head.pos_ in ("VERB", "AUX") else None


def _after_prepositions(token: Token) -> Iterator[tuple[str, Token]]:
    for preposition in _children(token, "prep", "dative"):
        if preposition.lower_ not in _NO_RELATION:
            yield from ((preposition.lower_, end) for end in _children(preposition, "pobj"))


def _joined(token: Token) -> Iterator[tuple[str, Token, Token]]:
    """Yield the phrases that have this word at their centre, each with its X and its Y."""
    if token.pos_ == "NOUN":
        holders = [*_children(token, "appos"), *[token.head] * (token.dep_ == "appos")]
        holders += filter(None, [_subject(token.head)] if token.dep_ == "attr" and token.head.lemma_ == "be" else [])
        ends = [
            *_after_prepositions(token),
            *(("of", owner) for owner in _children(token, "poss") if owner.pos_ != "PRON"),
        ]
        yield from ((f"be the {token.lemma_} {word}", holder, end) for holder in holders[:1] for word, end in ends)
    if token.pos_ != "VERB" or token.lemma_ in _SKIPPED or (subject := _subject(token)) is None:
        return
    particle = "".join(f" {one.lower_}" for one in _children(token, "prt"))
    verb, objects = token.lemma_ + particle, _children(token, "dobj")
    transitive = verb + "*" * bool(particle)
    if token.tag_ == "VBN" and not objects and (_children(token, "auxpass") or not _children(token, "aux")):
        agents = (end for by in _children(token, "agent") for end in _children(by, "pobj"))
        yield from ((transitive, agent, subject) for agent in agents)
        yield from ((f"be {token.lower_}{particle} {word}", subject, end) for word, end in _after_prepositions(token))
    elif not objects:
        yield from ((f"{verb} {word}", subject, end) for word, end in _after_prepositions(token))
    else:
        yield transitive, subject, objects[0]
        if objects[0].pos_ == "NOUN":
            noun = f"{'a ' * (objects[0].tag_ == 'NN' and bool(_children(objects[0], 'det')))}{objects[0].lower_}"
            ends = [*_after_prepositions(token), *_after_prepositions(objects[0])]
            yield from ((f"{verb} {noun} {word}", subject, end) for word, end in ends if not end.ent_type_ == "DATE")  # noqa: SIM201


def _is_stated(word: Token) -> bool | None:
    """Return None where it is hard to tell."""
    verb = word.head if word.dep_ == "attr" else word
    if _children(verb, "neg") or any(
        one.lower_ in (*_MODALS, "if", "whether") for one in _children(verb, "aux", "mark")
    ):
        return False
    if verb.dep_ == "xcomp" and verb.head.lemma_ in _INTENDING:
        return False
    if verb.dep_ == "conj" or (verb.dep_ == "xcomp" and verb.head.lemma_ in _DOING):
        return _is_stated(verb.head) or None
    return None if verb.tag_ == "VB" else True


def _may_hedge(verb: Token) -> bool:
    return verb.tag_ in ("VBD", "VBZ") and not _children(verb, "aux", "advmod", "conj")


def _place(end: Token, names: Sequence[Span], centre: Token) -> tuple[int, int] | None:
    """The words of its name, or else of its whole phrase if that can be replaced by a name."""
    for token in (end, *_children(end, "appos")):
        if name := next((span for span in names if span.start <= token.i < span.end), None):
            return None if name.start <= centre.i < name.end else (name.start, name.end)
    first, after = end.left_edge.i, end.i + 1
    after = max([after, *(one.right_edge.i + 1 for one in _children(end, "prep") if one.lower_ == "of")])
    is_fit = end.pos_ in ("NOUN", "PROPN") or end.tag_ == "PRP"
    return (first, after) if is_fit and after - first <= _MAX_REPLACED and not first <= centre.i < after else None


def _passage(sentence: Any, marked: Sequence[tuple[int, int]], new: dict[tuple[int, int], str]) -> Passage:
    words, marks, done = list[str](), list[Marked](), 0
    for start, end in sorted({*marked, *new}):
        words += words_of(" ".join(token.text for token in sentence[done:start]))
        own = words_of(new.get((start, end)) or sentence[start:end].text)
        if (start, end) in marked:
            marks.append(Marked(len(words), len(words) + len(own), None, len(marks)))
        words, done = words + own, end
    return Passage(words + words_of(" ".join(token.text for token in sentence[done:])), marks)
