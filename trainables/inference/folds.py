"""Cross-validation that keeps each sentence's pairs together."""

import zlib
from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor

from trainables.inference.examples import Example


def stratified_folds(examples: Sequence[Example], none_label: str | None, folds: int) -> dict[Sequence[str], int]:
    """Each sentence's fold. A sentence counts for its rarest relation, whose sentences go round the folds in turn.

    So a fold takes as many examples from each relation, and an example's own relation is not the only one left short.
    """
    sizes = Counter(example.relation for example in examples)
    rarest: dict[Sequence[str], str] = {}
    for relation, pair, _ in sorted(examples, key=lambda e: (e.relation == none_label, sizes[e.relation], e.relation)):
        rarest.setdefault(pair.tokens, relation)
    assigned, turns = {}, Counter[str]()
    for tokens in sorted(rarest, key=lambda tokens: (zlib.crc32(ascii(tokens).encode()), tokens)):
        assigned[tokens] = turns[rarest[tokens]] % folds
        turns[rarest[tokens]] += 1
    return assigned


def without_last_examples(fold: Tensor, classes: Tensor, way: int) -> Tensor:
    """The mask `fold`, less the examples of any of the `way` relations that it would leave with none."""
    left = classes[~fold].bincount(minlength=way + 1) > 0
    return fold & (left[classes] | (classes == torch.tensor(way)))
