"""The relations and the kinds of thing that the starter learns to read, from the text files beside this one."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from relatune.starters.texts.written import read_lists
from trainables.support.errors import require

# The checklist in `benchmarks/cases` measures relations that the starter has never seen, so none of these is trained.
HELD_OUT = re.compile(
    r"\b(audit|insur|sponsor|leas(e|ing)|rent(s|ed|ing)?\b|tenant|prosecut|pardon|clemency|overrul|overturn|revers"
    r"|subpoena|summon|synthes|refut|disprov|plagiar|neutrali|antidote|impersonat|pos(e|ed|es) as|extort|blackmail"
    r"|ransom\b|bypass|circumvent|eavesdrop|wiretap)"
)
_ROLE = re.compile(r"be (?:the|an?) (.+) (of|to|for|at|with|in|on)$")
_NO_PASSIVE = frozenset(("become", "cost", "have", "lack", "resemble"))


class Kind(NamedTuple):
    """A kind of thing, which is one of the starter's types or a part of one."""

    type: str
    names: Sequence[str]  # that a user may give it
    descriptions: Sequence[str]
    tags: Sequence[str]
    examples: Sequence[str]


class Phrase(NamedTuple):
    """Words that join X to Y. `relations.txt` explains the forms."""

    text: str
    turned: bool = False  # X is the relation's tail

    @classmethod
    def parse(cls, text: str) -> "Phrase":
        return cls(text.removeprefix("<"), text.startswith("<"))

    @property
    def is_clause(self) -> bool:
        return bool(re.search(r"\bX\b", self.text))

    @property
    def noun(self) -> str | None:
        return self.text[1:] if self.text.startswith("=") else None

    @property
    def is_verb(self) -> bool:
        return not (self.is_clause or self.noun)

    @property
    def is_be(self) -> bool:
        return self.text.startswith("be ")

    @property
    def role(self) -> tuple[str, str] | None:
        """Such as ("owner", "of")."""
        return (found[1], found[2]) if (found := _ROLE.match(self.text)) else None

    @property
    def passive(self) -> str | None:
        """The words from Y to X, after "be"."""
        has_one = self.text.endswith("*") or (self.is_verb and " " not in self.text and self.text not in _NO_PASSIVE)
        return f"{self.inflected('VBN')} by" if has_one else None

    def inflected(self, tag: str) -> str:
        """Give its first verb in the form that has this Penn Treebank tag."""
        before, verb, rest = re.split(r"^((?:fatally |first )?(?:co-)?)(\S+)", self.text.removesuffix("*"))[1:]
        return before + _inflect(verb, tag) + rest


@cache
def _inflect(verb: str, tag: str) -> str:
    if (verb, tag) == ("found", "VBD") or (verb, tag) == ("found", "VBN"):
        return "founded"
    return require("lemminflect", "Training the extractor's starter").getInflection(verb, tag)[0]


class Relation(NamedTuple):
    heads: Sequence[str]  # kinds
    tails: Sequence[str]
    phrases: Sequence[Phrase]
    is_event: bool = True
    mutual: bool = False
    implies: Sequence[str] = ()  # the first phrases of other relations
    field: str = ""

    @classmethod
    def parse(cls, line: str, field: str) -> "Relation":
        ends, aspect, phrases, *implied = line.split(" | ")
        heads, tails = (end.split("/") for end in ends.split(" > "))
        parsed, implies = [*map(Phrase.parse, phrases.split("; "))], implied[0].split(", ") if implied else ()
        return cls(heads, tails, parsed, "event" in aspect, "mutual" in aspect, implies, field)

    def overlaps(self, other: "Relation") -> bool:
        """Whether they share a phrase, so that a sentence of one may state the other."""
        return not {phrase.text for phrase in self.phrases}.isdisjoint(phrase.text for phrase in other.phrases)


def read_kinds() -> dict[str, Kind]:
    rows = ([cell.strip() for cell in line.split("|")] for line in read_lists("kinds.txt", "\n")["kinds"])
    return {name: Kind(kind, *(cell.split("; ") if cell else [] for cell in cells)) for name, kind, *cells in rows}


def read_relations() -> dict[str, Relation]:
    """Return the written relations, each under a key of one word."""
    fields = read_lists("relations.txt", "\n")
    return {f"r{n}": one for n, one in enumerate(Relation.parse(line, f) for f in fields for line in fields[f])}


def read_annotated(source: str) -> dict[str, Relation]:
    """Return the relations of `Wikidata` or `KnowledgeNet`, by their names there."""
    lines = (line.split(": ", 1) for line in read_lists("annotated.txt", "\n")[source])
    return {name: Relation.parse(line, source) for name, line in lines}
