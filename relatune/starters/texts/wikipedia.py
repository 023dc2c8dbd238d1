"""Anaphors for DocRED's articles, which mark none: rules trace the clear ones, and repeated names become others."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import count

from trainables.data.anaphors import NOUNS
from trainables.models.extractor.mentions import DESCRIPTION, HE, IT, SHE, THEY, MentionTable
from trainables.models.extractor.passages import Marked, Passage
from trainables.recipes.extractor.examples import Example

Genders = Mapping[str, int]  # `HE` or `SHE`, by first name
_REPLACED = 0.5  # of the names that an anaphor could stand for
_EMPTY_IT = re.compile(r"it (is|was|has been|became|seems|appears) (\w+ ){0,3}?(that|whether)\b|it (is|was) \w+ to ")
_FORMS = {HE: ("he", "his"), SHE: ("she", "her"), IT: ("it", "its")}
_BEFORE_SUBJECT = frozenset((",", "that", "when", "after", "but", "where", "because", "until", "although"))
_BEFORE_OBJECT = frozenset(("of", "in", "by", "for", "to", "at", "from", "with", "joined", "left"))
_TEAMS = frozenset(("band", "group", "team", "club"))
_NOTHING = (-number for number in count(1))  # entities that no other mention has


def genders_in(examples: Iterable[Example]) -> Genders:
    found = (Article(example, {}) for example in examples)
    return {one.table.names[one.topic].split()[0]: one.topic_gender for one in found if one.topic_gender}


class Article:
    """The opening of a Wikipedia article. Its topic is the entity that it starts with."""

    def __init__(self, example: Example, genders: Genders) -> None:
        self.example, self.table = example, (table := MentionTable(example.passages))
        self.marks = list(table.marks)
        self.named = [row for row, mark in enumerate(self.marks) if not mark.traced]
        self.topic = self.named[0] if self.named and table.places[self.named[0], 0] < 3 else -1
        self.types = {self.marks[row].entity: self.marks[row].type for row in reversed(self.named)}
        self.genders = {
            self.marks[row].entity: genders.get(table.names[row].split()[0]) for row in reversed(self.named)
        }
        pronouns = Counter(kind for kind in table.kinds.tolist() if kind in (HE, SHE))
        is_life = self.topic >= 0 and self.marks[self.topic].type == "person"
        self.topic_gender = next((k for k, n in pronouns.items() if is_life and n >= max(2, 0.8 * pronouns.total())), 0)
        if self.topic_gender:
            self.genders[self.marks[self.topic].entity] = self.topic_gender
        self.nouns: defaultdict[int | None, set[str]] = defaultdict(set)
        for row in self.named:
            if (mark := self.marks[row]).type in ("organisation", "location", "other"):
                self.nouns[mark.entity] |= {noun for noun in self._nouns(row) if NOUNS.get(noun, "person") != "person"}

    def _words(self, row: int) -> list[str]:
        return [word.lower() for word in self.example.passages[self.table.passage[row]].words]

    def _nouns(self, row: int) -> list[str]:
        """The nouns that a mention is called by: "Oslo University", "the band X", "the city of X", "X is a town"."""
        words, (start, end, *_) = self._words(row), self.marks[row]
        nouns = [words[start] if words[start + 1 : min(end, start + 2)] == ["of"] else words[end - 1]]
        before = words[max(0, start - 3) : start]
        nouns += before[1:2] if before[::2] == ["the", "of"] and NOUNS.get(before[1]) == "location" else before[-1:]
        if row == self.topic and (
            said := re.search(r" (?:is|was) an? (.*?) (?:in|of|by|that|which|for|from|on|,|\.)(?: |$)", " ".join(words))
        ):
            nouns += [word for word in said[1].split() if word in NOUNS][-1:]
        return nouns

    def with_anaphors(self, draw: random.Random) -> Example:
        for row, mark in enumerate(self.marks):
            if mark.traced:
                self.marks[row] = mark._replace(entity=self._antecedent(row))
        passages, first = [], 0
        for passage in self.example.passages:
            rows = range(first, first := first + len(passage.mentions))
            passage = passage._replace(mentions=[self.marks[row] for row in rows])
            for row in reversed(rows):
                if not self.marks[row].traced and draw.random() < _REPLACED:
                    passage = self._replaced(passage, row, row - rows.start, draw)
            passages.append(passage)
        return self.example._replace(passages=passages)

    def _opening(self, number: int, before: int) -> Marked | None:
        """The mention that a passage starts with, dates aside."""
        rows = (row for row in range(before) if self.table.passage[row] == number and self.marks[row].type != "time")
        return next((self.marks[row] for row in rows), None)

    def _antecedent(self, row: int) -> int | None:
        """Return None where no rule is sure."""
        mark, kind, number, words = self.marks[row], self.table.kinds[row], self.table.passage[row], self._words(row)
        earlier = {self.marks[other].entity for other in self.named if other < row}
        topic = self.marks[self.topic].entity if 0 <= self.topic < row else None
        subject, previous = self._opening(number, row), self._opening(number - 1, row)
        if kind in (HE, SHE):
            fitting = {one for one in earlier if self.types[one] == "person" and self.genders[one] in (None, kind)}
            near = {m.entity for n, m in enumerate(self.marks[:row]) if self.table.passage[n] == number} & fitting
            if subject and subject.start < 2 and near == {subject.entity} and self.genders[subject.entity]:
                return subject.entity
            rivals = (near | {previous and previous.entity} & fitting) - {topic}
            if self.topic_gender == kind and not rivals:
                return topic
            return (
                next(_NOTHING)
                if not fitting
                else fitting.pop()
                if len(fitting) == 1 and not self.topic_gender
                else None
            )
        if kind == DESCRIPTION and words[max(0, mark.start - 1)] in ("is", "was", "as", "became"):
            return next(_NOTHING)
        if kind == DESCRIPTION and NOUNS[words[mark.end - 1]] == "person":
            is_called = self.types.get(topic) == "person" and words[mark.end - 1] in self._words(self.topic)
            return topic if is_called else next(_NOTHING)
        if kind == DESCRIPTION:
            called = {one for one in earlier if words[mark.end - 1] in self.nouns[one]}
            if called:
                return topic if topic in called else called.pop() if len(called) == 1 else None
            return None if NOUNS[words[mark.end - 1]] in {self.types[one] for one in earlier} else next(_NOTHING)
        if kind == THEY:
            if not subject and self.nouns[topic] & _TEAMS:
                return topic
            return None if any(self.types[one] == "organisation" for one in earlier) else next(_NOTHING)
        if _EMPTY_IT.match(" ".join(words[mark.start :])):
            return next(_NOTHING)
        holder = (
            subject if subject and words[mark.start] == "its" else previous if not subject and mark.start < 5 else None
        )
        is_thing = (
            holder and holder.start < 3 and self.types.get(holder.entity) in ("organisation", "location", "other")
        )
        return holder.entity if holder and is_thing and (subject or holder.entity == topic) else None

    def _replaced(self, passage: Passage, row: int, place: int, draw: random.Random) -> Passage:
        """A pronoun needs its entity to open this sentence or the last, and a description needs it to be the latest."""
        (start, end, kind, entity, _), number, words = self.marks[row], self.table.passage[row], self._words(row)
        if not any(self.marks[other].entity == entity for other in self.named if other < row):
            return passage
        start -= words[max(0, start - 1) : start] == ["the"]
        before, after, is_possessive = (
            words[start - 1] if start else ",",
            words[end : end + 2],
            words[end : end + 2] == ["'", "s"],
        )
        is_subject = (
            before in _BEFORE_SUBJECT
            and bool(after)
            and re.fullmatch(r"\w+ed|is|was|has|had|also|then|became|won", after[0])
        )
        opening = self._opening(number, row) or self._opening(number - 1, row)
        gender = self.genders[entity] if kind == "person" else IT if kind in ("organisation", "other") else None
        nouns = sorted(self.nouns[entity])
        rivals = (self.marks[other].entity for other in reversed(self.named) if other < row)
        is_latest = next((one for one in rivals if self.nouns[one] & self.nouns[entity]), None) == entity
        if is_latest and (is_subject or is_possessive or (before in _BEFORE_OBJECT and after[:1] in (["."], [","]))):
            new = ["the", draw.choice(nouns)]
        elif gender and opening and opening.entity == entity and (is_subject or is_possessive):
            new, end = [_FORMS[gender][is_possessive]], end + 2 * is_possessive
        else:
            return passage
        others = [*passage.mentions[:place], *passage.mentions[place + 1 :]]
        if any(other.start < end and start < other.end for other in others):
            return passage
        new[0], shift = new[0] if start else new[0].title(), len(new) - (end - start)
        marks = [m._replace(start=m.start + shift, end=m.end + shift) if m.start >= end else m for m in others]
        marks.insert(place, Marked(start, start + len(new), None, entity, traced=True))
        return Passage([*passage.words[:start], *new, *passage.words[end:]], marks)


def after_another(first: Example, second: Example) -> Example:
    """Join two articles, so that not every text is about its first name."""
    offset = 1 + max(mark.entity or 0 for passage in first.passages for mark in passage.mentions)

    def moved(entity: int | None) -> int | None:
        return entity if entity is None or entity < 0 else entity + offset

    passages = [p._replace(mentions=[m._replace(entity=moved(m.entity)) for m in p.mentions]) for p in second.passages]
    facts = [*first.facts, *((head + offset, name, tail + offset) for head, name, tail in second.facts)]
    return first._replace(passages=[*first.passages, *passages], facts=facts, unplaced=facts)
