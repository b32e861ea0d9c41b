"""Shares a graph out: the accelerator takes all that it can, and the host the light rest."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from onnx import helper

from tectum.errors import TectumError
from tectum.video.convnet.graph import Stage, unsupported
from tectum.video.convnet.importing.onnx_file import Node, Source
from tectum.video.convnet.importing.rules import POOLS, RULES, Rules
from tectum.video.convnet.importing.tensors import HostOnly, Tensor
from tectum.video.convnet.importing.windows import resize_taps
from tectum_firmware.tail.operators import OPERATORS

KNOWN = {*RULES, *OPERATORS, "Upsample"}
_PRODUCTS = ("Conv", "Gemm", "MatMul")
# The host may take this share of the accelerator's multiply-adds.
_HOST_SHARE = 0.02


class Partition(NamedTuple):
    """`reads` are the tensors that the `tail` and the outputs take from the maps of `stages`."""

    first: Tensor
    channels_last: bool
    stages: list[Stage]
    reads: dict[str, Tensor]
    tail: list[Node]


def partition(source: Source) -> Partition:
    nodes = [_for_numpy(node, source) for node in source.nodes]
    first, channels_last = _input_tensor(source)
    rules = Rules(source, first)
    # For each tensor that only the host has: the first node on the way to it that made it so.
    causes: dict[str, tuple[Node, HostOnly]] = {}
    for node in nodes:
        cause = next((causes[name] for name in node.inputs if name in causes), None)
        try:
            if not cause:
                rules.take(node)
        except HostOnly as reason:
            cause = node, reason
        if cause:
            causes |= dict.fromkeys(filter(None, node.outputs), cause)
    reads, tail = _tail(nodes, rules)
    room = _HOST_SHARE * sum(stage.macs for stage in rules.builder.stages)
    for node in tail:
        room -= _host_macs(node, source)
        if room < 0:
            raise _refusal(node, *causes.get(node.outputs[0], (node, HostOnly(node.operator))))
    if not reads:
        raise TectumError("The network has no layer for the accelerator. Give it a linear one.")
    return Partition(first, channels_last, rules.builder.stages, reads, tail)


def _refusal(heavy: Node, cause: Node, reason: HostOnly) -> TectumError:
    after = "" if heavy is cause else f", and the {heavy.operator} {heavy.name!r} comes after it"
    return unsupported(cause.name, reason.what + after, reason.remedy)


def _tail(nodes: list[Node], rules: Rules) -> tuple[dict[str, Tensor], list[Node]]:
    """Goes back from the outputs, until it meets tensors that are whole maps."""
    needed, tail = set(rules.source.outputs), []
    reads: dict[str, Tensor] = {}
    for node in reversed(nodes):
        missing = [name for name in node.outputs if name in needed]
        found = {name: tensor for name in missing if (tensor := _readable(name, rules))}
        if len(found) == len(missing):
            reads |= found
        else:
            tail.append(node)
            needed.update(filter(None, node.inputs))
    return dict(reversed(reads.items())), tail[::-1]


def _readable(name: str, rules: Rules) -> Tensor | None:
    try:
        tensor = rules.settled(name)
    except HostOnly:
        return None
    is_whole = tensor.shuffled is None and all(part.map for part in tensor.view)
    return tensor if is_whole else None


def _host_macs(node: Node, source: Source) -> float:
    """Infinite for what the host cannot run at all."""
    if node.operator not in _PRODUCTS:
        return 0 if node.operator in OPERATORS else math.inf
    inputs, weights, outputs = (source.shapes[x] for x in (*node.inputs[:2], node.outputs[0]))
    if node.operator != "Conv":
        return math.prod(outputs) * inputs[-1]
    only_mixes = math.prod(weights[1:]) == weights[1] == inputs[1] and inputs[2:] == outputs[2:]
    return math.prod(outputs) * inputs[1] if only_mixes else math.inf


def _input_tensor(source: Source) -> tuple[Tensor, bool]:
    """The input as a map. It has its channels last, if it is transposed for the first window."""
    shape = source.shapes[source.input]
    first = next((node for node in source.nodes if node.operator in ("Conv", *POOLS)), None)
    before = list(_ancestors(first, source)) if first else []
    channels_last = any(node.operator == "Transpose" for node in before)
    seen = source.shapes[first.inputs[0]] if first else shape[:0]
    is_reshaped = len(shape) != 4 and math.prod(seen) == math.prod(shape) and len(seen) in (3, 4)
    if is_reshaped or (len(shape) in (3, 4) and not channels_last):
        _, channels, *size = seen if is_reshaped else shape
    elif len(shape) in (3, 4):
        _, *size, channels = shape
    else:
        channels, size = math.prod(shape), []
    height, width = [1, 1, *size][-2:]
    return Tensor.of_map(0, (height, width, channels), shape, channels_last), channels_last


def _ancestors(last: Node, source: Source) -> Iterator[Node]:
    needed = set(last.inputs)
    for node in reversed(source.nodes):
        if not needed.isdisjoint(node.outputs):
            needed.update(node.inputs)
            yield node


def _for_numpy(node: Node, source: Source) -> Node:
    """With the attributes that the host's operators take, whatever ONNX's version."""
    options: dict[str, Any] = dict(node.options)
    options.pop("consumed_inputs", None)
    shape = source.shapes[node.inputs[0]]
    match node.operator:
        case "Cast":
            kind = helper.tensor_dtype_to_np_dtype(options["to"])
            options = {"to": "float32" if kind.kind in "fV" else kind.name}
        case "Split":
            options["num_outputs"] = len(node.outputs)
        case "Softmax" | "LogSoftmax" if source.opset < 13:
            options["axis"] = list(range(len(shape)))[options.get("axis", 1) :]
        case "Resize" | "Upsample":
            new = source.shapes[node.outputs[0]]
            given = source.constants.get([*node.inputs, "", ""][1 if source.opset < 11 else 2], ())
            scales = given if len(given) == len(shape) else np.divide(new, shape)
            taps = resize_taps(node, shape, new, scales, source.opset)
            if taps is None:
                raise unsupported(node.name, "this kind of Resize", "Use the mode `nearest`.")
            options = {"taps": [places.tolist() for places in taps]}
            node = node._replace(operator="Resize", inputs=node.inputs[:1])
    return node._replace(options=options)
