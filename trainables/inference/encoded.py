"""A model's examples as its encoder sees them, kept so that none is encoded twice."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch

from trainables.data.corpus import Corpus, Instance
from trainables.data.tensors import Features
from trainables.embedder import Embedder
from trainables.features.base import Featurizer
from trainables.inference.direction import reversals
from trainables.inference.examples import Example, Examples, Place


@dataclass(frozen=True, eq=False)
class Encoded:
    """`sentences` has a row for each of `rows`: the user's examples, and then their reversals."""

    rows: Sequence[Example]
    sentences: Features
    labels: Features  # of the relations

    @classmethod
    def of(cls, examples: Examples, embedder: Embedder, featurizer: Featurizer, earlier: "Encoded | None") -> "Encoded":
        """Takes the vectors that an `earlier` lesson made with the same encoder, and encodes the rest."""
        rows = rows_of(examples)
        labels = embedder.encode_labels(featurizer.labels(examples.labels[name] for name in examples.relations))
        if not rows:
            return cls(rows, Features({"vector": torch.zeros(0, 0)}), labels)
        if not embedder.has_vectors:
            return cls(rows, encode([row.pair for row in rows], embedder, featurizer), labels)
        known = dict(earlier.index) if earlier else {}
        parts = [earlier.sentences["vector"]] if earlier and known else []
        if new := {row.place: row.pair for row in rows if row.place not in known}:
            known |= {place: number for number, place in enumerate(new, sum(map(len, parts)))}
            parts.append(encode(list(new.values()), embedder, featurizer)["vector"])
        return cls(rows, Features({"vector": torch.cat(parts)[[known[row.place] for row in rows]]}), labels)

    @cached_property
    def index(self) -> dict[Place, int]:
        return {row.place: number for number, row in enumerate(self.rows)}


def rows_of(examples: Examples) -> list[Example]:
    """The examples, and then their reversals."""
    return [*examples.items, *reversals(examples)]


def encode(pairs: Sequence[Instance], embedder: Embedder, featurizer: Featurizer) -> Features:
    """All that the method can know of each pair alone."""
    return embedder.encode(featurizer.sentences(Corpus.of(pairs)))


def vectors_of(sentences: Features) -> torch.Tensor:
    """(S, H), where H is 0 for a method that has no sentence vector."""
    return sentences["vector"].float() if "vector" in sentences.arrays else torch.zeros(len(sentences), 0)
