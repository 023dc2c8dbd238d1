"""A model's examples as its encoder sees them, kept so that none is encoded twice."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

import numpy as np
import torch

from trainables.data.cache import keep, recall
from trainables.data.corpus import Corpus, Instance
from trainables.data.tensors import Features
from trainables.features.base import Featurizer
from trainables.methods.embedder import Embedder
from trainables.models.classifier.examples import Example, Examples, Place, place_of

_MIN_CACHED, _MAX_CACHED, _MAX_ENCODERS = 32, 20_000, 4  # pairs, pairs of one encoder, and encoders


@dataclass(frozen=True, eq=False)
class Encoded:
    """`sentences` has a row for each of `rows`: the user's examples, and then their reversals."""

    rows: Sequence[Example]
    sentences: Features
    labels: Features  # of the relations

    @classmethod
    def of(cls, examples: Examples, embedder: Embedder, featurizer: Featurizer, earlier: "Encoded | None") -> "Encoded":
        """Takes the vectors that an `earlier` lesson made with the same encoder, and encodes the rest."""
        rows = with_reversals(examples)
        labels = embedder.encode_labels(featurizer.labels(examples.labels[name] for name in examples.relations))
        if not rows:
            return cls(rows, Features({"vector": torch.zeros(0, 0)}), labels)
        if not embedder.has_vectors:
            return cls(rows, encode([row.pair for row in rows], embedder, featurizer), labels)
        known = dict(earlier.index) if earlier else {}
        parts = [earlier.sentences["vector"]] if earlier and known else []
        if new := {row.place: row.pair for row in rows if row.place not in known}:
            known |= {place: number for number, place in enumerate(new, sum(map(len, parts)))}
            parts.append(_vectors(list(new.values()), embedder, featurizer))
        return cls(rows, Features({"vector": torch.cat(parts)[[known[row.place] for row in rows]]}), labels)

    @cached_property
    def index(self) -> dict[Place, int]:
        return {row.place: number for number, row in enumerate(self.rows)}


def with_reversals(examples: Examples) -> list[Example]:
    return [*examples.items, *reversals(examples)]


def encode(pairs: Sequence[Instance], embedder: Embedder, featurizer: Featurizer) -> Features:
    """Return all that the method can know of each pair alone."""
    return embedder.encode(featurizer.sentences(Corpus.of(pairs)))


def _vectors(pairs: Sequence[Instance], embedder: Embedder, featurizer: Featurizer) -> torch.Tensor:
    """A transformer's vectors are kept in the cache under hashes of their pairs, for the next lesson on them."""
    if len(pairs) < _MIN_CACHED or not (weights := embedder.transformer_hash):
        return encode(pairs, embedder, featurizer)["vector"]
    kept = recall("vectors", key := weights + featurizer.hash) or {}
    known = dict(zip(map(bytes, kept.get("pairs", ())), kept.get("vectors", ()), strict=True))
    hashes = [sha256(ascii(place_of(pair)).encode()).digest() for pair in pairs]
    if new := {digest: pair for digest, pair in zip(hashes, pairs, strict=True) if digest not in known}:
        known |= dict(zip(new, encode([*new.values()], embedder, featurizer)["vector"].numpy(), strict=True))
        newest = [*known][-_MAX_CACHED:]
        arrays = {"pairs": np.array([[*digest] for digest in newest], np.uint8)}
        keep("vectors", key, arrays | {"vectors": np.stack([known[digest] for digest in newest])}, _MAX_ENCODERS)
    return torch.from_numpy(np.stack([known[digest] for digest in hashes]))


def vectors_of(sentences: Features) -> torch.Tensor:
    """(S, H), where H is 0 for a method that has no sentence vector."""
    return sentences["vector"].float() if "vector" in sentences.arrays else torch.zeros(len(sentences), 0)


def swapped(pair: Instance) -> Instance:
    return Instance(None, pair.tokens, pair.tail, pair.head, pair.tail_type, pair.head_type)


def symmetric_relations(examples: Examples) -> set[str]:
    """Return those whose examples, where a pair was labelled in both directions, mostly have the relation in both."""
    labelled = {(example.relation, example.place) for example in examples.items}
    places, balance = {place for _, place in labelled}, Counter[str]()
    for relation, pair, _ in examples.items:
        if pair.head != pair.tail and (reverse := place_of(swapped(pair))) in places:
            balance[relation] += 1 if (relation, reverse) in labelled else -1
    return {relation for relation, votes in balance.items() if votes > 0 and relation != examples.none_label}


def reversals(examples: Examples) -> list[Example]:
    """Return each example of a relation, swapped, unless the user has labelled that pair too."""
    places = {example.place for example in examples.items}
    related = (example for example in examples.items if example.relation != examples.none_label)
    turned = (example._replace(pair=swapped(example.pair)) for example in related)
    return [example for example in turned if example.place not in places]
