"""The workers that share one run. A single process is a group of one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, distributed


class ProcessGroupError(RuntimeError):
    """Another worker could not be reached. The run itself is sound, and can go on from its checkpoint."""


@contextmanager
def _exchange() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise ProcessGroupError(str(error)) from error


@dataclass(frozen=True)
class ProcessGroup:
    """This worker's place among all, and the exchanges between them."""

    rank: int = 0
    size: int = 1

    @classmethod
    def current(cls) -> "ProcessGroup":
        """The process group that Ray Train or torchrun set up."""
        return cls(distributed.get_rank(), distributed.get_world_size())

    def share(self, items: Tensor) -> Tensor:
        """This worker's consecutive part of the items."""
        return items.tensor_split(self.size)[self.rank]

    def sum(self, tensor: Tensor) -> Tensor:
        """The sum over workers, in place."""
        if self.size > 1:
            with _exchange():
                distributed.all_reduce(tensor)
        return tensor

    def broadcast(self, value: Any) -> Any:
        """The first worker's value."""
        box = [value]
        with _exchange():
            distributed.broadcast_object_list(box)
        return box[0]

    def join(self, part: Tensor, lengths: list[int] | None = None) -> Tensor:
        """Every worker's part, end to end in rank order. Knowing their `lengths` saves an exchange."""
        if self.size == 1:
            return part
        if lengths is None:
            lengths = self.join(torch.tensor([len(part)], device=part.device), [1] * self.size).tolist()
        padded = torch.cat([part, part.new_zeros(max(lengths) - len(part), *part.shape[1:])])
        parts = [torch.empty_like(padded) for _ in lengths]
        with _exchange():
            distributed.all_gather(parts, padded)
        return torch.cat([received[:length] for received, length in zip(parts, lengths, strict=True)])


SINGLE_PROCESS = ProcessGroup()
