"""The extractor's network: a transformer reads the text once, and small scorers find mentions, entities and facts."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.nn.functional import embedding, layer_norm, normalize, pad

from trainables.data.tensors import Features
from trainables.encoders.precision import fast_arithmetic
from trainables.encoders.transformer import by_length, means, real
from trainables.features.backbones import Backbone
from trainables.formats.readers.relations import RelationSpec
from trainables.methods.base import Trainable, Weights
from trainables.methods.embedder import find_device
from trainables.models.extractor.document_scorers import FactScorer, LinkScorer
from trainables.models.extractor.passages import CASES, Pack, Reader
from trainables.models.extractor.reading import Reading, Step
from trainables.models.extractor.schema import Schema
from trainables.models.extractor.scorers import MAX_SPAN_WORDS, WIDTH, PairScorer, SpanScorer, normed
from trainables.models.extractor.wordings import wordings
from trainables.support.initialisation import SkipRandomInit, with_weights

_OFFSETS = ("types.offsets", "relations.offsets")


class Labels(NamedTuple):
    """(T, W) vectors of entity types, (R, W) of relations, and (B, W) of the types that count as no entity."""

    types: Tensor
    relations: Tensor
    background: Tensor


class LabelVectors(nn.Module):
    """A label's vector is made from the word pieces of its name and description, plus what examples have taught."""

    def __init__(self, labels: Features, width: int) -> None:
        super().__init__()
        self.labels, self.project = labels, nn.Linear(width, WIDTH)
        self.offsets = nn.Parameter(torch.zeros(len(labels), WIDTH))

    def forward(self, table: nn.Module) -> Tensor:
        """`table` embeds pieces."""
        return self.read(table, self.labels) + self.offsets

    def read(self, table: nn.Module, labels: Features) -> Tensor:
        labels = labels.to(self.offsets.device)
        texts = (labels["weights"][:, None] @ table(labels["pieces"]))[:, 0]
        return self.project(layer_norm(texts, texts.shape[1:])) / WIDTH**0.5


class StoredVectors(nn.Module):
    """Vectors that start as `Network.read_relations` gives them, and that examples may then change."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.offsets = nn.Parameter(torch.zeros(size, WIDTH))

    def forward(self, table: nn.Module) -> Tensor:
        return self.offsets.clone()


class Network(Trainable):
    """The encoder's table of word pieces stays as it is. An uncased encoder is told each word's letter case."""

    def __init__(self, backbone: Backbone, schema: Schema) -> None:
        super().__init__()
        self.backbone, self.schema, self.reader = backbone.network(), schema, Reader(backbone)
        self.width = self.backbone.config.hidden_size
        table = self.backbone.get_input_embeddings().requires_grad_(False)
        self.cases = nn.Parameter(torch.zeros(CASES, table.embedding_dim))
        self.project = nn.Linear(self.width, (SpanScorer.INPUTS + PairScorer.INPUTS) * WIDTH)
        self.spans, self.pairs = SpanScorer(), PairScorer(schema.worded)
        self.types = LabelVectors(self.reader.labels([*schema.all_types.values()]), table.embedding_dim)
        self.relations = (
            StoredVectors(len(schema.relations))
            if schema.worded
            else LabelVectors(self.reader.labels([*schema.relations.values()]), table.embedding_dim)
        )
        if schema.linked:
            self.links, self.facts = LinkScorer(), FactScorer(schema.worded)

    @classmethod
    def over(cls, backbone: Backbone, schema: Schema, weights: Weights, earlier: Schema, seed: int = 0) -> "Network":
        """Start from the weights of a network for an `earlier` schema. With none, it depends on the seed alone."""
        has_all = weights and earlier.linked == schema.linked
        with torch.random.fork_rng(devices=[]), SkipRandomInit() if has_all else nullcontext():
            torch.manual_seed(seed)
            network = cls(backbone, schema)
        state = network.state_dict()
        for key, now, before in zip(
            _OFFSETS, (schema.all_types, schema.relations), (earlier.all_types, earlier.relations), strict=True
        ):
            taught = dict(zip(before, weights.get(key, ()), strict=False))
            for row, name in zip(state[key], now, strict=True):
                row.copy_(taught.get(name, row))
        network.load_state_dict(state | {key: tensor for key, tensor in weights.items() if key not in _OFFSETS})
        return network.eval()

    @classmethod
    def from_folder(cls, folder: Path, backbone: Backbone, schema: Schema) -> "Network":
        return with_weights(lambda: cls(backbone, schema), load_file(folder / "weights.safetensors")).eval()

    @property
    def weights(self) -> Weights:
        return {name: tensor.cpu().contiguous() for name, tensor in self.state_dict().items()}

    def write(self, folder: Path) -> None:
        (folder / "weights.safetensors").write_bytes(save(self.weights))

    def move(self, device: str | torch.device) -> None:
        self.to(find_device(device))

    def scorer(self) -> "NetworkScorer":
        return NetworkScorer(self)

    def train(self, mode: bool = True) -> "Network":
        """The encoder's own dropout stays off, since it would differ from worker to worker."""
        return super().train(False)

    def labels(self) -> Labels:
        table = self.backbone.get_input_embeddings()
        types, size = self.types(table), len(self.schema.types)
        return Labels(types[:size], self.relations(table), types[size:])

    def read_relations(self, specs: Sequence[RelationSpec]) -> Tensor:
        """(R, W) unit vectors: the mean of what each relation's wordings say of X and Y."""
        each, meaning = [wordings(spec) for spec in specs], self.pairs.meaning
        assert meaning
        passages = [passage for own in each for passage in own]
        states = self.states(self.reader.features([passage.words for passage in passages]).to(self.cases.device))
        blank, vectors = states.new_zeros(2, WIDTH), []
        for passage, words in zip(
            passages, self.for_scorers(states)[1].split([len(p.words) for p in passages]), strict=True
        ):
            places = torch.tensor([mark[:2] for mark in passage.mentions], device=words.device)
            vectors.append(meaning(self.pairs(words, places, blank, blank, blank)[2])[0, 1])
        return normalize(torch.stack([own.sum(dim=0) for own in torch.stack(vectors).split([*map(len, each)])]))

    @torch.no_grad()
    def describe(self, specs: Mapping[str, RelationSpec]) -> None:
        """Give those of its relations the vectors of their wordings. Each is read alone, so none affects another."""
        for row, name in zip(self.relations.offsets, self.schema.relations, strict=True):
            if name in specs:
                row.copy_(self.read_relations([specs[name]])[0])

    def states(self, packs: Features) -> Tensor:
        """(N, H) the mean state of each word's pieces, pack after pack."""
        counts = packs["word"].amax(dim=1, keepdim=True) + 1
        most = int(counts.max())

        def encode(texts: Features) -> Tensor:
            embedded = self.backbone.get_input_embeddings()(texts["pieces"]) + embedding(texts["case"], self.cases)
            states = self.backbone(inputs_embeds=embedded, attention_mask=real(texts)).last_hidden_state
            words = torch.arange(int(texts["word"].max()) + 1, device=texts.device)
            return pad(means(states, texts["word"][:, None] == words[:, None]), (0, 0, 0, most - len(words)))

        return by_length(packs, encode, self.width, "auto")[torch.arange(most, device=packs.device) < counts]

    def for_scorers(self, states: Tensor) -> Sequence[Tensor]:
        """Projects (N, H) word states to the span scorer's input and the pair scorer's."""
        return self.project(states).split([SpanScorer.INPUTS * WIDTH, PairScorer.INPUTS * WIDTH], dim=1)

    def score_pairs(
        self, labels: Labels, words: Tensor, spans: Tensor, places: Tensor, types: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Run the pair scorer, for mentions at (M, 2) places with (M, T) probabilities of their types."""
        return self.pairs(words, places, at_places(spans, places), types @ normed(labels.types), labels.relations)

    def relate(self, labels: Labels, *inputs: Tensor) -> Sequence[Tensor]:
        """(M, M, R) probabilities of each relation and (M, M, W) vectors, from the inputs of `score_pairs`."""
        related, relation_logits, vectors = self.score_pairs(labels, *inputs)
        return related.sigmoid()[..., None] * relation_logits.sigmoid(), vectors

    def link(self, labels: Labels, words: Tensor, spans: Tensor, places: Tensor, features: Tensor) -> Sequence[Tensor]:
        return [self.links(_mention_vectors(words, spans, places), features)]

    def reason(
        self, labels: Labels, words: Tensor, spans: Tensor, places: Tensor, types: Tensor, *inputs: Tensor
    ) -> Sequence[Tensor]:
        """Run the fact scorer, for entities with (E, T) probabilities of their types."""
        mentions = _mention_vectors(words, spans, places)
        return [self.facts(mentions, types @ normed(labels.types), labels.relations, *inputs)]


class NetworkScorer:
    """What a `Decoder` reads with. The labels' vectors are made once, so the network must not change or move."""

    @torch.no_grad()
    def __init__(self, network: Network) -> None:
        self.network, self.schema, self.reader = network, network.schema, network.reader
        self.labels, self.device = network.labels(), network.cases.device

    @torch.no_grad()
    def read(self, runs: Sequence[Sequence[Pack]]) -> Iterator[Reading]:
        network, sizes = self.network, [sum(map(len, run)) for run in runs]
        states = network.states(self.reader.features([pack for run in runs for pack in run]).to(self.device))
        with fast_arithmetic(self.device, "float32"):
            for_spans, for_pairs = network.for_scorers(states)
        for span_words, pair_words in zip(for_spans.split(sizes), for_pairs.split(sizes), strict=True):
            spans, logs = network.spans(span_words, self.labels.types, self.labels.background)
            yield Reading(logs.cpu().numpy(), pair_words, spans)

    @torch.no_grad()
    def score(self, step: Step, *inputs: Any) -> list[np.ndarray]:
        tensors = (torch.as_tensor(one, device=self.device) for one in inputs)
        return [result.cpu().numpy() for result in getattr(self.network, step)(self.labels, *tensors)]


def _mention_vectors(words: Tensor, spans: Tensor, places: Tensor) -> Tensor:
    """(M, 4·W) each mention's vector as a span, beside the mean of its (N, 3·W) words."""
    (starts, ends), word = places.T[..., None], torch.arange(words.shape[0], device=words.device)
    inside = ((starts <= word) & (word < ends)) / (ends - starts)
    return torch.cat([normed(at_places(spans, places)), normed(inside @ words)], dim=1)


def at_places(table: Tensor, places: Tensor) -> Tensor:
    """Return the rows of an (N, L, …) table of spans for (M, 2) places. A longer span is known by its first L words."""
    starts, ends = places.T
    return table[starts, (ends - starts).clamp(max=MAX_SPAN_WORDS) - 1]
