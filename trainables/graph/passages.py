"""A stored text with what was found in it, and the passages into which it is cut for a person to read."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from trainables.data.batches import filled
from trainables.data.corpus import Span
from trainables.data.documents import Document, Mention
from trainables.data.sentences import sentence_spans
from trainables.graph.database import Database
from trainables.graph.decisions import Passage, Place
from trainables.graph.places import OFFSETS
from trainables.support.errors import InputError

PASSAGE = 600  # characters, unless one sentence has more


class StoredTriple(NamedTuple):
    fact: str
    relation: str
    score: float
    place: Place


@dataclass(frozen=True, eq=False)
class StoredText:
    hash: str
    source: str
    text: str
    mentions: dict[Mention, str]  # the entity of each
    triples: list[StoredTriple]

    @classmethod
    def read(cls, database: Database, hash: str) -> Self:
        if not (row := database.execute("select id, text from texts where hash = ?", [hash]).fetchone()):
            raise InputError("That document has been changed or removed.")
        number, text = row
        query = "select start, end, type, entity from members join mentions on member = id where text = ? order by 1, 2"
        mentions = {Mention(*mention): entity for *mention, entity in database.execute(query, [number])}
        query = f"""
            select fact, relation, score, {", ".join(OFFSETS)} from members join triples on head = members.id
            where members.text = ? and fact in (select id from facts where id = fact) order by 4, 6, 3 desc
        """
        triples = [
            StoredTriple(fact, relation, score, Place(hash, (head, head_end), (tail, tail_end)))
            for fact, relation, score, head, head_end, tail, tail_end in database.execute(query, [number])
        ]
        source = database.one("select min(source) from documents where text = ?", number)
        return cls(hash, source, text, mentions, triples)

    @cached_property
    def sentences(self) -> list[Span]:
        return sentence_spans(Document(self.text, mentions=tuple(self.mentions)))

    @cached_property
    def entities(self) -> dict[str, list[Mention]]:
        mentions = defaultdict(list)
        for mention, entity in self.mentions.items():
            mentions[entity].append(mention)
        return mentions

    def passages(self) -> list[Passage]:
        runs = filled(self.sentences, lambda span: span[1] - span[0], PASSAGE)
        return [Passage(self.hash, run[0][0], run[-1][1]) for run in runs]

    def sentences_in(self, *spans: Span) -> list[Span]:
        """Give the sentences that share a character with any of the spans."""
        return [one for one in self.sentences if any(start < one[1] and one[0] < end for start, end in spans)]
