"""A long document is read in overlapping sections. This cuts it into them, and joins what was found in each."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

from trainables.data.corpus import Span
from trainables.data.documents import Document, Entity, Fact, Mention, Triple
from trainables.data.entities import grouped
from trainables.data.sentences import sentence_number, sentence_spans

SECTION, OVERLAP = 6000, 1000  # characters
GAP = " […] "  # stands for the sentences between two of a triple's evidence


def sections(document: Document, size: int = SECTION, overlap: int = OVERLAP) -> Iterator[Document]:
    """Yield the document with the sentences of one section at a time, and with only what is marked in those.

    A section starts with the last sentences of the one before it. Offsets still count the whole text.
    """
    spans = sentence_spans(document) or [(0, 0)]
    if spans[-1][1] - spans[0][0] <= size:
        yield document._replace(sentences=tuple(spans))
        return
    starts, ends = [start for start, _ in spans], [end for _, end in spans]
    marks, first, done = _Marks(document), 0, 0
    while done < len(spans):
        done = max(done + 1, bisect_right(ends, starts[first] + size))
        yield marks.within(spans[first:done])
        first = bisect_left(starts, ends[done - 1] - overlap, first + 1, done)


class _Marks:
    """A document's marks, arranged so that those of a section are found without going through the others."""

    def __init__(self, document: Document) -> None:
        self.document, self.numbers = document, document.entity_numbers
        self.listed_mentions = set(document.mentions)
        self.mentions = sorted({*document.mentions, *self.numbers}, key=lambda m: (m.start, m.end, m.type or ""))
        self.triples, self.listed = defaultdict[Mention, list[Triple]](list), defaultdict[int, list[Fact]](list)
        for triple in document.triples:
            self.triples[triple.head].append(triple)
        for fact in document.listed:
            self.listed[fact.head].append(fact)

    def within(self, sentences: Sequence[Span]) -> Document:
        first, after = (bisect_left(self.mentions, (edge,)) for edge in (sentences[0][0], sentences[-1][1]))
        mentions, members = dict.fromkeys(self.mentions[first:after]), defaultdict(list)
        for mention in mentions:
            for number in self.numbers.get(mention, ()):
                members[number].append(mention)
        new = {number: place for place, number in enumerate(members)}
        facts = (fact for number in new for fact in self.listed[number] if fact.tail in new)
        return self.document._replace(
            sentences=tuple(sentences),
            mentions=tuple(mention for mention in mentions if mention in self.listed_mentions),
            triples=tuple(triple for head in mentions for triple in self.triples[head] if triple.tail in mentions),
            rejected=tuple(one for one in self.document.rejected if one.head in mentions and one.tail in mentions),
            entities=tuple(self.document.entities[n]._replace(mentions=tuple(own)) for n, own in members.items()),
            listed=tuple(Fact(new[fact.head], fact.relation, new[fact.tail]) for fact in facts),
        )


def joined(document: Document, found: Sequence[Document]) -> Document:
    """Give the document what was found in its sections. In an overlap, the earlier section's findings stand.

    Every mention gets an entity. Entities that the document was given stay as they are.
    """
    sentences, mentions, triples, parts = list[Span](), list[Mention](), list[Triple](), list[list[Entity]]()
    earlier: dict[Span, Mention] = {}
    for section in found:
        new = sentences[-1][1] if sentences else 0  # where the overlap ends
        ends = [end for triple in section.triples for end in (triple.head, triple.tail)]
        marked = [*section.mentions, *ends, *(mention for entity in section.entities for mention in entity.mentions)]
        same = {mention: earlier.get(mention[:2], mention) for mention in marked}
        sentences += [span for span in section.sentences if span[0] >= new]
        kept = [triple for triple in section.triples if max(triple.head.start, triple.tail.start) >= new]
        needed = {end for triple in kept for end in (triple.head, triple.tail)}
        mentions += [same[mention] for mention in section.mentions if mention.start >= new or mention in needed]
        triples += [Triple(same[head], relation, same[tail], score) for head, relation, tail, score in kept]
        parts.append([one._replace(mentions=tuple(same[m] for m in one.mentions)) for one in section.entities])
        earlier = {mention[:2]: mention for mention in same.values()}
    mentions = sorted(dict.fromkeys(mentions), key=lambda mention: mention[:2])
    whole = document._replace(
        sentences=tuple(sentences), mentions=tuple(mentions), triples=tuple(triples), symmetric=found[0].symmetric
    )
    everything = whole.at(0.0)  # which lists the ends of the triples too
    whole = whole._replace(entities=grouped(everything, [document.entities] if document.entities else parts))
    return whole._replace(triples=_as_evidence(whole))


def _as_evidence(document: Document) -> tuple[Triple, ...]:
    """A triple across sentences is kept only as its fact's best. A symmetric one runs in the order of the names."""
    numbers, kept = document.entity_numbers, dict[tuple[Mention, str, Mention], Triple]()

    def order(mention: Mention) -> tuple[str, int]:
        return document.entities[numbers[mention][0]].name.casefold(), mention.start

    for fact in document.facts:
        for place, triple in enumerate(sorted(fact.evidence, key=lambda triple: -triple.score)):
            head, relation, tail, score = triple
            if relation in document.symmetric and order(tail) < order(head):
                triple = Triple(tail, relation, head, score)
            if not place or len(evidence_spans(document.sentences, triple)) == 1:
                kept.setdefault(triple[:3], triple)
    in_order = sorted(kept.values(), key=lambda triple: (triple.head[:2], triple.tail[:2], -triple.score))
    return tuple(sorted(in_order, key=lambda triple: evidence_spans(document.sentences, triple)[-1]))


def evidence_spans(sentences: Sequence[Span], triple: Triple) -> list[Span]:
    """Return the one or two sentences that hold a triple's ends, in the order of the text."""
    places = {sentence_number(sentences, end) for end in (triple.head, triple.tail)}
    return [sentences[max(0, place)] for place in sorted(places)]


def evidence_text(text: str, sentences: Sequence[Span], triple: Triple) -> str:
    (start, end), *later = evidence_spans(sentences, triple)
    if later and text[end : later[0][0]].strip():
        return text[start:end] + GAP + text[slice(*later[0])]
    return text[start : later[0][1] if later else end]


def nearest_pair(heads: Sequence[Mention], tails: Sequence[Mention]) -> tuple[Mention, Mention]:
    """Return the two mentions, one of each list, that stand nearest to each other. The tails are in order."""
    near = (
        pair
        for head in heads
        for place in [bisect_left(tails, (head.start,))]
        for pair in product([head], tails[max(0, place - 1) : place + 2])
    )
    return min(near, key=lambda pair: (pair[0][:2] == pair[1][:2], abs(pair[0].start - pair[1].start)))
