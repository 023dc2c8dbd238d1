"""An extractor's network on ONNX Runtime."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save

from trainables.features.backbones import Backbone
from trainables.models.extractor.extractor import Extractor
from trainables.models.extractor.passages import Pack, Reader
from trainables.models.extractor.reading import Reading, Step
from trainables.models.extractor.schema import Schema
from trainables.support.onnx_runtime import OnnxGraph, refuse_device

_FILES = {"spans": "spans.onnx", "relate": "pairs.onnx", "link": "links.onnx", "reason": "facts.onnx"}
LABELS, _LABELS = ("types", "relations", "background"), "labels.safetensors"


def steps_of(schema: Schema) -> list[str]:
    """The scorers that an extractor uses."""
    return ["spans", "relate", *["link"] * schema.linked, *["reason"] * schema.across]


class OnnxNetwork:
    """A graph for the encoder, and one for each of the scorers, which take the vectors of the `labels`.

    In an export of format 1, the graphs hold those vectors themselves.
    """

    def __init__(
        self, backbone: Backbone, schema: Schema, graphs: Mapping[str, OnnxGraph], labels: Sequence[np.ndarray]
    ) -> None:
        assert backbone.graph
        self.encoder, self.graphs, self.schema, self.reader = backbone.graph, graphs, schema, Reader(backbone)
        self.labels = labels

    @classmethod
    def from_folder(cls, folder: Path, backbone: Backbone, schema: Schema) -> "OnnxNetwork":
        graphs = {step: OnnxGraph((folder / _FILES[step]).read_bytes()) for step in steps_of(schema)}
        labels = load_file(file) if (file := folder / _LABELS).exists() else {}
        return cls(backbone, schema, graphs, [labels[name] for name in LABELS if labels])

    def write(self, folder: Path) -> None:
        for step in steps_of(self.schema):
            (folder / _FILES[step]).write_bytes(self.graphs[step].content)
        if self.labels:
            (folder / _LABELS).write_bytes(save(dict(zip(LABELS, self.labels, strict=True))))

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
        words, spans, logs = self.graphs["spans"](*self.labels, self.encoder(pieces, case)[0][0], means)
        return Reading(logs, words, spans)

    def score(self, step: Step, *inputs: np.ndarray) -> list[np.ndarray]:
        return self.graphs[step](*self.labels, *map(np.ascontiguousarray, inputs))


def over_graphs(model: Extractor, backbone: Backbone, graphs: Mapping[str, OnnxGraph]) -> Extractor:
    """Give the extractor with an exported encoder and scorers in place of its network."""
    labels = [vectors.detach().numpy() for vectors in model.torch_network.labels()]
    return replace(model, network=OnnxNetwork(backbone, model.network.schema, graphs, labels), pretrained=backbone)
