"""Takes another tool's quantisation of the activations out of a graph."""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper

QDQ_OPERATORS = ("QuantizeLinear", "DequantizeLinear")
_FAR = 1e9


def without_qdq(graph: onnx.GraphProto, varying: Sequence[onnx.NodeProto]) -> None:
    """A pair's rounding goes, and its clipping stays: quantisers leave a ReLU to that."""
    now_floats: set[str] = set()
    replacements = {}
    for node in varying:
        if node.op_type == "QuantizeLinear":
            replacements[node.output[0]] = _clipping(node)
            now_floats.add(node.output[0])
        elif node.op_type == "DequantizeLinear":
            same = [helper.make_node("Identity", node.input[:1], node.output, node.name)]
            replacements[node.output[0]] = same if node.input[0] in now_floats else _scaling(node)
        elif not now_floats.isdisjoint(node.input):
            now_floats.update(node.output)
    if replacements:
        nodes = [new for node in graph.node for new in replacements.get(node.output[0], [node])]
        del graph.node[:]
        graph.node.extend(nodes)


def _clipping(node: onnx.NodeProto) -> list[onnx.NodeProto]:
    """The limits are what the pair makes of two values far beyond them."""
    (value, *coding), name, nodes = node.input, node.output[0], []
    for operator, far, result in ("Max", -_FAR, f"{name} raised"), ("Min", _FAR, name):
        start, whole, limit = (f"{name} {operator} {step}" for step in range(3))
        nodes += [
            helper.make_node(
                "Constant", [], [start], value=numpy_helper.from_array(np.array(far, "f4"))
            ),
            helper.make_node("QuantizeLinear", [start, *coding], [whole], domain=node.domain),
            helper.make_node("DequantizeLinear", [whole, *coding], [limit], domain=node.domain),
            helper.make_node(operator, [value, limit], [result], f"{node.name} {operator}"),
        ]
        value = result
    return nodes


def _scaling(node: onnx.NodeProto) -> list[onnx.NodeProto]:
    """Of an input that is integers."""
    (value, scale, *zero), name = node.input, node.output[0]
    floats = [f"{name} {step}" for step in range(3)]
    nodes = [helper.make_node("Cast", [value], floats[:1], to=onnx.TensorProto.FLOAT)]
    if any(zero):
        nodes.append(helper.make_node("Cast", zero, floats[1:2], to=onnx.TensorProto.FLOAT))
        nodes.append(helper.make_node("Sub", floats[:2], floats[2:]))
    return [*nodes, helper.make_node("Mul", [nodes[-1].output[0], scale], [name], node.name)]
