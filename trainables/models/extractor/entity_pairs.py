"""What the fact scorer is told of each two entities, besides the vectors of their mentions."""

import numpy as np

from trainables.data.names import Match
from trainables.models.extractor.mentions import NAME, MentionTable

_SENTENCES, _COUNTS, _RANKS = (1, 2, 3, 5), (1, 2, 3, 5), (1, 2)  # where buckets start
# The number of values of each feature, in the order of `entity_pair_features`.
FACT_FEATURES = (2 * 5, 5, 3 * len(Match), 5 * 3, 5 * 3, 3 * 2, 3 * 2)


def memberships(entities: np.ndarray) -> np.ndarray:
    """(E, M) whether each mention is of each entity, from the (M,) numbers of their entities."""
    return np.arange(entities.max() + 1)[:, None] == entities


def entity_pair_features(table: MentionTable, entities: np.ndarray, types: np.ndarray) -> np.ndarray:
    """(F, E, E) features of each head and tail, given the (E,) likeliest types."""
    members, order = memberships(entities), np.argsort(entities, kind="stable")
    counts, first = members.sum(axis=1), members.argmax(axis=1)

    def pooled(values: np.ndarray, how: np.ufunc) -> np.ndarray:
        edges = np.cumsum(counts) - counts
        return how.reduceat(how.reduceat(values[np.ix_(order, order)], edges, axis=0), edges, axis=1)

    distance = pooled(np.abs(table.passage[:, None] - table.passage), np.minimum)
    in_passage = (members.astype(np.float32) @ (table.passage[:, None] == np.unique(table.passage))).clip(max=1)
    is_name = table.kinds == NAME
    match = pooled(table.matches * (is_name[:, None] & is_name), np.maximum)
    length = np.array([len(table.names[row]) for row in first])
    # An entity that a text opens with, or that is its commonest of a type, is what much of it is about.
    opening = (table.passage[first] == 0).astype(int) + (first == 0)
    prominence = np.digitize(counts, _COUNTS) * 3 + opening
    rank = np.digitize(((types[:, None] == types) & (counts > counts[:, None])).sum(axis=1), _RANKS)
    rank = rank * 2 + (table.passage[-1] == (members * table.passage).max(axis=1))
    features = [
        (first[:, None] < first) * 5 + np.digitize(distance, _SENTENCES),
        np.digitize(in_passage @ in_passage.T, _COUNTS),
        (np.sign(length[:, None] - length) + 1) * len(Match) + match,
        *(values for one in (prominence, rank) for values in (one[:, None], one[None])),
    ]
    return np.stack(np.broadcast_arrays(*features))
