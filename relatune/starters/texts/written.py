"""Made-up passages of news and science, from the model-written sentences and names of `written.txt`.

They teach anaphors, short names, abbreviations, the types of things that are not names, and everyday relations.
"""

import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from trainables.data.documents import Document, Mention, Triple
from trainables.data.entities import entity_of

_SLOT = re.compile(
    r"\{([a-z]+)(\d*)([*!^]?)\}|<(\w+)=(\w*)>"
)  # {company2*} or <its=company>; `written.txt` explains them
_PRONOUNS = {  # of a man, a woman and a thing
    **dict.fromkeys(("he", "it"), ("he", "she", "it")),
    **dict.fromkeys(("his", "its"), ("his", "her", "its")),
    "him": ("him", "her", "it"),
}
_VALUES = ("time", "amount", "number")
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905


def read_lists(file: str = "written.txt", between: str = r"[;\n]") -> dict[str, list[str]]:
    """Return the items under each `## heading`. By default they stand one on a line, or with `;` between them."""
    _, *parts = re.split(r"^## ", Path(__file__).with_name(file).read_text(encoding="utf-8"), flags=re.M)
    return {
        head: [*map(str.strip, re.split(between, body.strip()))] for head, body in (p.split("\n", 1) for p in parts)
    }


@dataclass(eq=False)
class _Thing:
    kind: str
    name: str
    short: str
    is_woman: bool = False
    mentions: list[Mention] = field(default_factory=list)
    last: int = -9  # the number of the latest sentence that mentions it

    def pronoun(self, word: str) -> str:
        return _PRONOUNS.get(word, [word] * 3)[self.is_woman if self.kind == "person" else 2]


class Writer:
    """Writes one passage. In each kind of thing, the latest to fill a first slot is the topic."""

    def __init__(self, lists: Mapping[str, Sequence[str]], draw: random.Random) -> None:
        self.lists, self.draw, self.text, self.number = lists, draw, "", 0
        self.things, self.topics, self.subject = list[_Thing](), dict[str, _Thing](), list[_Thing]()
        self.mentions = list[Mention]()

    def passage(self, lines: Sequence[str]) -> Document:
        """A mention's type is its kind."""
        triples = list[Triple]()
        for self.number, line in enumerate(lines):
            sentence, _, stated = line.partition(" => ")
            filled, ends, start, done = dict[str, _Thing](), dict[str, Mention](), len(self.text), 0
            for slot in _SLOT.finditer(sentence):
                self.text, done = self.text + sentence[done : slot.start()], slot.end()
                if slot[1]:
                    thing = filled[slot[1] + slot[2]] = self._choose(slot[1], not slot[2], filled)
                    is_subject = slot[3] == "!" or (slot[3] == "*" and slot.start() == 0)
                    form = "his" if sentence.startswith("'s", done) else "he" if is_subject else "him"
                    if self._refer(thing, bool(slot[3]), form if is_subject or slot[3] == "^" else None):
                        done += 2 * (form == "his" and self.text.endswith(thing.pronoun(form)))
                    else:
                        self._name(thing)
                    ends[slot[1] + slot[2]] = thing.mentions[-1 - self.text.endswith(")")]
                elif owner := filled.get(slot[5]):
                    self._add(owner, owner.pronoun(slot[4]), listed=False)
                else:
                    self.text += slot[4]
            self.text += sentence[done:] + " "
            self.text = self.text[:start] + self.text[start].upper() + self.text[start + 1 :]
            for head, *relation, tail in map(str.split, filter(None, stated.split(","))):
                triples.append(Triple(ends[head], " ".join(relation), ends[tail]))
            self.subject = list(filled.values())[:1]
            self.topics |= {kind: thing for kind, thing in filled.items() if kind.isalpha()}
        document, by_name = (
            Document(self.text, "written", tuple(self.mentions), tuple(triples)),
            dict[str, list[Mention]](),
        )
        for thing in self.things:
            by_name.setdefault(thing.name, []).extend(thing.mentions)
        return document._replace(entities=tuple(entity_of(document, own) for own in by_name.values() if own))

    def _choose(self, kind: str, is_first: bool, filled: Mapping[str, _Thing]) -> _Thing:
        topic, chance = self.topics.get(kind), self.draw.random()
        if topic and is_first and chance < 0.75 and kind not in (*_VALUES, "place"):
            return topic
        others = [one for one in self.things if one.kind == kind and one is not topic and one not in filled.values()]
        if others and chance > 0.85:
            return self.draw.choice(others)
        self.things.append(self._new(kind))
        return self.things[-1]

    def _new(self, kind: str) -> _Thing:
        draw, pick = self.draw, lambda name: self.draw.choice(self.lists[name])
        if kind == "person":
            is_woman, surname = draw.random() < 0.5, pick("surname")
            short = draw.choice(
                [surname] * 3 + [pick("title of a woman" if is_woman else "title of a man") + " " + surname]
            )
            return _Thing(kind, f"{pick('woman' if is_woman else 'man')} {surname}", short, is_woman)
        if kind == "company" and draw.random() < 0.6:
            return _Thing(kind, f"{(stem := pick('brand'))} {pick('trade')}", stem)
        if kind in _VALUES:
            values = {"month": draw.choice(_MONTHS), "year": draw.randint(1960, 2030), "day": draw.randint(1, 28)}
            name = pick(kind).format(
                **values, n=draw.randint(2, 950), small=draw.randint(2, 60), tenth=draw.randint(11, 99) / 10
            )
            return _Thing(kind, name, name)
        name = re.sub(r"\{(\w+)\}", lambda slot: pick(slot[1]).removeprefix("the "), pick(kind))
        name = re.sub("#", lambda _: str(draw.randint(0, 9)), name)
        if kind == "disease" and draw.random() < 0.3:
            name = re.sub(r"[ao](?=e[mda])|(?<=o)u(?=r)", "", name)  # as Americans spell it
        words = name.replace("-", " ").split()
        has_initials = len(words) > 1 and kind in ("agency", "disease", "method") and draw.random() < 0.6
        initials = "".join(word[0] for word in words if word not in ("of", "and", "for"))
        if kind == "drug" and draw.random() < 0.2:
            later = (name[place] for place in sorted(draw.sample(range(1, len(name)), 2)))
            return _Thing(kind, name, (name[0] + "".join(filter(str.isalpha, later))).upper())
        return _Thing(kind, name, initials.upper() if has_initials else name)

    def _refer(self, thing: _Thing, may_refer: bool, pronoun: str | None) -> bool:
        """Perhaps write an anaphor for it, and tell whether that was done."""
        chance, nouns, is_person = self.draw.random(), self.lists.get(f"the {thing.kind}"), thing.kind == "person"
        is_topic = may_refer and self.topics.get(thing.kind) is thing and self.number - thing.last < 3
        if is_topic and pronoun and chance < (0.65 if is_person else 0.35) and (is_person or thing in self.subject):
            self._add(thing, thing.pronoun(pronoun), listed=False)
            return True
        is_idle = may_refer and thing.kind not in self.topics and not thing.mentions  # it has nothing to refer to
        if nouns and chance < (0.75 if is_topic else 0.05 * is_idle):
            self._add(thing, f"the {self.draw.choice(nouns)}", listed=False)
            return True
        return False

    def _name(self, thing: _Thing) -> None:
        is_new = not any(mention in self.mentions for mention in thing.mentions)
        name = thing.name if is_new or self.draw.random() < 0.08 else thing.short
        bare = re.sub(r"^(the|an?) ", "", name)
        if not re.search(r"\b([Tt]he|an?|its|new) $", self.text):
            self.text += name.removesuffix(bare) or "the " * (thing.kind == "agency" and is_new)
        self._add(thing, bare, listed=True)
        if is_new and thing.short.isupper() and thing.short not in thing.name and self.draw.random() < 0.9:
            self.text += " ("
            self._add(thing, thing.short, listed=True)
            self.text += ")"

    def _add(self, thing: _Thing, words: str, listed: bool) -> None:
        thing.mentions.append(mention := Mention(len(self.text), len(self.text) + len(words), thing.kind))
        self.text, thing.last = self.text + words, self.number
        self.mentions += [mention] * listed
