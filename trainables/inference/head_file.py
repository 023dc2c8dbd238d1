"""`head.json` and `head.safetensors`: what a lesson encoded and fitted, so that loading a model does neither again."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from safetensors.torch import load_file, save

from trainables.config import Config
from trainables.data.tensors import Features
from trainables.inference.blend import Blend
from trainables.inference.encoded import Encoded, rows_of
from trainables.inference.examples import Examples
from trainables.inference.head import Head, HeldOut
from trainables.inference.regression import Regression

_ABOUT, _TENSORS = "head.json", "head.safetensors"


class Fitted(NamedTuple):
    """There is no head if no relation has examples."""

    encoded: Encoded
    head: Head | None


def write_fitted(folder: Path, fitted: Fitted, config: Config) -> None:
    """`config` holds the settings that the examples were encoded with."""
    encoded, head = fitted
    groups = {
        name: {key: features[key] for key in features.arrays}
        for name, features in (("sentences", encoded.sentences), ("labels", encoded.labels))
    }
    about: dict[str, object] | None = None
    if head:
        groups |= {"regression": vars(head.regression), "held_out": head.held_out._asdict()}
        about = {"blend": asdict(head.blend), "threshold": head.threshold, "folds": head.folds}
        about["features"] = head.features
    tensors = {f"{group}.{key}": tensor for group, own in groups.items() for key, tensor in own.items()}
    (folder / _TENSORS).write_bytes(save({name: tensor.contiguous().clone() for name, tensor in tensors.items()}))
    (folder / _ABOUT).write_text(json.dumps({"settings": config.flat(), "head": about}, indent=1))


def read_fitted(folder: Path, examples: Examples, config: Config) -> Fitted | None:
    """None for a model that was saved without them, or whose `config.json` has been edited since."""
    if not (folder / _ABOUT).is_file():
        return None
    saved = json.loads((folder / _ABOUT).read_bytes())
    if Config().set(saved["settings"]) != config:
        return None
    tensors = load_file(folder / _TENSORS)
    sentences, labels, regression, held_out = (
        {name.removeprefix(group): tensor for name, tensor in tensors.items() if name.startswith(group)}
        for group in ("sentences.", "labels.", "regression.", "held_out.")
    )
    encoded, about = Encoded(rows_of(examples), Features(sentences), Features(labels)), saved["head"]
    if about is None:
        return Fitted(encoded, None)
    weights = Regression(**regression), Blend(**about["blend"])
    return Fitted(encoded, Head(about["features"], *weights, about["threshold"], about["folds"], HeldOut(**held_out)))
