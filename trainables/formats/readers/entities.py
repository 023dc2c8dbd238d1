"""Finds the head and the tail in a sentence: by marks, by offsets or by name."""

import re
from itertools import accumulate
from typing import NamedTuple

from trainables.data.corpus import Span
from trainables.data.tokens import letters
from trainables.errors import InputError
from trainables.formats.readers.problems import quote

MARK = re.compile(r"<(/?[eE][12])>|\[(/?[eE][12])\]")
_MARKS = ("e1", "/e1", "e2", "/e2")
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\ud7ff]")  # scripts whose words run together
_MOST_MENTIONS = 20


class Entity(NamedTuple):
    """What a row says of an entity. Offsets are [start, end), in the units of the row's sentence."""

    role: str
    name: str = ""
    start: int | None = None
    end: int | None = None


def unmark(marked: str) -> tuple[str, Entity, Entity]:
    """The text without its four marks, and the entities that they enclose."""
    places: dict[str, int] = {}
    removed = 0
    for found in MARK.finditer(marked):
        mark = (found[1] or found[2]).lower()
        if mark in places:
            raise InputError(f"the mark {found[0]} appears twice")
        places[mark] = found.start() - removed
        removed += len(found[0])
    if missing := [f"<{mark}>" for mark in _MARKS if mark not in places]:
        raise InputError(f"the sentence lacks the mark {' and '.join(missing)}")
    head, tail = Entity("head", "", places["e1"], places["/e1"]), Entity("tail", "", places["e2"], places["/e2"])
    for entity, mark in ((head, "e1"), (tail, "e2")):
        if places[mark] >= places[f"/{mark}"]:
            raise InputError(f"the marks <{mark}> and </{mark}> enclose no {entity.role}")
    return MARK.sub("", marked), head, tail


def _fold(text: str) -> str:
    """Lower case, one character for one."""
    return text.replace("İ", "i").lower().replace("ς", "σ")


class Sentence:
    """Tokens in which entities are looked for. Spans here count letters, so spacing never matters."""

    def __init__(self, tokens: list[str]) -> None:
        self.tokens, self.letters = tokens, "".join(tokens)
        self.edges = {0, *accumulate(map(len, tokens))}

    def splits_word(self, place: int) -> bool:
        if place in self.edges:
            return False
        pair = self.letters[place - 1 : place + 1]
        return pair.isalnum() and not _UNSPACED.search(pair)

    def mentions(self, name: str) -> list[Span]:
        """Where the name stands as whole words: in its own letter case, or failing that in any."""
        name = letters(name)
        return self._find(self.letters, name) or self._find(_fold(self.letters), _fold(name))

    def _find(self, text: str, name: str) -> list[Span]:
        found: list[Span] = []
        start = text.find(name) if name else -1
        while start >= 0 and len(found) < _MOST_MENTIONS:
            end = start + len(name)
            if not (self.splits_word(start) or self.splits_word(end)):
                found.append((start, end))
            start = text.find(name, start + 1)
        return found

    def check_name(self, entity: Entity, span: Span, shown: str, warnings: list[str]) -> None:
        """Offsets that miss a name which stands elsewhere in the sentence were miscounted. Else it may be an alias."""
        if not entity.name or entity.name == shown:
            return
        name, held = _fold(letters(entity.name)), _fold(self.letters[span[0] : span[1]])
        if name == held or (name in held and not any(map(self.splits_word, span))):
            return
        fault = f"the {entity.role}'s offsets point at {quote(shown)}, not at {quote(entity.name)}"
        if entity.end is None or self.mentions(entity.name):
            raise InputError(f"{fault}; they count from 0, and an end is the first place after the entity")
        warnings.append(f"{fault}, which is not in the sentence")

    def choose(self, head: Entity, tail: Entity, known: list[Span | None], warnings: list[str]) -> tuple[Span, Span]:
        """The spans that are not `known` are found by name: each name's first mention outside the other entity."""
        heads, tails = ([span] if span else self._named(e) for e, span in zip((head, tail), known, strict=True))
        pairs = [(h, t) for h in heads for t in tails if h != t]
        if not pairs:
            raise InputError(f"the head and the tail are the same words, {quote(head.name or tail.name)}")
        pairs = [(h, t) for h, t in pairs if h[1] <= t[0] or t[1] <= h[0]] or pairs
        for entity, spans in zip((head, tail), zip(*pairs, strict=True), strict=True):
            if len(set(spans)) > 1:
                warnings.append(
                    f"the {entity.role} {quote(entity.name)} is ambiguous: it appears more than once, and the first "
                    "free mention is used; give marks or offsets to choose"
                )
        return pairs[0]

    def _named(self, entity: Entity) -> list[Span]:
        if not entity.name:
            raise InputError(
                f"no {entity.role} is given; mark the entities as <e1>…</e1> and <e2>…</e2>, "
                "or give their names or offsets in head and tail columns"
            )
        if found := self.mentions(entity.name):
            return found
        inside = _fold(letters(entity.name)) in _fold(" ".join(self.tokens))
        where = "appears only inside a longer word" if inside else "is not in the sentence"
        raise InputError(f"the {entity.role} {quote(entity.name)} {where}")
