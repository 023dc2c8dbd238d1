"""A starter's folder: an adapter for one commit of a hub encoder, and the JSON files that say what it is."""

import json
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save
from torch import nn

from relatune.starters import ABOUT, ADAPTER, CLASSIFIER, EXTRACTOR
from trainables.data.batches import Annotator
from trainables.data.corpus import Corpus, Label
from trainables.encoders.adapters import add_adapters, merge_adapters
from trainables.features.backbones import load_backbone
from trainables.methods.base import Trainable, Weights
from trainables.models.classifier.calibration import Calibration
from trainables.models.classifier.on_torch import TorchClassifier
from trainables.models.extractor.extractor import Extractor
from trainables.models.extractor.network import Network
from trainables.models.extractor.schema import Schema
from trainables.support.files import write_file
from trainables.support.initialisation import SkipRandomInit
from trainables.training.config import Config, read_settings

_CONFIG = "config.json"


class Starter(TorchClassifier):
    """The classifier's starter. Until it is taught, the extractor's starter extracts and is scored in its place."""

    @cached_property
    def _extractor(self) -> Extractor:
        return load_extractor_starter().to(self.device)

    def annotator(self, *options: Any, **named: Any) -> Annotator:
        return (super().annotator if self.relations else self._extractor.annotator)(*options, **named)

    def score(self, file: str | Path, **options: Any) -> dict[str, Any]:
        return (super().score if self.relations else self._extractor.score)(file, **options)


def load_starter(folder: Path | None = None, build: type[TorchClassifier] = TorchClassifier) -> TorchClassifier:
    """Downloads the encoder on first use. The adapter is folded in, so the model is saved like any other."""
    folder = folder or CLASSIFIER
    config, about = Config().set(read_settings(folder / _CONFIG)), json.loads((folder / ABOUT).read_bytes())
    backbone = config.encoder.fetch("", Corpus.of(()))
    with SkipRandomInit():
        method = config.build(backbone)
    _fold_in(folder, method, method.get_submodule("encoder.backbone"))
    trained_on = {relation: Label(*texts) for relation, texts in about["trained_on"].items()}
    calibration = Calibration.from_json(about["calibration"])
    return build(config, method.eval(), backbone, trained_on, about["origin"], calibration)


def load_extractor_starter(folder: Path | None = None) -> Extractor:
    """Downloads the encoder on first use, and folds the adapter in."""
    about = json.loads(((folder := folder or EXTRACTOR) / ABOUT).read_bytes())
    backbone = load_backbone(about["encoder"], about["revision"])
    with SkipRandomInit():
        network = Network(backbone, Schema.from_json(about["schema"]))
    _fold_in(folder, network, network.backbone)
    return Extractor(network.eval(), backbone, about["threshold"], about["origin"])


def _fold_in(folder: Path, network: Trainable, backbone: nn.Module) -> None:
    adapter = load_file(folder / ADAPTER)
    add_adapters(backbone, next(len(tensor) for name, tensor in adapter.items() if name.endswith(".down")), seed=0)
    network.restore(adapter)
    merge_adapters(network)


def untrained(encoder: str) -> TorchClassifier:
    """Put the starter's method over a bare encoder. That has not learnt to read labels, so they are not used."""
    kinds = {"method.kind": "contrastive", "encoder.kind": "transformer", "encoder.pooling": "entities"}
    config = Config().set(kinds | {"encoder.model": encoder, "method.label_weight": 0})
    backbone = load_backbone(encoder)
    longest = min(config.flat()["encoder.max_length"], backbone.architecture.get("max_position_embeddings", 512))
    config = config.set({"encoder.revision": backbone.revision, "encoder.max_length": longest})
    return TorchClassifier(config, config.build(backbone).eval(), backbone, {}, {})


def untrained_extractor(encoder: str) -> Extractor:
    """Build an extractor over an encoder as it comes, with nothing to look for."""
    backbone, nothing = load_backbone(encoder), Schema({}, {}, frozenset(), nested=False)
    return Extractor(Network.over(backbone, nothing, {}, nothing), backbone, 1.0)


def write_starter(
    folder: Path,
    config: Config,
    adapter: Weights,
    trained_on: Mapping[str, Label],
    origin: Mapping[str, Any],
    calibration: Calibration,
) -> None:
    names = {relation: [label.name] for relation, label in trained_on.items()}
    write_adapter(folder, adapter, {"origin": origin, "calibration": calibration.to_json(), "trained_on": names})
    write_file(folder / _CONFIG, f"{config.to_json()}\n")


def write_adapter(folder: Path, adapter: Weights, about: Mapping[str, Any]) -> None:
    """The weights are kept in half precision."""
    folder.mkdir(parents=True, exist_ok=True)
    write_file(folder / ADAPTER, save({name: tensor.half() for name, tensor in adapter.items()}))
    write_file(folder / ABOUT, f"{json.dumps(about, indent=1)}\n")
