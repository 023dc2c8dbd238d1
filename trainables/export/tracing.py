"""Turns the torch code that follows an encoder into an ONNX graph, so that its arithmetic is written only once."""

import logging
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from trainables.graphs import Graph


@contextmanager
def without_logged_warnings() -> Iterator[None]:
    """For libraries whose warnings a user can do nothing about."""
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


class _Function(nn.Module):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, inputs: Sequence[Tensor]) -> Any:
        return self.function(*inputs)


def traced(function: Callable[..., Any], *inputs: Tensor, varying: Sequence[Sequence[int]] = ()) -> Graph:
    """The inputs are examples. `varying` has, for each, the dimensions whose size may differ."""
    shapes: list[Mapping[int, Any]] = [dict.fromkeys(own, torch.export.Dim.DYNAMIC) for own in varying]
    # The exporter lists the operators of libraries that are not installed.
    with without_logged_warnings(), warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            _Function(function).eval(), ([*inputs],), dynamic_shapes=(shapes,) if shapes else None, verbose=False
        )
    assert program
    model = program.model_proto
    for part in (*model.graph.node, *model.graph.value_info, model.graph):
        part.ClearField("metadata_props")  # stack traces, with the paths of the machine that exported it
    return Graph(model.SerializeToString())
