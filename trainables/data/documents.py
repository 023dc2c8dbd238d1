"""Documents, the entities that they mention, and the relations between those."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate, chain, pairwise, product
from typing import Any, NamedTuple

from trainables.data.corpus import Span
from trainables.data.tokens import clean_name

UNTYPED = "entity"  # stands for the type of a mention that has none, where a name is needed


class Mention(NamedTuple):
    """Words that refer to something, at [start, end) in characters of its document's text."""

    start: int
    end: int
    type: str | None = None


class Triple(NamedTuple):
    """A relation from one mention to another. One that was annotated has a score of 1."""

    head: Mention
    relation: str
    tail: Mention
    score: float = 1.0


class Entity(NamedTuple):
    """What some mentions of a document refer to. `name` is the best of their words."""

    name: str
    type: str | None
    mentions: tuple[Mention, ...]


class Fact(NamedTuple):
    """A relation between two of a document's entities, by their numbers, with the triples that state it.

    A fact that a file lists between entities has no evidence, since the file does not say where it is stated.
    """

    head: int
    relation: str
    tail: int
    evidence: tuple[Triple, ...] = ()

    @property
    def score(self) -> float:
        return max((triple.score for triple in self.evidence), default=1.0)


class Document(NamedTuple):
    """A text, where it came from, and what is marked in it. `mentions` holds both ends of every triple.

    A text that came already split has `sentences` or `tokens`, as spans of characters in order. An entity may have
    more mentions than `mentions` lists, such as the pronouns that are in no triple.
    """

    text: str
    source: str = ""
    mentions: tuple[Mention, ...] = ()
    triples: tuple[Triple, ...] = ()
    sentences: tuple[Span, ...] = ()
    tokens: tuple[Span, ...] = ()
    entities: tuple[Entity, ...] = ()  # empty if its mentions have not been grouped
    listed: tuple[Fact, ...] = ()  # the facts that its file gives between entities, and not between mentions
    symmetric: tuple[str, ...] = ()  # the relations that hold both ways
    partial: bool = False  # what its marks lack may still be true, as when they come from a table of facts
    reviewed: bool = False  # its mentions are a model's, and its triples are those that a person accepted
    rejected: tuple[Triple, ...] = ()  # those that the person found false

    @classmethod
    def of_tokens(cls, sentences: Sequence[Sequence[str]]) -> "Document":
        """The text is the tokens, with a space between each two."""
        tokens = list(chain.from_iterable(sentences))
        starts = accumulate((len(token) + 1 for token in tokens), initial=0)
        spans = tuple((start, after - 1) for start, after in pairwise(starts))
        edges = pairwise(accumulate(map(len, sentences), initial=0))
        sentence_spans = tuple((spans[first][0], spans[after - 1][1]) for first, after in edges if first < after)
        return cls(" ".join(tokens), sentences=sentence_spans, tokens=spans)

    def at(self, threshold: float) -> "Document":
        """Keep only the triples that score this much, and list their ends among the mentions."""
        triples = tuple(triple for triple in self.triples if triple.score >= threshold)
        ends = (mention for triple in triples for mention in (triple.head, triple.tail))
        mentions = sorted({*self.mentions, *ends}, key=lambda mention: mention[:2])
        return self._replace(mentions=tuple(mentions), triples=triples)

    @property
    def entity_numbers(self) -> dict[Mention, list[int]]:
        """The entities of each mention. Only an annotated one has several, as "heart and lung failure" does."""
        numbers = defaultdict(list)
        for number, entity in enumerate(self.entities):
            for mention in entity.mentions:
                numbers[mention].append(number)
        return dict(numbers)

    @property
    def facts(self) -> list[Fact]:
        """The `listed` facts, and those that the other triples state. It has none unless it has `entities`."""

        def key(head: int, relation: str, tail: int) -> tuple[int, str, int]:
            return (tail, relation, head) if relation in self.symmetric and tail < head else (head, relation, tail)

        numbers, listed = self.entity_numbers, dict.fromkeys(key(*fact[:3]) for fact in self.listed)
        evidence = defaultdict(list)
        for triple in self.triples if numbers else ():
            keys = [
                key(head, triple.relation, tail) for head, tail in product(numbers[triple.head], numbers[triple.tail])
            ]
            if listed.keys().isdisjoint(keys):
                evidence[keys[0]].append(triple)
        return [*(Fact(*fact) for fact in listed), *(Fact(*fact, tuple(triples)) for fact, triples in evidence.items())]

    @property
    def false_facts(self) -> list[Fact]:
        """The facts that its `rejected` triples would state."""
        return self._replace(triples=self.rejected, listed=()).facts

    def words(self, mention: Mention) -> str:
        """Return the mention's name as outputs show it: on one line, and without emoji or invisible characters."""
        return clean_name(self.text[mention.start : mention.end])

    def part(self, span: Span, mentions: Sequence[Mention], triples: Sequence[Triple]) -> "Document":
        """Return one sentence as a document of its own, with these of its mentions and triples."""
        marks = tuple(dict.fromkeys(mentions)), tuple(triples)
        return Document(self.text, self.source, *marks, (span,), symmetric=self.symmetric).excerpt()

    def excerpt(self) -> "Document":
        """Return its `sentences` as a document of their own, whose offsets count only their text."""
        first, end = self.sentences[0][0], self.sentences[-1][1]

        def moved(mention: Mention) -> Mention:
            return Mention(mention.start - first, mention.end - first, mention.type)

        def all_moved(triples: Sequence[Triple]) -> tuple[Triple, ...]:
            return tuple(one._replace(head=moved(one.head), tail=moved(one.tail)) for one in triples)

        return self._replace(
            text=self.text[first:end],
            mentions=tuple(map(moved, self.mentions)),
            triples=all_moved(self.triples),
            rejected=all_moved(self.rejected),
            sentences=tuple((start - first, after - first) for start, after in self.sentences),
            tokens=(),
            entities=tuple(one._replace(mentions=tuple(map(moved, one.mentions))) for one in self.entities),
        )


def document_to_json(document: Document) -> dict[str, Any]:
    """Its parts are lists of their fields. Those after `sentences` are left out where they are empty."""
    always, fields = ("text", "source", "mentions", "triples", "sentences"), document._replace(tokens=())._asdict()
    return {name: value for name, value in fields.items() if value or name in always}


def document_from_json(saved: Mapping[str, Any]) -> Document:
    def triples(name: str) -> tuple[Triple, ...]:
        return tuple(Triple(Mention(*h), relation, Mention(*t), score) for h, relation, t, score in saved.get(name, ()))

    return Document(
        saved["text"],
        saved["source"],
        tuple(Mention(*mention) for mention in saved["mentions"]),
        triples("triples"),
        tuple((start, end) for start, end in saved["sentences"]),
        entities=tuple(
            Entity(name, kind, tuple(Mention(*m) for m in marks)) for name, kind, marks in saved.get("entities", ())
        ),
        listed=tuple(Fact(*fact[:3]) for fact in saved.get("listed", ())),
        symmetric=tuple(saved.get("symmetric", ())),
        partial=saved.get("partial", False),
        reviewed=saved.get("reviewed", False),
        rejected=triples("rejected"),
    )
