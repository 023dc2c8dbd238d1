"""Which of a model's entity types may stand where a table of relations names one of the user's."""

import logging
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from trainables.data.corpus import Label
from trainables.data.entity_types import SYNONYMS, content_words, has_word
from trainables.support.errors import InputError, quote

log = logging.getLogger(__name__)

_ROLES = (  # which a person or an organisation may have
    "plaintiff defendant claimant customer client supplier vendor buyer seller acquirer target investor owner partner "
    "victim lender borrower competitor actor"
)
_KINDS_OF_OTHER = ("product", "drug", "disease", "method", "term")  # the starter's, which a user's `other` takes in


class TypeMatches(NamedTuple):
    names: dict[str, str]  # the name that each of the model's types goes by
    new: dict[str, Label]  # the user's types that are read from their words
    allowed: dict[str, list[str]]  # for each of the user's types, the names of those that may stand for it


def match_types(wanted: Mapping[str, Label], types: Mapping[str, Label], may_add: bool) -> TypeMatches:
    """One of the model's types takes the user's name for it, unless several of the user's come to the same.

    With `may_add`, those then become types of their own, and so does one that is like none of the model's.
    """
    nearest = {kind: _nearest(label, types, may_add) for kind, label in wanted.items()}
    uses = Counter(matched for own in nearest.values() for matched in own)
    is_alone = {kind: len(own) == 1 and uses[own[0]] == 1 and kind not in types for kind, own in nearest.items()}
    names = {name: name for name in types} | {nearest[kind][0]: kind for kind in wanted if is_alone[kind]}
    is_known = {kind: is_alone[kind] or kind.casefold() in map(str.casefold, nearest[kind]) for kind in wanted}
    new = {kind: label for kind, label in wanted.items() if may_add and not is_known[kind] and len(nearest[kind]) < 2}
    if renamed := [f"{k} is taken as {' or '.join(own)}" for k, own in nearest.items() if k not in (*own, *new)]:
        log.info("Entity types: %s", ", ".join(renamed))
    for matched in (matched for matched, times in uses.items() if times > 1 and not may_add):
        alike = " and ".join(kind for kind in wanted if nearest[kind] == [matched])
        log.warning("The model cannot tell %s apart, and shows each as %s.", alike, matched)
    allowed = {kind: [names[matched] for matched in own] + [kind] * (kind in new) for kind, own in nearest.items()}
    for kind in (kind for kind in wanted if kind not in new):
        allowed[kind] += [other for other in new if {*nearest[other]} & {*nearest[kind]}]
        if nearest[kind] == ["other"]:
            allowed[kind] += [name for name in _KINDS_OF_OTHER if name in names and name not in uses]
    return TypeMatches(names, new, allowed)


def _nearest(label: Label, types: Mapping[str, Label], may_add: bool) -> list[str]:
    """Return the model's type of that name, or else the first whose name or description has a word of the label."""
    if same := [name for name in types if name.casefold() == label.name.casefold()]:
        return same[:1]
    own, described = content_words(label.name), content_words(label.description)
    texts = [(name, name) for name in types]
    texts += [(name, SYNONYMS.get(name, known.description)) for name, known in types.items()]
    # In "a flaw in software", only the first noun says what kind of thing it is.
    for word in own[::-1][:1] + described[:1] if may_add else own + described:
        if matched := [name for name, text in texts if has_word(content_words(text), word)]:
            return matched[:1]
        if may_add and word in _ROLES.split():
            return [name for name in ("person", "organisation") if name in types]
    if may_add:
        return []
    raise InputError(
        f"The model finds no entities like {quote(label.name)}. Its types are: {', '.join(types)}. "
        "Use one of those, leave the type blank, or add a row that describes the type with one of those words."
    )
