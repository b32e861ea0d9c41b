"""An ONNX file as a list of operators on one input, with all else worked out by ONNX Runtime."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnxruntime
from google.protobuf.message import DecodeError
from onnx import helper, inliner, numpy_helper
from onnxruntime.capi import onnxruntime_pybind11_state as status

from tectum.errors import TectumError
from tectum.video.convnet.graph import unsupported
from tectum.video.convnet.importing.qdq import QDQ_OPERATORS, without_qdq

_RUNTIME_ERRORS = (
    status.Fail,
    status.InvalidArgument,
    status.InvalidGraph,
    status.NotImplemented,
    status.RuntimeException,
)
_ONLY_FATAL = 4
_KNOWN_IR_VERSION, _KNOWN_OPSET = 11, 23
# These give the same for every input of one shape.
_OF_SHAPES = ("Shape", "Size")
_REMEDIES = {
    ("ConvTranspose",): "Use nearest upsampling and then a convolution, and train again.",
    ("InstanceNormalization", "LayerNormalization", "GroupNormalization", "LRN"): (
        "Use batch norm, and train again."
    ),
    ("NonMaxSuppression", "TopK", "NonZero"): "Export the network without its post-processing.",
    ("If", "Loop", "Scan"): "Export the network for one fixed size of input.",
    ("QLinear", "ConvInteger", "MatMulInteger", "DynamicQuantize"): (
        "Import the float network, or one in the QDQ form."
    ),
}


class Node(NamedTuple):
    name: str
    operator: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    options: dict[str, Any]


def load_onnx(path: str | Path) -> onnx.ModelProto:
    try:
        model = onnx.load(path)
        onnx.checker.check_model(model)
    except (OSError, DecodeError, onnx.checker.ValidationError) as error:
        reason = str(error).splitlines()[0]
        raise TectumError(f"It is no readable ONNX file ({reason}). Export it again.") from error
    return inliner.inline_local_functions(model) if model.functions else model


def input_of(model: onnx.ModelProto) -> onnx.ValueInfoProto:
    stored = {tensor.name for tensor in model.graph.initializer}
    inputs = [value for value in model.graph.input if value.name not in stored]
    if len(inputs) != 1:
        names = ", ".join(repr(value.name) for value in inputs)
        raise TectumError(f"The network has {len(inputs)} inputs: {names}. Export it with one.")
    return inputs[0]


def declared_shape(model: onnx.ModelProto) -> list[int]:
    """Of the input, with 0 for a size that is left open."""
    return [max(size.dim_value, 0) for size in input_of(model).type.tensor_type.shape.dim]


class Source:
    """The `nodes` that depend on the input's values, and the `constants` that they take.

    The input is one of `shape`, and `shapes` has each tensor's for that. `model` is used up.
    An operator that is not `known` is refused before anything is computed.
    """

    def __init__(
        self, model: onnx.ModelProto, shape: tuple[int, ...], known: Collection[str]
    ) -> None:
        graph, given = model.graph, input_of(model)
        self.input, self.outputs = given.name, [value.name for value in graph.output]
        self.input_type = helper.tensor_dtype_to_np_dtype(given.type.tensor_type.elem_type)
        self.opset = max(
            each.version for each in model.opset_import if each.domain in ("", "ai.onnx")
        )
        for node in _varying(graph, self.input):
            _check_known(_node(node), {*known, *QDQ_OPERATORS})
        without_qdq(graph, _varying(graph, self.input))
        _for_one_input(model, shape)
        self.nodes = [_node(node) for node in _varying(graph, self.input)]

        varying = [self.input, *(name for node in self.nodes for name in node.outputs if name)]
        wanted = {name for node in self.nodes for name in node.inputs if name} | {*self.outputs}
        wanted -= {*varying}
        constants = {
            x.name: numpy_helper.to_array(x) for x in graph.initializer if x.name in wanted
        }
        computed = sorted(wanted - {*constants})
        asked = [*computed, *(f"{name} shape" for name in varying)]
        graph.node.extend(helper.make_node("Shape", [name], [f"{name} shape"]) for name in varying)
        del graph.output[:]
        graph.output.extend(
            onnx.ValueInfoProto(name=x) for x in dict.fromkeys(self.outputs + asked)
        )
        with _blaming_the_file(shape):
            self._session = _session(model)
            values = self._session.run(asked, {self.input: np.zeros((1, *shape), self.input_type)})
        constants |= zip(computed, values, strict=False)
        self.constants = {
            name: x.astype(np.float32, copy=False) if x.dtype.kind == "f" else x
            for name, x in constants.items()
        }
        self.shapes = {name: x.shape for name, x in constants.items()}
        sizes = (tuple(x.tolist()) for x in values[len(computed) :])
        self.shapes |= zip(varying, sizes, strict=True)

    def run(self, one: np.ndarray) -> list[np.ndarray]:
        """ONNX Runtime's outputs for one input."""
        with _blaming_the_file(one.shape):
            return self._session.run(self.outputs, {self.input: one[None].astype(self.input_type)})


@contextmanager
def _blaming_the_file(shape: tuple[int, ...]) -> Iterator[None]:
    try:
        yield
    except _RUNTIME_ERRORS as error:
        raise TectumError(
            f"ONNX Runtime can't run it on an input of {(1, *shape)}: {str(error).strip()} "
            "Check the size of the input, or export it again."
        ) from error


def _node(node: onnx.NodeProto) -> Node:
    values = {entry.name: helper.get_attribute_value(entry) for entry in node.attribute}
    options = {name: x.decode() if isinstance(x, bytes) else x for name, x in values.items()}
    is_standard = node.domain in ("", "ai.onnx") or node.op_type in QDQ_OPERATORS
    operator = node.op_type if is_standard else f"{node.domain}.{node.op_type}"
    return Node(
        node.name or node.output[0], operator, tuple(node.input), tuple(node.output), options
    )


def _varying(graph: onnx.GraphProto, source: str) -> list[onnx.NodeProto]:
    """The nodes on a way from the values of `source` to an output."""
    varying, nodes = {source}, []
    for node in graph.node:
        # A branch or a loop reads tensors that it does not list.
        has_body = any(entry.type == onnx.AttributeProto.GRAPH for entry in node.attribute)
        if has_body or (node.op_type not in _OF_SHAPES and not varying.isdisjoint(node.input)):
            varying.update(filter(None, node.output))
            nodes.append(node)
    needed, kept = {value.name for value in graph.output}, []
    for node in reversed(nodes):
        if not needed.isdisjoint(node.output):
            needed.update(filter(None, node.input))
            kept.append(node)
    return kept[::-1]


def _check_known(node: Node, known: Collection[str]) -> None:
    if node.operator not in known:
        remedies = (text for names, text in _REMEDIES.items() if node.operator.startswith(names))
        other = "Replace it by operators that docs/convnet.md lists, or end the network before it."
        raise unsupported(node.name, node.operator, next(remedies, other))


def _for_one_input(model: onnx.ModelProto, shape: tuple[int, ...]) -> None:
    """A file for a fixed batch may spell the batch's size out in its reshapes too."""
    graph, batch = model.graph, declared_shape(model)[0]
    for size, value in zip(input_of(model).type.tensor_type.shape.dim, (1, *shape), strict=True):
        size.dim_value = value
    del graph.value_info[:]
    if batch <= 1:
        return
    stored = {tensor.name: tensor for tensor in graph.initializer}
    stored |= {x.output[0]: x.attribute[0].t for x in graph.node if x.op_type == "Constant"}
    for node in _varying(graph, input_of(model).name):
        if node.op_type == "Reshape" and (tensor := stored.get(node.input[1])) and tensor.dims:
            first, *rest = numpy_helper.to_array(tensor).tolist()
            if first == batch:
                node.input[1] = f"{node.output[0]} for one"
                graph.initializer.append(
                    numpy_helper.from_array(np.array([1, *rest]), node.input[1])
                )


def _session(model: onnx.ModelProto) -> onnxruntime.InferenceSession:
    onnxruntime.set_default_logger_severity(_ONLY_FATAL)
    # `onnx` stamps its own latest versions on a file, which ONNX Runtime may not know yet.
    # The operators that are read here have only gained types since.
    for operators in model.opset_import:
        operators.version = min(operators.version, _KNOWN_OPSET)
    # Before version 4, a stored tensor had to be listed as an input.
    model.ir_version = min(max(model.ir_version, 4), _KNOWN_IR_VERSION)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options)
