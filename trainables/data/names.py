"""How two names resemble each other: the evidence that they stand for one entity."""

import re
from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import combinations, groupby
from typing import NamedTuple

import numpy as np

from trainables.data.tokens import tidy

NAME_WORD = re.compile(r"[^\W_]+|[+#$%€£¥]")
_POSSESSIVE = re.compile(r"\s*'\s*s$")
_OPENING_BRACKET = re.compile(r"""\s*[(\[]\s*(?:the\s+)?["'“‘]?\s*""")
_TITLES = frozenset("mr mrs ms miss dr prof professor sir".split())  # noqa: SIM905
_LEGAL_FORMS = frozenset(
    "inc incorporated corp corporation co company ltd limited llc llp plc gmbh ag sa as asa ab nv bv oy spa".split()  # noqa: SIM905
)
_SMALL_WORDS = frozenset("of the and for de on in at".split())  # noqa: SIM905
# With one of these words, a longer name is seldom the same thing: Mexico City, West Virginia, Bank of England.
_DISTINGUISHING = _SMALL_WORDS | frozenset(
    "new north south east west northern southern eastern western central upper lower great city county "  # noqa: SIM905
    "state province district river lake bay island islands valley mount street airport station university "
    "college school hospital museum foundation jr sr ii iii".split()
)
_STEM = 5  # letters


class Match(IntEnum):
    NONE = 0
    SHARED = 1  # each has a word that the other lacks: Anna Moe, Jon Moe
    STEM = 2  # Germany, German
    PART = 3  # one holds the words of the other: toxicity, renal toxicity
    FIRST = 4  # Norvik, Norvik Marine
    LAST = 5  # Ruiz, Clara Ruiz
    INITIALS = 6  # WHO, World Health Organization
    VARIANT = 7  # but for a plural, a title or a legal form: Acme, Acme Inc.
    DEFINED = 8  # the text puts one in brackets after the other
    SAME = 9


class Name(NamedTuple):
    words: tuple[str, ...]  # in lower case, without punctuation or a leading article
    core: tuple[str, ...]  # also without a title or a legal form
    proper: bool  # it has a capital letter, and no number
    acronym: bool

    @property
    def singular(self) -> tuple[str, ...]:
        *others, last = self.core
        return (*others, last[:-1] if len(last) > 3 and last.endswith("s") else last)

    @property
    def initials(self) -> set[str]:
        """With its small words and without them. A name of one word has none."""
        forms = (self.words, self.core, [word for word in self.core if word not in _SMALL_WORDS])
        return {"".join(word[0] for word in form) for form in forms if len(form) > 1}


@lru_cache(maxsize=100_000)
def parse_name(text: str) -> Name:
    """Letters that stand alone make one word, so `U.S.` is `US`."""
    written = NAME_WORD.findall(_POSSESSIVE.sub("", tidy(text))) or [text]
    runs = groupby(written, key=lambda word: len(word) == 1 and word.isalpha())
    written = [word for alone, run in runs for word in (["".join(run)] if alone else run)]
    written = written[len(written) > 1 and written[0].casefold() == "the" :]
    core = words = tuple(word.casefold() for word in written)
    core = core[len(core) > 1 and core[0] in _TITLES :]
    while len(core) > 1 and core[-1] in _LEGAL_FORMS:
        core = core[:-1]
    proper = not written[0].islower() and not any(map(str.isdigit, written))
    return Name(words, core, proper, len(written) == 1 and len(words[0]) > 1 and written[0].rstrip("s").isupper())


def match(one: Name, other: Name) -> Match:
    if one.words == other.words:
        return Match.SAME
    short, long = sorted((one, other), key=lambda name: (len(name.core), len(name.words)))
    if short.core == long.core:  # Mr Holt is not Mrs Holt
        return Match.VARIANT if short.words == short.core else Match.SHARED
    if short.singular == long.singular and not (short.proper and long.proper):
        return Match.VARIANT
    if short.acronym and not long.initials.isdisjoint((short.words[0], short.singular[0])):
        return Match.INITIALS
    if set(short.core) <= set(long.core):
        if short.proper and long.proper and _DISTINGUISHING.isdisjoint(set(long.core) - set(short.core)):
            if long.core[-len(short.core) :] == short.core:
                return Match.LAST
            if long.core[: len(short.core)] == short.core:
                return Match.FIRST
        return Match.PART
    if {word[:_STEM] for word in short.core} <= {word[:_STEM] for word in long.core}:
        return Match.STEM
    return Match.SHARED if set(short.core) & set(long.core) - _SMALL_WORDS else Match.NONE


def matches(names: Sequence[str]) -> np.ndarray:
    """(M, M) the `Match` of each two names. Only those with something in common are compared."""
    distinct = {name: number for number, name in enumerate(dict.fromkeys(map(parse_name, names)))}
    sharing = defaultdict(list)
    for name in distinct:
        for key in {word[:_STEM] for word in (*name.core, name.singular[-1], *name.initials)} - _SMALL_WORDS:
            sharing[key].append(name)
    table = np.eye(len(distinct), dtype=np.int64) * Match.SAME
    for one, other in {pair for group in sharing.values() for pair in combinations(group, 2)}:
        table[distinct[one], distinct[other]] = table[distinct[other], distinct[one]] = match(one, other)
    numbers = [distinct[parse_name(name)] for name in names]
    return table[np.ix_(numbers, numbers)]


def defines(first: str, between: str, second: str) -> bool:
    """Tell whether the text reads `first (second)`, where one of the two abbreviates the other.

    As in Schwartz and Hearst (2003), the short form's letters must stand in the long one, in order and from its start.
    """
    if not _OPENING_BRACKET.fullmatch(between):
        return False
    written_short, written_long = sorted((first, second), key=len)
    short, long = parse_name(written_short), parse_name(written_long)
    is_quoted = between.strip()[-1] not in "(["
    if not (is_quoted or sum(map(str.isupper, written_short)) > 1 or written_short.isupper()):
        return False
    letters, remaining = "".join(short.words), iter("".join(long.words))
    return letters[0] == long.words[0][0] and all(letter in remaining for letter in letters.removesuffix("s"))
