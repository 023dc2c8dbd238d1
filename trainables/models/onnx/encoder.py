"""A transformer as an ONNX graph. It is laid out from the weights, with ONNX Runtime's fused operators.

The graph takes one text's (T,) `pieces` and their (T,) `tags`, and gives its (1, T, H) states. A tag is a piece's role
in a classifier, and its letter case in an extractor. With one text at a time there is no padding, and so no mask.

Its products may be rounded to whole numbers of one byte. In `int8` each piece has one scale. In blocks, each run of
64 or 32 values has its own, which is slower and nearly exact. Either way, the few inputs that are always large first
hand part of their size to the weights (SmoothQuant; Xiao et al., 2023).
"""

import logging
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, Literal

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn
from torch.nn.functional import pad

from trainables.support.errors import InputError
from trainables.support.onnx_runtime import OnnxGraph

Arithmetic = Literal["float32", "small blocks", "blocks", "int8"]  # the slowest and most exact first
_BLOCK_SIZES = {"small blocks": 32, "blocks": 64}
_FUSED, _INT8_INPUTS = "com.microsoft", 4
# A layer's modules: query, key, value and output of its attention, a norm, its two dense layers, and a norm.
_BERT = (
    "attention.self.query attention.self.key attention.self.value attention.output.dense attention.output.LayerNorm "
    "intermediate.dense output.dense output.LayerNorm"
)
_DISTILBERT = (
    "attention.q_lin attention.k_lin attention.v_lin attention.out_lin sa_layer_norm "
    "ffn.lin1 ffn.lin2 output_layer_norm"
)
_LAYOUTS = {
    "bert": ("encoder.layer", _BERT),
    "roberta": ("encoder.layer", _BERT),
    "xlm-roberta": ("encoder.layer", _BERT),
    "distilbert": ("transformer.layer", _DISTILBERT),
}


class _Builder:
    def __init__(self, arithmetic: Arithmetic, peaks: Mapping[nn.Module, Tensor]) -> None:
        self.arithmetic, self.peaks = arithmetic, peaks
        self.nodes, self.weights = list[onnx.NodeProto](), list[TensorProto]()

    def add(self, operator: str, *inputs: str | Tensor, domain: str = "", **attributes: Any) -> str:
        """Gives the name of the operator's result. A tensor among the inputs becomes a weight."""
        names = [x if isinstance(x, str) else self._weight(x) for x in inputs]
        result = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], result, domain=domain, **attributes))
        return result

    def _weight(self, tensor: Tensor) -> str:
        array = np.ascontiguousarray(tensor.detach().cpu().numpy())
        self.weights.append(numpy_helper.from_array(array, f"weight_{len(self.weights)}"))
        return self.weights[-1].name

    def product(self, inputs: str, *layers: Any) -> str:
        """Multiply by the weights of linear layers that have the same input, side by side."""
        weight = torch.cat([layer.weight.detach() for layer in layers])
        if self.arithmetic == "float32":
            return self.add("MatMul", inputs, weight.T)
        peaks, largest = self.peaks[layers[0]].clamp(min=1e-3), weight.abs().amax(dim=0).clamp(min=1e-5)
        handed = (peaks / largest).sqrt()
        multiply = self._in_int8 if self.arithmetic == "int8" else self._in_blocks
        return multiply(self.add("Mul", inputs, 1 / handed), weight * handed)

    def _in_blocks(self, inputs: str, weight: Tensor) -> str:
        size = _BLOCK_SIZES[self.arithmetic]
        blocks = pad(weight, (0, -weight.shape[1] % size)).unflatten(1, (-1, size))
        steps = blocks.abs().amax(dim=2, keepdim=True).clamp(min=1e-9) / 127
        rounded = ((blocks / steps).round() + 128).to(torch.uint8), steps.flatten()
        shape = {"N": weight.shape[0], "K": weight.shape[1], "bits": 8, "block_size": size}
        return self.add("MatMulNBits", inputs, *rounded, domain=_FUSED, accuracy_level=_INT8_INPUTS, **shape)

    def _in_int8(self, inputs: str, weight: Tensor) -> str:
        """Weights take 7 bits, or processors without VNNI would overflow."""
        steps = weight.abs().amax(dim=1).clamp(min=1e-9) / 63
        sizes = self.add("Max", self.add("ReduceMax", self.add("Abs", inputs), torch.tensor([-1])), torch.tensor(1e-9))
        rounded = self.add("Div", inputs, sizes), (weight.T / steps).round().to(torch.int8), steps
        return self.add("Mul", self.add("DynamicQuantizeMatMul", *rounded, domain=_FUSED), sizes)

    def dense(self, inputs: str, *layers: Any) -> list[str]:
        """Give the output of each of the layers."""
        whole = self.add("Add", self.product(inputs, *layers), torch.cat([layer.bias for layer in layers]))
        if len(layers) == 1:
            return [whole]
        parts = [f"{whole}_{number}" for number in range(len(layers))]
        self.nodes.append(helper.make_node("Split", [whole], parts, axis=-1, num_outputs=len(parts)))
        return parts

    def residual(self, skipped: str, inner: str, dense: Any, norm: Any) -> str:
        """norm(skipped + dense(inner))"""
        total = self.add("Add", *self.dense(inner, dense), skipped)
        return self.add("LayerNormalization", total, norm.weight, norm.bias, epsilon=norm.eps)


def encoder_graph(
    backbone: Any, tags: Tensor, arithmetic: Arithmetic = "float32", texts: Iterable[Sequence[int]] = ()
) -> OnnxGraph:
    """`tags` is the table of their vectors. Rounding is fitted to the `texts`, which are lists of pieces."""
    config, embeddings, is_exact = backbone.config, backbone.embeddings, arithmetic == "float32"
    activation = getattr(config, "hidden_act", None) or getattr(config, "activation", None)
    if config.model_type not in _LAYOUTS or activation != "gelu":
        raise InputError(
            f"Only encoders of the types {', '.join(_LAYOUTS)} with GELU can be exported. "
            f"This one is {config.model_type} with {activation}."
        )
    graph = _Builder(arithmetic, {} if is_exact else _input_peaks(backbone, texts))
    places = embeddings.position_embeddings.weight[getattr(embeddings, "padding_idx", -1) + 1 :]
    if hasattr(embeddings, "token_type_embeddings"):
        places = places + embeddings.token_type_embeddings.weight[0]
    table = embeddings.word_embeddings.weight
    states = graph.add("Cast", graph.add("Gather", table if is_exact else table.half(), "pieces"), to=TensorProto.FLOAT)
    states = graph.add("Add", states, graph.add("Gather", tags, "tags"))
    first = graph.add("Slice", places[None], torch.tensor([0]), graph.add("Shape", "pieces"), torch.tensor([1]))
    norm = embeddings.LayerNorm
    states = graph.add("LayerNormalization", graph.add("Add", states, first), norm.weight, norm.bias, epsilon=norm.eps)
    layers, names = _LAYOUTS[config.model_type]
    for layer in backbone.get_submodule(layers):
        states = _layer(
            graph, states, [layer.get_submodule(name) for name in names.split()], config.num_attention_heads
        )

    inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, ["length"]) for name in ("pieces", "tags")]
    output = helper.make_tensor_value_info(states, TensorProto.FLOAT, [1, "length", config.hidden_size])
    whole = helper.make_graph(graph.nodes, "encoder", inputs, [output], graph.weights)
    versions = [helper.make_opsetid("", 18), helper.make_opsetid(_FUSED, 1)]
    return OnnxGraph(helper.make_model(whole, opset_imports=versions, ir_version=9).SerializeToString())


def _layer(graph: _Builder, states: str, modules: list[Any], heads: int) -> str:
    *projections, output, norm, wider, narrower, last_norm = modules
    attended = graph.add("MultiHeadAttention", *graph.dense(states, *projections), domain=_FUSED, num_heads=heads)
    states = graph.residual(states, attended, output, norm)
    inner = graph.add("BiasGelu", graph.product(states, wider), wider.bias, domain=_FUSED)
    return graph.residual(states, inner, narrower, last_norm)


@torch.no_grad()
def _input_peaks(backbone: Any, texts: Iterable[Sequence[int]]) -> dict[nn.Module, Tensor]:
    """Give the greatest size that each input of each linear layer reaches, on the pieces of some texts."""
    peaks: dict[nn.Module, Tensor] = {}

    def note(layer: nn.Module, inputs: Sequence[Tensor]) -> None:
        peak = inputs[0].flatten(0, -2).abs().amax(dim=0)
        peaks[layer] = torch.maximum(peak, peaks.get(layer, peak))

    with ExitStack() as hooks:
        for layer in (module for module in backbone.modules() if isinstance(module, nn.Linear)):
            hooks.enter_context(layer.register_forward_pre_hook(note))
        for pieces in texts:
            backbone(input_ids=torch.tensor([pieces]))
    return peaks


@contextmanager
def without_logged_warnings() -> Iterator[None]:
    """Silence libraries whose warnings a user can do nothing about."""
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


def traced(function: Callable[..., Any], *inputs: Tensor, varying: Sequence[Sequence[int]] = ()) -> OnnxGraph:
    """The inputs are examples. `varying` has, for each, the dimensions whose size may differ."""
    shapes: list[Mapping[int, Any]] = [dict.fromkeys(dims, torch.export.Dim.DYNAMIC) for dims in varying]
    # The exporter lists the operators of libraries that are not installed.
    with without_logged_warnings(), warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            _Function(function).eval(), ([*inputs],), dynamic_shapes=(shapes,) if shapes else None, verbose=False
        )
    assert program
    model = program.model_proto
    for part in (*model.graph.node, *model.graph.value_info, model.graph):
        part.ClearField("metadata_props")  # stack traces, with the paths of the machine that exported it
    return OnnxGraph(model.SerializeToString())
