"""What one document says of an entity's identity. None of it depends on any other document, so ids are stable."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from enum import IntEnum
from functools import lru_cache
from typing import Literal, NamedTuple

from trainables.data.anaphors import NOUNS, is_anaphor
from trainables.data.entity_types import usual_type
from trainables.data.names import parse_name

Family = Literal["person", "organisation", "location", "value", "other"]
_FAMILIES: dict[str | None, Family] = {"person": "person", "organisation": "organisation", "location": "location"}
_FAMILIES |= {"time": "value", "number": "value"}
_FORMS = {"incorporated": "inc", "corporation": "corp", "company": "co", "limited": "ltd"}
_OFFICES = ("prime minister", "premier", "chief executive", "vice president")
_NEVER_DEFINED = {"United States": ("us", "usa", "unitedstatesofamerica"), "United Kingdom": ("uk",)}
_NEVER_DEFINED |= {"European Union": ("eu",), "United Nations": ("un",), "Soviet Union": ("ussr",)}
_FULL_NAMES = {short: name for name, forms in _NEVER_DEFINED.items() for short in forms}
_ABBREVIATION = re.compile(r"(?=\S{2,8}$)(?:\S*?[A-Z]){2}\S*")
_BRITISH = re.compile(r"[ao](?=e[a-z]{2})|(?<=[a-z]{2}o)u(?=r)")  # haemorrhage, oedema, tumour
_PLURAL = re.compile(r"(?<=[a-z]{3}[^sui])s$")


class Role(IntEnum):
    """Why an entity is in a block, which is a word that it shares with those that it may be."""

    SHORT = 0  # the word is all of its name, as Moe or WHO
    WORD = 1  # one of its words, which is only enough for a suggestion
    PART = 2  # a surname, a company's first word, or its initials
    ALIAS = 3  # its document calls it by this word


class Identity(NamedTuple):
    family: Family
    short: str | None  # the block of a name that may be short for another
    form: str  # a legal form, such as "inc"
    base: str  # the id of all that have its name, whatever their legal form
    own: str  # its id if it is joined only to entities of exactly its name


def digest(letter: str, *parts: object) -> str:
    """The letter keeps a spreadsheet from reading a number."""
    return letter + hashlib.blake2b("\n".join(map(str, parts)).encode(errors="replace"), digest_size=8).hexdigest()


def fact_id(head: str, relation: str, tail: str, symmetric: bool) -> str:
    return digest("f", relation, *(sorted((head, tail)) if symmetric else (head, tail)))


@lru_cache(maxsize=1000)
def family_of(type: str | None) -> Family:
    return _FAMILIES.get(usual_type(type or ""), "other")


def _folded(words: Iterable[str]) -> str:
    """Accents go from Latin letters only. In other scripts such marks make other letters."""
    return re.sub(r"(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFKD", "".join(words)))


def name_key(name: str) -> str:
    """Names have the same key if they differ only in letter case, accents, spaces, punctuation or a leading "the"."""
    words = parse_name(name).words
    return _folded(f"{word}." if word.isdigit() else word for word in words) + _marks(name)


def _marks(name: str) -> str:
    """Give the vowel signs of scripts such as Devanagari, which are in no word of `parse_name`."""
    return (
        "".join(c for c in name if c >= "\u0900" and unicodedata.category(c) in ("Mn", "Mc"))
        if not name.isascii()
        else ""
    )


def is_abbreviation(name: str) -> bool:
    return bool(_ABBREVIATION.fullmatch(name)) and 2 * sum(map(str.islower, name)) < sum(map(str.isupper, name)) + 1


def identity(name: str, family: Family, place: str) -> Identity:
    """`place` is unique to the entity. A pronoun, a lone surname or a bare "Governor" is too little to join it by."""
    name = _FULL_NAMES.get(name_key(name), name) if family in ("location", "organisation") else name
    parsed = parse_name(name)
    if family == "value":
        return Identity(family, None, "", *[digest("e", family, "".join(name.casefold().split()))] * 2)
    core = parsed.core if family in ("person", "organisation") or len(parsed.core) > 1 else parsed.words
    after = parsed.words[parsed.words.index(core[0]) + len(core) :]
    form = " ".join(_FORMS.get(word, word) for word in after)
    is_lone, word = len(core) == 1 and not form, name_key(" ".join(core)) + _marks(name)
    is_generic = is_anaphor(name) or (words := " ".join(parsed.words)) in NOUNS or words in _OFFICES
    if is_generic or (is_lone and family == "person"):
        is_short = not is_generic and parsed.words[0] != "mrs"
        return Identity(family, word if is_short else None, "", *[digest("e", place, word)] * 2)
    if is_short := is_abbreviation(name):
        word = name_key(name.removesuffix("s"))
    elif family == "other" and (is_lone or name.rpartition(" ")[2].islower()):  # a common noun
        word = _PLURAL.sub("", _BRITISH.sub("", word))
    # Models often differ on whether a name of several words is an organisation, a place or a work.
    group = family if family == "person" or len(core) == 1 else "thing"
    base = digest("e", group, word)
    short = word if is_short or (is_lone and family == "organisation") else None
    return Identity(family, short, form, base, digest("e", group, word, form) if form else base)


def blocks(name: str, names: Iterable[str], known: Identity) -> dict[str, Role]:
    """`names` are all that its document calls it."""
    if known.family == "value" or is_anaphor(name):
        return {}
    if known.short:
        return {known.short: Role.SHORT}
    parsed = parse_name(name)
    found = dict.fromkeys((name_key(parsed.core[0]), name_key(parsed.core[-1])), Role.WORD)
    if known.family in ("person", "organisation"):
        found[name_key(parsed.core[-1 if known.family == "person" else 0])] = Role.PART
    if known.family != "person":
        found |= dict.fromkeys(map(name_key, sorted(parsed.initials)), Role.PART)
    return found | {name_key(other.removesuffix("s")): Role.ALIAS for other in names if is_abbreviation(other)}
