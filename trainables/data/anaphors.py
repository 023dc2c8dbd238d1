"""Anaphors: English pronouns, and phrases such as "the company", which may refer to something named earlier."""

import re
from collections.abc import Iterator, Sequence

from trainables.data.corpus import Span

TRACED = frozenset("he him his she her it its they them their".split())  # noqa: SIM905
PRONOUNS = TRACED | frozenset(
    "i me my mine we us our ours you your yours hers theirs himself herself itself themselves myself who "  # noqa: SIM905
    "whom whose which that this these those".split()
)
_NOUNS_BY_TYPE = {
    "organisation": (
        "company firm business group corporation conglomerate startup bank lender insurer airline carrier retailer "
        "chain manufacturer maker carmaker automaker drugmaker chipmaker supplier operator publisher studio label "
        "brand fund subsidiary organisation organization agency regulator authority ministry department council "
        "committee commission court party union association society charity foundation institute university college "
        "school hospital museum library church club team band orchestra league network station channel newspaper "
        "magazine journal"
    ),
    "person": (
        "man woman founder executive president chairman chairwoman minister chancellor governor senator mayor judge "
        "author writer artist singer actor actress director professor scientist player coach king queen plaintiff "
        "defendant"
    ),
    "location": (
        "country nation state province region county district municipality city town village island river lake "
        "mountain park road building bridge airport plant factory site"
    ),
    "other": (
        "product device software program programme app platform service system tool game ship aircraft car film movie "
        "series show album song single book novel report drug vaccine compound disease condition disorder virus "
        "method technique model algorithm law act treaty award festival tournament event project vulnerability flaw"
    ),
}
NOUNS = {noun: kind for kind, nouns in _NOUNS_BY_TYPE.items() for noun in nouns.split()}
_DETERMINERS = ("the", "this")
_WORD = re.compile(r"\w+|\S")


def anaphor_spans(words: Sequence[str]) -> Iterator[Span]:
    """Yield the spans of words that may be anaphors. Whether one refers to anything is for a model to say."""
    lower = [word.lower() for word in words]
    for last, word in enumerate(lower):
        following = words[last + 1] if last + 1 < len(words) else ""
        if word in TRACED and not words[last].isupper():  # IT is no pronoun
            yield last, last + 1
        elif word in NOUNS and following not in ("of", "-") and not following[:1].isupper():
            first = last - 1 - 2 * (lower[max(0, last - 2) : last] == ["-", "based"])
            for _ in range(2):  # the Norwegian company, the New York-based firm
                first -= first > 0 and words[first].istitle() and lower[first] not in _DETERMINERS
            if first >= 0 and lower[first] in _DETERMINERS and (words[last].islower() or first == last - 1):
                yield first, last + 1


def is_pronoun(name: str) -> bool:
    return name.lower() in PRONOUNS and (name == "I" or not name.isupper())  # US and WHO are names


def is_anaphor(name: str) -> bool:
    """Tell whether a mention's words name nothing by themselves. The Times and The Band may be names."""
    if name[:4].lower() not in ("the ", "this") or is_pronoun(name):
        return is_pronoun(name)
    words = _WORD.findall(name)
    return (words[0].islower() or words[-1].islower()) and (0, len(words)) in anaphor_spans(words)


def has_anaphor(text: str) -> bool:
    return any(anaphor_spans(_WORD.findall(text)))
