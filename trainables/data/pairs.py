"""From a document to the pairs of entities in each of its sentences. Every annotated format goes through here."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, permutations
from typing import NamedTuple

from trainables.data.corpus import Instance, Span
from trainables.data.documents import Document, Mention, Triple
from trainables.data.sentences import sentence_number, sentence_spans
from trainables.data.tokens import character_span, letters, token_spans, tokenise
from trainables.support.errors import InputError

MAX_ENTITIES = 100  # in one sentence, which then has 9,900 ordered pairs
NONE_LABEL = "no_relation"


class Sentence(NamedTuple):
    """A sentence of a document. Its entities are keyed by their spans of `tokens`, in order."""

    span: Span  # in characters of the document's text
    tokens: tuple[str, ...]
    entities: dict[Span, Mention]
    relations: dict[tuple[Span, Span], list[str]]  # of each related (head, tail)

    @property
    def unrelated(self) -> int:
        return len(self.entities) * (len(self.entities) - 1) - len(self.relations)

    def pairs(self, unrelated_too: bool) -> Iterator[tuple[Span, Span]]:
        return permutations(self.entities, 2) if unrelated_too else iter(self.relations)

    def instance(self, head: Span, tail: Span, relation: str | None) -> Instance:
        """All the instances of a sentence share its tokens."""
        return Instance(relation, self.tokens, head, tail, self.entities[head].type, self.entities[tail].type)


class Sentences(NamedTuple):
    sentences: list[Sentence]
    across_sentences: list[Triple]
    reflexive: list[Triple]  # the head and the tail are the same words


def split_document(document: Document) -> Sentences:
    """Mentions of the same words are one entity, with the first type given. `InputError` holds the cause alone."""
    spans = sentence_spans(document)
    grouped: list[list[Mention]] = [[] for _ in spans]
    for mention in dict.fromkeys(document.mentions):
        number = sentence_number(spans, mention)
        if number < 0 or mention.end > spans[number][1]:
            raise InputError(f"the entity {document.text[mention.start : mention.end][:60]!r} is not in one sentence")
        grouped[number].append(mention)
    split = Sentences([], [], [])
    places: dict[Mention, tuple[Sentence, Span]] = {}
    for span, mentions in zip(spans, grouped, strict=True):
        check_entities(len({mention[:2] for mention in mentions}))
        tokens, token_places = (_given_tokens if document.tokens else _tokenised)(document, span, mentions)
        entities: dict[Span, Mention] = {}
        for place, mention in zip(token_places, mentions, strict=True):
            if place not in entities or entities[place].type is None:
                entities[place] = mention
        split.sentences.append(sentence := Sentence(span, tuple(tokens), dict(sorted(entities.items())), {}))
        places |= {mention: (sentence, place) for place, mention in zip(token_places, mentions, strict=True)}
    for triple in dict.fromkeys(document.triples):
        (sentence, head), (other, tail) = places[triple.head], places[triple.tail]
        if sentence is not other:
            split.across_sentences.append(triple)
        elif head == tail:
            split.reflexive.append(triple)
        elif triple.relation not in (relations := sentence.relations.setdefault((head, tail), [])):
            relations.append(triple.relation)
    return split


def pair_document(instance: Instance, text: str | None, source: str = "") -> Document:
    """Return an instance as a document of one sentence. `text` is what its tokens were split from, if anything."""
    if text is None:
        document = Document.of_tokens([instance.tokens])
        spans = [
            (document.tokens[start][0], document.tokens[end - 1][1]) for start, end in (instance.head, instance.tail)
        ]
    else:
        document = Document(text, sentences=((0, len(text)),))
        spans = [character_span(text, instance.tokens, span) for span in (instance.head, instance.tail)]
    head, tail = Mention(*spans[0], instance.head_type), Mention(*spans[1], instance.tail_type)
    triples = (Triple(head, instance.relation, tail),) if instance.relation else ()
    return document._replace(source=source, mentions=(head, tail), triples=triples)


def check_entities(number: int) -> None:
    if number > MAX_ENTITIES:
        raise InputError(f"a sentence has {number:,} entities, and the limit is {MAX_ENTITIES}; split it")


def _given_tokens(document: Document, span: Span, mentions: Sequence[Mention]) -> tuple[list[str], list[Span]]:
    first = bisect_left(document.tokens, span[0], key=lambda token: token[0])
    tokens = document.tokens[first : bisect_right(document.tokens, span[1], key=lambda token: token[1])]
    starts, ends = [start for start, _ in tokens], [end for _, end in tokens]
    places = [(bisect_right(starts, mention.start) - 1, bisect_left(ends, mention.end) + 1) for mention in mentions]
    return [document.text[start:end] for start, end in tokens], places


def _tokenised(document: Document, span: Span, mentions: Sequence[Mention]) -> tuple[list[str], list[Span]]:
    """Tokens are cut at the edges of every entity, so that they are the same for each pair."""
    text = document.text
    tokens = tokenise(text[span[0] : span[1]])
    length = sum(map(len, tokens))
    in_letters: dict[Span, Span] = {}
    for start, end in dict.fromkeys((mention.start, mention.end) for mention in mentions):
        before = len(letters(text[span[0] : start]))
        place = in_letters[start, end] = (before, before + len(letters(text[start:end])))
        if not place[0] < place[1] <= length:
            raise InputError(f"the entity at [{start}, {end}) holds no word of its sentence")
        tokens, _, _ = token_spans(tokens, place, place)
    edges = {edge: number for number, edge in enumerate(accumulate(map(len, tokens), initial=0))}
    return tokens, [(edges[start], edges[end]) for start, end in (in_letters[m.start, m.end] for m in mentions)]
