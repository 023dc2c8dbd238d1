"""A pretrained transformer as plain data. Only safetensors weights are read, and no code that a model brings is run."""

import hashlib
import json
import os
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from trainables.support.errors import InputError, require, some
from trainables.support.onnx_runtime import OnnxGraph

if TYPE_CHECKING:
    from trainables.data.corpus import Corpus

_ARCHITECTURE, _TOKENIZER, _WEIGHTS = "backbone.json", "tokenizer.json", "backbone.safetensors"
_DOWNLOADED = "tokenizer_config.json", "model.safetensors"
GRAPH = "encoder.onnx"
NOT_TRAINABLE = "An exported model cannot be trained or changed. Use the model that it was exported from."


@dataclass(frozen=True, eq=False)
class Backbone:
    """A fine-tuned model saves its own copy of the weights, so they are written only for one that is `frozen`."""

    architecture: dict[str, Any]
    tokenizer: str  # in the JSON of the `tokenizers` library
    weights: dict[str, np.ndarray]
    hash: str
    frozen: bool = False
    revision: str = ""  # the commit of a model from the hub
    graph: OnnxGraph | None = None  # in an exported model, it takes the place of the network and its weights

    def network(self, attention: str | None = None) -> Any:
        """A new module that gives `last_hidden_state`. It is in evaluation mode, so it has no dropout."""
        import torch

        if self.graph:
            raise InputError(NOT_TRAINABLE)
        if not (attention or self.frozen or torch.cuda.is_available()):
            attention = "eager"  # on a CPU, the backward pass of fused attention takes as long as all the rest
        model = hub().AutoModel.from_config(self.config, attn_implementation=attention, trust_remote_code=False)
        model.pooler = None
        if self.weights:
            model.load_state_dict({name: torch.tensor(array) for name, array in self.weights.items()}, assign=True)
        return model.eval()

    @property
    def config(self) -> Any:
        """Keys with an underscore could name an attention kernel to download."""
        return hub().AutoConfig.for_model(**{k: v for k, v in self.architecture.items() if not k.startswith("_")})

    @property
    def shape(self) -> tuple[int, int]:
        config = self.config
        return config.num_hidden_layers, config.hidden_size

    @property
    def summary(self) -> str:
        return "a {} transformer of {} layers, {} wide".format(self.architecture["model_type"], *self.shape)

    def without_weights(self) -> "Backbone":
        """Leave out the weights, for a model that has its own copy of them."""
        return replace(self, weights={})

    def needed_for(self, corpus: "Corpus") -> "Backbone":
        return self

    def write(self, folder: Path) -> None:
        from safetensors.numpy import save

        about = {"hash": self.hash, "architecture": self.architecture, **({"exported": True} if self.graph else {})}
        (folder / _ARCHITECTURE).write_text(json.dumps(about))
        (folder / _TOKENIZER).write_text(self.tokenizer, encoding="utf-8")
        if self.frozen:
            (folder / _WEIGHTS).write_bytes(save(self.weights))
        if self.graph:
            (folder / GRAPH).write_bytes(self.graph.content)

    @classmethod
    def read(cls, folder: Path, frozen: bool = False) -> "Backbone":
        from safetensors.numpy import load_file

        saved = json.loads((folder / _ARCHITECTURE).read_bytes())
        weights = load_file(folder / _WEIGHTS) if frozen else {}
        tokenizer = (folder / _TOKENIZER).read_text(encoding="utf-8")
        graph = OnnxGraph((folder / GRAPH).read_bytes()) if saved.get("exported") else None
        return cls(saved["architecture"], tokenizer, weights, saved["hash"], frozen, graph=graph)


def is_exported(pretrained: object) -> bool:
    return isinstance(pretrained, Backbone) and pretrained.graph is not None


def hub() -> ModuleType:
    """Import the transformers library, without its progress bars and reports."""
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")  # or it asks the hub to convert pickled weights
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    transformers = require("transformers", "A pretrained encoder")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


@cache
def load_backbone(name: str, revision: str = "") -> Backbone:
    """Load an encoder by its name on the Hugging Face hub, or from a folder that `save_pretrained` wrote."""
    import torch

    transformers, folder = hub(), Path(name)
    try:
        if not folder.is_dir():  # the hub's cache keeps each commit's files in a folder of that name
            folder = Path(transformers.utils.cached_file(name, "config.json", revision=revision or None)).parent
            revision = folder.name
        is_here = all((folder / file).exists() for file in _DOWNLOADED)  # then the hub need not hear of each use
        options = {"trust_remote_code": False, "revision": revision or None, "local_files_only": is_here}
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **options).backend_tokenizer
        model, found = transformers.AutoModel.from_pretrained(
            name, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **options
        )
    except Exception as error:  # the hub's client and the readers of weights each have errors of their own
        raise InputError(f"Cannot load the encoder {name}: {' '.join(str(error).split())[:400]}") from None
    if model.config.is_encoder_decoder or tokenizer.num_special_tokens_to_add(False) != 2:
        raise InputError(f"{name} is not an encoder like BERT, which reads a text between two special tokens.")
    if missing := sorted(key for key in found["missing_keys"] if not key.startswith("pooler.")):
        raise InputError(f"The encoder {name} lacks these weights: {some(missing, 3)}.")
    tokenizer.no_padding()
    tokenizer.no_truncation()
    model.pooler = None
    weights = {key: tensor.contiguous().numpy() for key, tensor in model.state_dict().items()}
    digest = hashlib.sha256(tokenizer.to_str().encode())
    for key in sorted(weights):
        digest.update(weights[key])
    architecture = json.loads(model.config.to_json_string())
    return Backbone(architecture, tokenizer.to_str(), weights, digest.hexdigest(), revision=revision)
