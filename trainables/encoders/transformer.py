"""A pretrained transformer, fine-tuned. Its table of word pieces stays as it is, and it runs without dropout."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, layer_norm

from trainables.data.tensors import Features
from trainables.encoders.base import Encoder, EncoderConfig
from trainables.encoders.precision import fast_arithmetic
from trainables.features.backbones import NOT_TRAINABLE, Backbone, load_backbone
from trainables.features.base import Featurizer
from trainables.features.pieces import HEAD, TAIL, PieceFeaturizer
from trainables.support.errors import InputError
from trainables.support.onnx_runtime import OnnxGraph, refuse_device
from trainables.support.settings import Between

if TYPE_CHECKING:
    from trainables.data.corpus import Corpus

TINY = "google/bert_uncased_L-2_H-128_A-2"
SMALL = "sentence-transformers/all-MiniLM-L6-v2"
WIDE = "distilbert/distilbert-base-uncased"  # six layers like SMALL, and twice its width
BASE = "google-bert/bert-base-uncased"
INPUTS = ("pieces", "roles", "length", "word", "parent", "arc")  # only gates read the last three
_MAX_PADDING = 40  # pieces of one text on a CPU, past which a call of its own costs less
_STATE_BATCH_SIZE = {"cpu": 2**10 * 384, "cuda": 2**14 * 768}  # pieces × width


@dataclass(frozen=True)
class BackboneConfig(EncoderConfig):
    libraries: ClassVar[tuple[str, ...]] = ("tokenizers", "transformers")

    model: str = SMALL
    max_length: Annotated[int, Between(10, 512)] = 100  # word pieces, with the marks and the two special tokens
    marks: bool = True
    precision: Literal["auto", "float32", "bf16"] = "auto"
    revision: str = ""  # a commit, branch or tag of the model on the hub; empty for the newest

    def fetch(self, vectors: str, corpus: "Corpus") -> Backbone:
        backbone = load_backbone(self.model, self.revision)
        if self.max_length > (most := backbone.architecture.get("max_position_embeddings", 512)):
            raise InputError(f"encoder.max_length is {self.max_length}, and {self.model} reads at most {most} pieces.")
        return backbone

    def read(self, folder: Path) -> Backbone:
        return Backbone.read(folder)

    def featurizer(self, pretrained: Backbone) -> Featurizer:
        return PieceFeaturizer(pretrained.tokenizer, self.max_length, self.marks)


@dataclass(frozen=True)
class TransformerConfig(BackboneConfig):
    kind: ClassVar[str] = "transformer"
    feature_settings: ClassVar[tuple[str, ...]] = ("model", "max_length", "marks")

    pooling: Literal["starts", "entities", "max"] = "starts"

    def build(self, pretrained: Backbone) -> Encoder:
        if pretrained.graph:
            return ExportedEncoder(self, pretrained.graph, pretrained.shape[1])
        return TransformerEncoder(self, pretrained.network())


class TransformerEncoder(Encoder):
    """A sentence is the states at the `starts` of its two entities, their means, or the `max` over all its pieces."""

    def __init__(self, config: TransformerConfig, backbone: Any) -> None:
        super().__init__()
        self.config, self.backbone, self.name_width = config, backbone, backbone.config.hidden_size
        self.width = self.name_width * (1 if config.pooling == "max" else 2)
        table = backbone.get_input_embeddings().requires_grad_(False)
        if config.marks:
            self.roles = nn.Parameter(torch.zeros(HEAD + TAIL + 1, table.embedding_dim))

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.backbone.eval()
        return self

    def states(self, texts: Features, **inputs: Tensor) -> Tensor:
        embedded = self.backbone.get_input_embeddings()(texts["pieces"])
        if self.config.marks:
            embedded = embedded + embedding(texts["roles"], self.roles)
        return self.backbone(inputs_embeds=embedded, attention_mask=real(texts), **inputs).last_hidden_state.float()

    def __call__(self, *inputs: Any) -> Tensor:
        """Like every encoder it takes `Features`, which reach `forward` in batches of like length."""
        if not isinstance(inputs[0], Features):
            return super().__call__(*inputs)
        return by_length(inputs[0], self._batch, self.name_width, self.config.precision)

    def _batch(self, texts: Features) -> Tensor:
        return self(*(texts[name] for name in INPUTS if name in texts.arrays))

    def forward(self, pieces: Tensor, roles: Tensor, length: Tensor, *words: Tensor) -> Tensor:  # type: ignore[override]
        """The arrays of `INPUTS`, in that order, to (S, `width`)."""
        texts = Features(dict(zip(INPUTS, (pieces, roles, length, *words), strict=False)))
        return pool(self.states(texts), texts, self.config.pooling)

    def names(self, labels: Features) -> Tensor:
        embedded = self.backbone.get_input_embeddings()(labels["name"])
        used = torch.arange(embedded.shape[1], device=embedded.device) < labels["name_length"][:, None]
        return layer_norm(means(embedded, used[:, None])[:, 0], embedded.shape[2:])


class ExportedEncoder(Encoder):
    """A transformer encoder that ONNX Runtime runs. It has no weights that could be trained."""

    def __init__(self, config: TransformerConfig, graph: OnnxGraph, width: int) -> None:
        super().__init__()
        self.config, self.graph, self.name_width = config, graph, width
        self.width = width * (1 if config.pooling == "max" else 2)

    def forward(self, sentences: Features) -> Tensor:
        refuse_device(sentences.device)
        columns = (sentences[name].long() for name in ("pieces", "roles", "length"))
        return torch.cat(self.graph.each(self._vector, list(zip(*columns, strict=True))))

    def _vector(self, text: tuple[Tensor, Tensor, Tensor]) -> Tensor:
        pieces, roles, length = text[0][: text[2]], text[1][: text[2]], text[2]
        states = torch.from_numpy(self.graph(pieces.numpy(), roles.numpy())[0])
        alone = Features({"pieces": pieces[None], "roles": roles[None], "length": length[None]})
        return pool(states, alone, self.config.pooling)

    def names(self, labels: Features) -> Tensor:
        raise InputError(NOT_TRAINABLE)


def pool(states: Tensor, texts: Features, pooling: str) -> Tensor:
    """(S, T, H) states of the texts' pieces to (S, `width`)."""
    used = real(texts)
    if pooling == "max":
        return states.masked_fill(~used[..., None], -torch.inf).amax(dim=1)
    inside = entities(texts)
    if pooling == "starts":
        inside = inside & (inside.cumsum(dim=2) == 1)
    # A label has no entities. Its first state and its mean stand for them.
    whole = torch.stack([used.cumsum(dim=1) == 1, used], dim=1)
    return means(states, inside | (whole & ~inside.any(dim=2, keepdim=True))).flatten(1)


def real(texts: Features) -> Tensor:
    """(S, T) which pieces are not padding."""
    return torch.arange(texts.arrays["pieces"].shape[1], device=texts.device) < texts["length"][:, None]


def entities(texts: Features) -> Tensor:
    """(S, 2, T) which pieces belong to the head, and which to the tail."""
    return torch.stack([texts["roles"] & role > 0 for role in (HEAD, TAIL)], dim=1)


def means(states: Tensor, groups: Tensor) -> Tensor:
    """(S, T, H) states and (S, G, T) members of groups to (S, G, H), in float32. An empty group gives zero."""
    with torch.autocast(states.device.type, enabled=False):
        return (groups / groups.sum(dim=2, keepdim=True).clamp(min=1)) @ states.float()


def by_length(texts: Features, encode: Callable[[Features], Tensor], width: int, precision: str) -> Tensor:
    """Run `encode`, a network of that `width`, over groups of texts of like length."""
    lengths, order = texts["length"].sort(descending=True, stable=True)
    longest, parts, done = lengths.tolist(), [], 0
    with fast_arithmetic(texts.device, precision):
        while done < len(order):
            size = max(1, _STATE_BATCH_SIZE[texts.device.type] // (width * longest[done]))
            if texts.device.type == "cpu":
                size = sum(longest[done] - length <= _MAX_PADDING for length in longest[done : done + size])
            rows = order[done : done + size]
            group = texts.take(rows)
            arrays = {name: group[name] for name in group.arrays}
            parts.append(encode(Features({k: v[:, : longest[done]] if v.ndim > 1 else v for k, v in arrays.items()})))
            done += len(rows)
    return torch.cat(parts).float()[order.argsort()]
