"""Groups mentions into entities. Each mention ranks those before it as its antecedent (Lee et al., 2017).

A link's logit is a prior from the two names, plus what the network has learnt. Starting a new entity has the logit 0.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trainables.data.names import Match
from trainables.models.extractor.mentions import KINDS, NAME, MentionTable

NOTHING = -1  # the entity of an anaphor that refers to none
_IMPOSSIBLE = -1e4
_NAME_PRIORS = {
    Match.NONE: -7.0,
    Match.SHARED: -5.0,
    Match.STEM: -3.5,
    Match.PART: -3.0,
    Match.FIRST: 1.0,
    Match.LAST: 2.0,
    Match.INITIALS: 2.0,
    Match.VARIANT: 3.0,
    Match.DEFINED: 8.0,
    Match.SAME: 8.0,
}
_OTHER_TYPE = -4.0  # added for two names of different types
_ANAPHOR, _EACH_SENTENCE = -4.0, -0.3  # an anaphor's prior, and what each sentence between the two adds
_SENTENCES, _MENTIONS, _REPEATS = (1, 2, 3, 4, 6, 10), (1, 2, 3, 4, 5, 8, 16), (2, 3, 5)  # where buckets start
# The number of values of each feature, in the order of `link_features`.
LINK_FEATURES = (KINDS * len(Match), KINDS * 7, 2 * 8, KINDS * KINDS, 2 * 8, 2 * 4, 2 * 3 * len(Match))
_SURE, _SURE_OF_UNLIKE = 0.5, 0.8  # the probability that a link needs, and one between names that are not alike


class Links(NamedTuple):
    entities: np.ndarray  # (M,) numbers from 0, in the order of first mentions, or `NOTHING`
    sure: np.ndarray  # (M,) the probability of that choice


def link_features(table: MentionTable, types: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(F, M, M) features and (M, M) priors of mention i having the antecedent j, given the (M,) likeliest types."""
    match, kind, row = table.matches, table.kinds, np.arange(len(table))
    (starts, ends), is_anaphor = table.places.T, (kind != NAME)[:, None]
    sentences = (table.passage[:, None] - table.passage).clip(min=0)
    mentions = (row[:, None] - row).clip(min=0) * (ends <= starts[:, None])  # 0 for one that lies inside the other
    is_first = np.diff(table.passage, prepend=-1) > 0
    is_topic = match[np.argmax(kind == NAME)] >= Match.FIRST  # it resembles the text's first name
    role = 4 * is_topic + 2 * is_first + (starts - table.edges[table.passage] < 3)
    repeats = np.cumsum(match >= Match.FIRST, axis=0)
    same_type, longer = types[:, None] == types, np.sign((ends - starts)[:, None] - (ends - starts)) + 1
    features = [
        kind[:, None] * len(Match) + match,
        kind[:, None] * 7 + np.digitize(sentences, _SENTENCES),
        is_anaphor * 8 + np.digitize(mentions, _MENTIONS),
        kind[:, None] * KINDS + kind,
        is_anaphor * 8 + role,
        is_anaphor * 4 + np.digitize(repeats, _REPEATS),
        (same_type * 3 + longer) * len(Match) + match,
    ]
    of_names = np.array([_NAME_PRIORS[one] for one in Match])[match] + _OTHER_TYPE * ~same_type
    priors = np.where(is_anaphor, _ANAPHOR + _EACH_SENTENCE * sentences.clip(max=10), of_names)
    possible = (row < row[:, None]) & (is_anaphor | (kind == NAME))
    return np.stack(features), np.where(possible, priors, _IMPOSSIBLE).astype(np.float32)


def resolve(table: MentionTable, logits: np.ndarray, keys: Sequence[object]) -> Links:
    """Give each mention in turn the entity that its likely antecedents have, or a new one.

    Mentions with equal `keys` are one entity, and so are those whose marks say so. None joins an entity that has a
    conflicting name, as Jon Moe would join Anna Moe by way of Moe.
    """
    shifted = np.exp(logits - (top := logits.max(axis=1, keepdims=True, initial=0)))
    total = shifted.sum(axis=1, keepdims=True) + np.exp(-top)
    chances, conflicts = shifted / total, (table.matches == Match.SHARED) & (logits < 0)
    entities, sure, count = np.full(len(table), NOTHING), np.ones(len(table), np.float32), 0
    by_key, by_mark = dict[object, int](), dict[int, int]()
    for row, (mark, key) in enumerate(zip(table.marks, keys, strict=True)):
        if mark.entity is not None:
            entity = by_mark.get(mark.entity, NOTHING)
        elif (entity := by_key.get(key, NOTHING)) == NOTHING and count:
            mass = np.bincount(entities[:row] + 1, chances[row, :row], count + 1)
            mass[0] = 1 - mass[1:].sum()  # that of a new entity
            mass[1 + entities[:row][conflicts[row, :row] & (entities[:row] != NOTHING)]] = 0
            best = int(mass.argmax())
            is_alike = (table.matches[row, :row][entities[:row] == best - 1] >= Match.FIRST).any()
            best *= bool(mass[best] >= (_SURE if mark.traced or is_alike else _SURE_OF_UNLIKE))
            entity, sure[row] = best - 1, mass[best]
        if entity == NOTHING and not mark.traced:
            entity, count = count, count + 1
        entities[row] = entity
        if entity != NOTHING:
            by_key.setdefault(key, entity)
            if mark.entity is not None:
                by_mark[mark.entity] = entity
    return Links(entities, sure)


def name_keys(table: MentionTable, types: np.ndarray) -> list[object]:
    """Keys for `resolve`, by which a name that is repeated with the same type is the same entity."""
    each = enumerate(zip(table.names, table.kinds.tolist(), types.tolist(), strict=True))
    return [(name.casefold(), kind_of_entity) if kind == NAME else row for row, (name, kind, kind_of_entity) in each]
