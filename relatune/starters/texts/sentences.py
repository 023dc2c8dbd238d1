"""Sentences that state, deny, plan or ask about the written relations, as lines for a `Writer`."""

import random
import re
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import count

from relatune.starters.texts.lexicon import Kind, Phrase, Relation
from relatune.starters.texts.written import read_lists

_CHOICE = re.compile(r"\{([^{}]*\|[^{}]*)\}")
_FILLERS = ("opening", "tail", "source", "aside", "predicate", "outcome")
_UNSTATED, _UNRELATED = 0.27, 0.03  # shares of the sentences
_HEDGES = ("plans to", "did not", "may", "hopes to", "will not", "refused to", "is expected to")
_VALUES = ("time", "amount", "number", "job")  # kinds that take no description


@cache
def _frames() -> dict[str, list[str]]:
    return read_lists("frames.txt", "\n") | {
        name: items for name, items in read_lists("frames.txt").items() if " " not in name and name != "unrelated"
    }


class Composer:
    """Makes one line about one of the relations. Further clauses may bring in others of them."""

    def __init__(self, relations: Mapping[str, Relation], kinds: Mapping[str, Kind], draw: random.Random) -> None:
        self.relations, self.kinds, self.draw = relations, kinds, draw
        self.numbers, self.triples = count(2), list[str]()

    def line(self, topic: str | None = None) -> tuple[str, str]:
        """Also return the kind of its topic. That is `topic` if a relation can be about one."""
        text, topic = self._sentence(topic, first=True)
        if self.draw.random() < 0.1 and text[-1] not in '?"':
            text += self.draw.choice([", while ", ", and ", "; ", ", and separately "]) + self._sentence(None, False)[0]
        text = re.sub(r" +(?=[ ,?])", "", text).replace(",,", ",").rstrip(", ")
        return f"{text}{'' if text.endswith('?') else '.'} => {','.join(self.triples)}", topic

    def _sentence(self, topic: str | None, first: bool) -> tuple[str, str]:
        draw = self.draw
        about = [key for key, one in self.relations.items() if topic in (*one.heads, *one.tails)]
        relation = self.relations[key := draw.choice(about or list(self.relations))]
        phrase, chance = draw.choice([*relation.phrases, *relation.phrases[:2]]), draw.random()
        kinds = [topic if topic and topic in own else draw.choice(own) for own in (relation.heads, relation.tails)]
        x, y = kinds[::-1] if phrase.turned else kinds
        is_x_topic = x == topic if (x == topic) != (y == topic) else draw.random() < 0.65 or y in _VALUES
        slots = {
            "X": [x if first and is_x_topic else self._new(x)],
            "Y": [y if first and not is_x_topic else self._new(y)],
        }
        slots |= {"W": [self._new(x)], "Z": [self._new(y)]}
        is_stated = chance > _UNSTATED
        frame = draw.choice(_frames()["unrelated"]) if chance < _UNRELATED else self._frame(phrase, is_stated)
        frame = self._with_second_fact(frame, slots)
        text = self._expanded(frame, phrase, relation)
        for end in "XY" * ("respectively" not in frame):
            if draw.random() < 0.09 and not re.search(
                rf"{end}(['-]|, \w)|(the|The|a|,) {end}|{end} [XY]|[XY] {end}", text
            ):
                slots[end] += [self._new(x if end == "X" else y) for _ in range(draw.choice([1, 1, 2, 3]))]
        for one in slots["X"] if is_stated else ():
            for other in slots["Y"]:
                self._state(key, *((other, one) if phrase.turned else (one, other)))
        if "respectively" in frame:
            self._state(key, *(slots[end][0] for end in ("ZW" if phrase.turned else "WZ")))
        return self._filled(text, slots), x if is_x_topic else y

    def _new(self, kind: str) -> str:
        return f"{kind}{next(self.numbers)}"

    def _state(self, key: str, head: str, tail: str) -> None:
        relation = self.relations[key]
        implied = [other for other, one in self.relations.items() if one.phrases[0].text in relation.implies]
        self.triples += [f"{head} {one} {tail}" for one in (key, *implied)]

    def _frame(self, phrase: Phrase, is_stated: bool) -> str:
        families = ["noun"] if phrase.noun else ["clause"] * (2 if is_stated else 1)
        if phrase.is_verb:
            families += ["verb"] * (2 if is_stated else 4) + ["passive"] * bool(phrase.passive)
            families += ["role"] * (5 if is_stated else 1) * bool(phrase.role)
        if phrase.is_be and is_stated and re.match(r"be \w+(ed|n|t)\b", phrase.text) and self.draw.random() < 0.35:
            words = phrase.text.removeprefix("be ")
            return self.draw.choice([f"X, {words} Y, {{predicate}}", f"{words} Y, X {{predicate}}"])
        frames = _frames()[f"{'stated' if is_stated else 'unstated'} {self.draw.choice(families)}"]
        if phrase.role and phrase.role[1] not in ("of", "to", "for"):
            frames = [frame for frame in frames if "[of]" in frame or "[role]" not in frame]
        return self.draw.choice(frames)

    def _with_second_fact(self, frame: str, slots: Mapping[str, Sequence[str]]) -> str:
        """What the frame says of one of its things may become another relation."""
        if "{predicate}" not in frame or self.draw.random() < 0.4:
            return frame
        near = None if re.match(r"[XY](,| \()", frame) else re.search(r"([XYZW]),? \{predicate", frame)
        owner = slots[near[1] if near else re.findall(r"\b[XYZW]\b", frame)[0]][0]
        options = [
            (key, phrase, ends)
            for key, relation in self.relations.items()
            for phrase in relation.phrases
            for ends in [(relation.heads, relation.tails)[:: -1 if phrase.turned else 1]]
            if phrase.is_verb and owner.rstrip("0123456789") in ends[0]
        ]
        if not options:
            return frame
        key, phrase, ends = self.draw.choice(options)
        other = self._new(self.draw.choice(ends[1]))
        if self.draw.random() < 0.2:
            words = f"{self.draw.choice(_HEDGES)} {phrase.inflected('VB')}"
        else:
            words = self._tensed(phrase, self.relations[key])
            self._state(key, *((other, owner) if phrase.turned else (owner, other)))
        return frame.replace("{predicate}", f"{words} {{{other}}}", 1)

    def _tensed(self, phrase: Phrase, relation: Relation) -> str:
        chance, adverb = self.draw.random(), f"{self.draw.choice(_frames()['adverb'])} " * (self.draw.random() < 0.12)
        if chance < 0.15:
            return f"has {adverb}{phrase.inflected('VBN')}"
        words = phrase.inflected("VBD" if chance < (0.9 if relation.is_event else 0.4) else "VBZ")
        return words.replace(" ", f" {adverb}", 1) if phrase.is_be else adverb + words

    def _expanded(self, frame: str, phrase: Phrase, relation: Relation) -> str:
        """Fill all but the things. A `!` then follows one that is a subject, and a `^` one that is an object."""
        draw, is_past = self.draw, relation.is_event or self.draw.random() < 0.3
        (be, do), rest = ("was", "did") if is_past else ("is", "does"), phrase.text.removeprefix("be ")
        forms = {"S": phrase.text, "noun": phrase.noun or ""}
        if phrase.is_verb:
            is_passive = phrase.passive and draw.random() < 0.3
            forms |= {name: phrase.inflected(tag) for name, tag in (("do", "VB"), ("doing", "VBG"), ("done", "VBN"))}
            forms |= {
                "S": f"Y {draw.choice([be, be, 'has been'])} [P] X" if is_passive else "X [does] Y",
                "Q": f"{be} X {rest} Y" if phrase.is_be else f"{do} X [do] Y",
                "not": f"{be} not {rest}" if phrase.is_be else f"{do}{draw.choice([' not'] * 3 + ['n’t'])} [do]",
                "does": self._tensed(phrase, relation),
                "P": phrase.passive or "",
                **dict(zip(("role", "of"), phrase.role or (), strict=False)),
            }
        text = re.sub(r"\[([SQ])\]", lambda slot: forms[slot[1]], frame)
        text = re.sub(
            r"\b([XY])(?= \[(does|not|do)\]| was | is |'s| \{(may|plans|has|cannot|denied|said))", r"\1!", text
        )
        text = re.sub(r"(?<=\] )([XY])(?=$| \{tail|\?)", r"\1^", text) if "[role]" not in text else text
        while (last := text) != (text := self._once(text, forms)):
            continue
        return last

    def _once(self, text: str, forms: Mapping[str, str]) -> str:
        text = re.sub(r"\[(\w+)\]", lambda slot: forms[slot[1]], text)
        text = re.sub(rf"\{{({'|'.join(_FILLERS)})\}}", lambda slot: self.draw.choice(_frames()[slot[1]]), text)
        return _CHOICE.sub(lambda slot: self.draw.choice(slot[1].split("|")), text)

    def _filled(self, text: str, slots: Mapping[str, Sequence[str]]) -> str:
        text = re.sub(r"\{([a-z]+)\}", lambda slot: f"{{{self._new(slot[1])}}}", text)
        last = [""]

        def thing(found: re.Match[str]) -> str:
            if not found[1]:  # "it" or "its", which is the first thing of the sentence
                return f"<{found[0]}={last[0]}>"
            own, kind = slots[found[1]], slots[found[1]][0].rstrip("0123456789")
            last[0] = last[0] or own[0]
            if len(own) > 1:
                return f"{', '.join(f'{{{one}}}' for one in own[:-1])} and {{{own[-1]}}}"
            is_free = found[2] and not text.startswith("'", found.end()) and kind not in _VALUES
            if is_free and self.draw.random() < 0.27:
                return self._described(own[0], kind)
            return f"{{{own[0]}{found[2] if kind not in _VALUES else ''}}}"

        text = re.sub(r"\b([XYZW])\b([!^]?)|(?<=that )it(?= )|(?<=but )it(?= )|\bits\b", thing, text)
        return re.sub(r"(\{person\d*\},) which", r"\1 who", text)

    def _described(self, slot: str, kind: str) -> str:
        if kind == "person" and self.draw.random() < 0.5:
            return f"{self.draw.choice(_frames()['title'])} {{{slot}}}"
        if kind == "company" and self.draw.random() < 0.35:
            place, form = self.draw.choice([("place", "{{{}}}-based {{{}}}"), ("country", "{{{}}}'s {{{}}}")])
            keys = [key for key, one in self.relations.items() if one.phrases[0].text in ("be based in", "operate in")]
            place = self._new(place)
            self.triples += [f"{slot} {key} {place}" for key in keys or ["based"]]
            return form.format(place, slot)
        nouns = (
            ["lawyer", "engineer", "researcher", "banker", "official"] if kind == "person" else self.kinds[kind].names
        )
        noun, adjective = self.draw.choice(nouns), self.draw.choice(_frames()["adjective"])
        forms = ["{0}, a {1} {2},", "the {1} {2} {0}", "the {2} {0}", "the {0} {2}", "a {2} called {0}", "{1} {2} {0}"]
        return self.draw.choice(forms[: 3 if kind == "person" else 6]).format(f"{{{slot}}}", adjective, noun)
