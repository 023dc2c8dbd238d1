"""An extractor's network on ONNX Runtime."""

from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np

from trainables.features.backbones import Backbone
from trainables.models.extractor.passages import Pack, Reader
from trainables.models.extractor.reading import Reading, Step
from trainables.models.extractor.schema import Schema
from trainables.support.onnx_runtime import OnnxGraph, refuse_device

_FILES = {"spans": "spans.onnx", "relate": "pairs.onnx", "link": "links.onnx", "reason": "facts.onnx"}


def steps_of(schema: Schema) -> list[str]:
    """The scorers that an extractor uses."""
    return ["spans", "relate", *["link"] * schema.linked, *["reason"] * schema.across]


class OnnxNetwork:
    """A graph for the encoder, and one for each of the scorers."""

    def __init__(self, backbone: Backbone, schema: Schema, graphs: Mapping[str, OnnxGraph]) -> None:
        assert backbone.graph
        self.encoder, self.graphs, self.schema, self.reader = backbone.graph, graphs, schema, Reader(backbone)

    @classmethod
    def from_folder(cls, folder: Path, backbone: Backbone, schema: Schema) -> "OnnxNetwork":
        graphs = {step: OnnxGraph((folder / _FILES[step]).read_bytes()) for step in steps_of(schema)}
        return cls(backbone, schema, graphs)

    def write(self, folder: Path) -> None:
        for step, graph in self.graphs.items():
            (folder / _FILES[step]).write_bytes(graph.content)

    def move(self, device: object) -> None:
        refuse_device(device)

    def scorer(self) -> Self:
        return self

    def read(self, runs: Sequence[Sequence[Pack]]) -> list[Reading]:
        packs = iter(self.encoder.each(self._read, [self.reader.arrays([pack]) for run in runs for pack in run]))
        return [Reading(*map(np.concatenate, zip(*islice(packs, len(run)), strict=True))) for run in runs]

    def _read(self, pack: dict[str, np.ndarray]) -> Reading:
        pieces, case, word = (np.ascontiguousarray(pack[name][0]) for name in ("pieces", "case", "word"))
        inside = np.arange(word.max() + 1)[:, None] == word
        means = (inside / inside.sum(axis=1, keepdims=True)).astype(np.float32)
        words, spans, logs = self.graphs["spans"](self.encoder(pieces, case)[0][0], means)
        return Reading(logs, words, spans)

    def score(self, step: Step, *inputs: np.ndarray) -> list[np.ndarray]:
        return self.graphs[step](*map(np.ascontiguousarray, inputs))
