"""The features of many pairs as one sparse matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from trainables.inference.pair_features import Described


@dataclass(frozen=True, eq=False)
class SparseRows:
    """A sparse matrix, row after row: the `columns` and `values` of its entries, and each row's number of them."""

    columns: Tensor
    values: Tensor
    sizes: Tensor

    @classmethod
    def of(cls, described: Sequence[Described], index: dict[str, int]) -> "SparseRows":
        """Features that `index` lacks are left out."""
        columns = np.array([index.get(name, -1) for row in described for name in row], dtype=np.int64)
        values = np.fromiter(chain.from_iterable(row.values() for row in described), np.float32, len(columns))
        rows = np.repeat(np.arange(len(described)), [len(row) for row in described])
        known = np.flatnonzero(columns >= 0)
        known = known[np.lexsort((columns[known], rows[known]))]  # so that sums do not depend on the order of a set
        sizes = np.bincount(rows[known], minlength=len(described))
        return cls(*map(torch.from_numpy, (columns[known], values[known], sizes)))

    def only(self, kept: Tensor) -> "SparseRows":
        """The rows that a mask keeps."""
        entries = kept.repeat_interleave(self.sizes)
        return SparseRows(self.columns[entries], self.values[entries], self.sizes[kept])

    def transposed(self, width: int) -> "SparseRows":
        order, rows = self.columns.argsort(stable=True), torch.repeat_interleave(self.sizes)
        return SparseRows(rows[order], self.values[order], self.columns.bincount(minlength=width))

    def __matmul__(self, dense: Tensor) -> Tensor:
        starts = self.sizes.cumsum(0) - self.sizes
        return embedding_bag(self.columns, dense, starts, mode="sum", per_sample_weights=self.values)
