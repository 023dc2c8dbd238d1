"""Writes a classifier or an extractor as an exported folder."""

import json
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from trainables.data.tensors import Features
from trainables.encoders.transformer import pool
from trainables.features.backbones import Backbone
from trainables.features.pieces import HEAD, TAIL, PieceFeaturizer
from trainables.models.base import Model
from trainables.models.classifier.head import Head
from trainables.models.classifier.on_torch import TorchClassifier
from trainables.models.classifier.predictor import Predictor
from trainables.models.extractor.entity_pairs import FACT_FEATURES
from trainables.models.extractor.extractor import Extractor
from trainables.models.extractor.linking import LINK_FEATURES
from trainables.models.extractor.network import Labels, Network
from trainables.models.extractor.scorers import WIDTH
from trainables.models.onnx.classifier import ABOUT, HEADS, POOLING
from trainables.models.onnx.comparison import built_in_sentences
from trainables.models.onnx.encoder import Arithmetic, encoder_graph, traced
from trainables.models.onnx.extractor import over_graphs, steps_of
from trainables.support.errors import InputError
from trainables.support.onnx_runtime import OnnxGraph

_WORDS = 20  # of the made-up input from which a graph is traced
_CALIBRATED_ON = 24  # sentences


def check_exportable(model: Model) -> None:
    if model.exported:
        raise InputError("That model has been exported already. Export the model that it was made from.")
    settings = model.card().settings
    method, encoder = settings.get("method.kind", "contrastive"), settings.get("encoder.kind", "transformer")
    if (method, encoder) != ("contrastive", "transformer"):
        raise InputError(
            f"The method {method} over a {encoder} encoder cannot be exported. "
            "Extractors can, and so can the starter, `accurate`, and what is taught or fine-tuned from them. "
            "For a copy without your texts that runs on torch, add --no-onnx."
        )


def write_exported(model: Model, folder: Path, int8: bool) -> None:
    writers: dict[str, Callable[..., None]] = {"classifier": _write_classifier, "extractor": _write_extractor}
    writers[model.kind](model, folder, "int8" if int8 else "float32")


def exported_backbone(model: Any, arithmetic: Arithmetic) -> Backbone:
    tags: Tensor
    if isinstance(model, Extractor):
        network, tags = model.torch_network.backbone, model.torch_network.cases
    else:
        network = (encoder := model.method.encoder).backbone
        tags = encoder.roles if encoder.config.marks else torch.zeros(HEAD + TAIL + 1, encoder.name_width)
    pretrained: Any = model.pretrained
    splitter = PieceFeaturizer(pretrained.tokenizer, _WORDS, False).splitter
    longest = pretrained.architecture.get("max_position_embeddings", 512) - 2
    texts = (splitter.encode(text).ids[:longest] for text in built_in_sentences()[:_CALIBRATED_ON])
    return replace(pretrained.without_weights(), graph=encoder_graph(network, tags, arithmetic, texts))


def _write_classifier(model: TorchClassifier, folder: Path, arithmetic: Arithmetic) -> None:
    if model.relations:
        _write_heads(model, model.method.encoder, folder)
    model.over(exported_backbone(model, arithmetic)).write(folder)


def _write_heads(model: TorchClassifier, encoder: Any, folder: Path) -> None:
    def pooled(states: Tensor, roles: Tensor) -> Tensor:
        arrays = {"pieces": roles[None], "roles": roles[None], "length": torch.ones_like(roles).sum()[None]}
        return pool(states, Features(arrays), encoder.config.pooling)

    text = torch.zeros(1, _WORDS, encoder.name_width), torch.zeros(_WORDS, dtype=torch.long)
    (folder / POOLING).write_bytes(traced(pooled, *text, varying=([1], [0])).content)
    predictor = model.predictor
    heads = [predictor.head, predictor.untyped_head] if predictor.typed else [predictor.head]
    for file, head in zip(HEADS, heads, strict=False):
        (folder / file).write_bytes(_head_graph(predictor, head, encoder.width).content)
    allowed = (sorted(types, key=repr) for types in predictor.type_filter.allowed)
    about = {
        "max_length": encoder.config.max_length,
        "marks": encoder.config.marks,
        "threshold": predictor.threshold,
        "knows_none": predictor.knows_none,
        "types": dict(zip(model.relations, allowed, strict=True)),
        "features": [head.features if head else [] for head in heads],
    }
    (folder / ABOUT).write_text(json.dumps(about))


def _head_graph(predictor: Predictor, head: Head | None, width: int) -> OnnxGraph:
    """Trace one pair's vector, features and possible relations to its probabilities without "none" and with it."""
    if head:  # ONNX cannot solve a triangular system, so the similarities multiply by the inverse
        inverse, predictor = torch.linalg.inv(predictor.similarities.factor.T.double()).float(), copy(predictor)
        predictor.similarities = copy(predictor.similarities)
        vars(predictor.similarities)["whiten"] = lambda vectors: normalize(vectors @ inverse)

    def probabilities(vector: Tensor, features: Tensor, possible: Tensor) -> list[Tensor]:
        return [predictor.weigh(head, Features({"vector": vector}), features, possible, none) for none in (False, True)]

    features, possible = torch.zeros(1, len(head.features) if head else 1), torch.ones(1, len(predictor.answers) - 1)
    return traced(probabilities, torch.ones(1, width), features, possible.bool())


def _write_extractor(model: Extractor, folder: Path, arithmetic: Arithmetic) -> None:
    over_graphs(model, exported_backbone(model, arithmetic), scorer_graphs(model.torch_network)).write(folder)


@torch.no_grad()
def scorer_graphs(network: Network) -> dict[str, OnnxGraph]:
    """Each graph's first three inputs are the `Labels`, so the same graphs serve for any table of relations."""

    def spans(labels: Labels, states: Tensor, means: Tensor) -> tuple[Tensor, ...]:
        for_spans, for_pairs = network.for_scorers(means @ states)
        return for_pairs, *network.spans(for_spans, labels.types, labels.background)

    def run(step: str, *inputs: Tensor) -> Any:
        return (spans if step == "spans" else getattr(network, step))(Labels(*inputs[:3]), *inputs[3:])

    # The sizes of these examples all differ, or the exporter would take two of them to be always the same.
    places, entities, pairs = torch.tensor([[0, 1], [2, 4], [5, 6], [7, 9], [9, 10]]), 3, 11
    types, relations, background = 7, 9, 13
    labels = Labels(*(torch.zeros(rows, WIDTH) for rows in (types, relations, background)))
    pack = torch.zeros(_WORDS + 2, network.width), torch.zeros(_WORDS, _WORDS + 2)
    words, table, _ = spans(labels, *pack)
    mentions, size = (words.contiguous(), table, places), len(places)
    members, cells = torch.ones(entities, size), torch.zeros(pairs, dtype=torch.long)
    links = torch.zeros(len(LINK_FEATURES), size, size, dtype=torch.long)
    features = torch.zeros(len(FACT_FEATURES), entities, entities, dtype=torch.long)
    stated = torch.zeros(pairs, relations), torch.zeros(pairs, WIDTH)
    examples: dict[str, tuple[tuple[Tensor, ...], list[list[int]]]] = {  # inputs, and their dimensions that may vary
        "spans": (pack, [[0], [0, 1]]),
        "relate": ((*mentions, torch.zeros(size, types)), [[0], [0], [0], [0, 1]]),
        "link": ((*mentions, links), [[0], [0], [0], [1, 2]]),
        "reason": (
            (*mentions, torch.zeros(entities, types), members, features, cells, *stated),
            [[0], [0], [0], [0, 1], [0, 1], [1, 2], [0], [0, 1], [0]],
        ),
    }
    return {
        step: traced(partial(run, step), *labels, *examples[step][0], varying=[[0]] * 3 + examples[step][1])
        for step in steps_of(network.schema)
    }
