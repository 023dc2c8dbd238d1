"""The fastest form of a model that gives the same answers. It is built at first use, checked, and kept in the cache.

An entry is keyed by the weights and by the code that built it, and holds no text of the user's. A second, small kind
of entry has an extractor's labels for one table of relations, so that a later command need not import torch.
"""

import hashlib
import json
import logging
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from trainables.data.cache import Arrays, can_keep, keep, recall
from trainables.features.backbones import Backbone
from trainables.models.extractor.extractor import Extractor
from trainables.models.extractor.schema import Schema
from trainables.models.onnx.extractor import LABELS, OnnxNetwork, over_graphs, steps_of
from trainables.support.checksums import weights_hash
from trainables.support.errors import InputError
from trainables.support.messages import caught_messages
from trainables.support.onnx_runtime import OnnxGraph

log = logging.getLogger(__name__)

MIN_AGREEMENT = 99.0  # percent of the answers on the built-in sentences
MIN_SIZE = 4 * 256  # layers × width. A smaller encoder takes little of a command's time
_MAX_CHECKED, _MAX_MODELS, _MAX_TABLES = 128, 6, 200
_ENCODER = "encoder"


def fastest(load: Callable[[], Any], identity: str | None = None) -> Any:
    """`identity` names what `load` gives, with its table of relations, if that can be told without calling it."""
    if identity and (known := _recalled(identity)):
        return known
    with caught_messages(logging.INFO) as messages:
        model = load()
    if not (_gains(model) and can_keep()):
        return model
    key = _key(model)
    if (arrays := recall("compiled", key)) is None:
        keep("compiled", key, arrays := _compile(model), _MAX_MODELS)
    if not arrays:
        return model
    fast = _over(model, _graphs(arrays))
    if identity and isinstance(fast, Extractor):
        _remember(identity, key, fast, messages)
    return fast


def _gains(model: Any) -> bool:
    pretrained = getattr(model, "pretrained", None)
    is_large = isinstance(pretrained, Backbone) and not model.exported and math.prod(pretrained.shape) >= MIN_SIZE
    return is_large and bool(model.relations)


@cache
def _code() -> str:
    sources = sorted(Path(__file__).parents[2].rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest() + version("onnxruntime")


def _key(model: Any) -> str:
    """The vectors of an extractor's labels are inputs of its graphs, and so no part of them."""
    if isinstance(model, Extractor):
        weights = {k: v for k, v in model.torch_network.weights.items() if not k.startswith(("types.", "relations."))}
        shape: object = steps_of(model.network.schema)
    else:
        weights, shape = model.method.state_dict(), model.config.encoder
    return f"{_code()} {weights_hash(weights)} {model.pretrained.hash} {shape}"


def _compile(model: Any) -> Arrays:
    """Give the graphs of the first arithmetic that passes the check, or none if the model is to stay on torch."""
    from trainables.models.onnx.comparison import compare, rows_to_compare
    from trainables.models.onnx.export import check_exportable, exported_backbone, scorer_graphs

    try:
        check_exportable(model)
        rows, measured_on = rows_to_compare(model, None)
        log.info("Compiling this model, which is done once.")
        graphs = scorer_graphs(model.torch_network) if isinstance(model, Extractor) else {}
        for arithmetic in ("blocks", "small blocks", "float32"):
            graphs[_ENCODER] = exported_backbone(model, arithmetic).graph  # type: ignore[assignment]
            result = compare(model, _over(model, graphs), rows[:_MAX_CHECKED], measured_on)
            log.debug("In %s it is %.1f times as fast. %s", arithmetic, result.speedup, result)
            if result.agreement >= MIN_AGREEMENT and (arithmetic == "float32" or result.speedup > 1):
                return {name: np.frombuffer(graph.content, np.uint8) for name, graph in graphs.items()}
    except InputError as error:
        log.debug("It stays on torch: %s", error)
    return {}


def _graphs(arrays: Arrays) -> dict[str, OnnxGraph]:
    """The arrays are used up, so that no graph is held twice."""
    return {name: OnnxGraph(arrays.pop(name).tobytes()) for name in [*arrays]}


def _over(model: Any, graphs: Mapping[str, OnnxGraph]) -> Any:
    backbone = replace(model.pretrained.without_weights(), graph=graphs[_ENCODER])
    return over_graphs(model, backbone, graphs) if isinstance(model, Extractor) else model.over(backbone)


def _remember(identity: str, key: str, model: Extractor, messages: list[logging.LogRecord]) -> None:
    assert isinstance(model.network, OnnxNetwork)
    backbone = model.pretrained
    about = {
        "key": key,
        "backbone": [backbone.architecture, backbone.tokenizer, {}, backbone.hash],
        "schema": model.network.schema.to_json(),
        "settings": {"threshold": model.threshold, "unseen": model.unseen},
        "messages": [(record.levelno, record.getMessage()) for record in messages],
    }
    arrays = dict(zip(LABELS, model.network.labels, strict=True))
    keep(
        "tables",
        _code() + identity,
        arrays | {"about": np.frombuffer(json.dumps(about).encode(), np.uint8)},
        _MAX_TABLES,
    )


def _recalled(identity: str) -> Extractor | None:
    """What was said of the table when it was first read is said again."""
    if not (table := recall("tables", _code() + identity)):
        return None
    about = json.loads(table["about"].tobytes())
    if not (graphs := _graphs(recall("compiled", about["key"]) or {})):
        return None
    for level, message in about["messages"]:
        log.log(level, "%s", message)
    backbone = replace(Backbone(*about["backbone"]), graph=graphs[_ENCODER])
    network = OnnxNetwork(backbone, Schema.from_json(about["schema"]), graphs, [table[name] for name in LABELS])
    return Extractor(network, backbone, **about["settings"])
