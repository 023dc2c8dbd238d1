"""The words that people use for the commonest types of entity."""

import re
from collections.abc import Iterable

SYNONYMS = {
    "location": "place country state region city town village river building gpe facility",
    "organisation": "organization company employer firm business bank school university agency party team band",
    "person": "people human man woman author employee founder artist",
    "drug": "medicine medication chemical compound substance vaccine",
    "disease": "illness disorder symptom condition syndrome",
    "number": "quantity amount price percentage money sum cardinal ordinal",
    "time": "date day year period",
}
_STOP_WORDS = frozenset({"the", "and", "such", "other", "name", "any"})


def content_words(text: str) -> list[str]:
    return [word for word in re.findall(r"[^\W_]{3,}", text.casefold()) if word not in _STOP_WORDS]


def has_word(known: Iterable[str], word: str) -> bool:
    return any(one.startswith(word) for one in known)  # `Org` is short for `organisation`


def usual_type(name: str) -> str | None:
    """Give the key of `SYNONYMS` that a type's name means, as `Peop` means `person`."""
    texts = [*((kind, [kind]) for kind in SYNONYMS), *((kind, words.split()) for kind, words in SYNONYMS.items())]
    return next((kind for word in content_words(name)[-1:] for kind, known in texts if has_word(known, word)), None)
