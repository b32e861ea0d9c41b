"""Reads an ONNX file's layers."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from google.protobuf.message import DecodeError
from onnx import helper, numpy_helper
from onnxruntime.capi import onnxruntime_pybind11_state as status

from tectum.errors import TectumError
from tectum.video.convnet import layers
from tectum.video.convnet.activations import Activation
from tectum.video.convnet.graph import Graph
from tectum.video.convnet.import_check import check_import
from tectum.video.convnet.layers import CHIP_SHAPE, Layer, Padding, Shape, unsupported
from tectum.video.convnet.lowering import lower, output_shape

# Each with its attributes, and their defaults in the ONNX specification.
_ACTIVATIONS: dict[str, tuple[str, dict[str, float]]] = {
    "Relu": ("relu", {}),
    "Tanh": ("tanh", {}),
    "Sigmoid": ("sigmoid", {}),
    "Softplus": ("softplus", {}),
    "HardSwish": ("hard_swish", {}),
    "Gelu": ("gelu", {}),
    "Abs": ("abs", {}),
    "LeakyRelu": ("leaky_relu", {"alpha": 0.01}),
    "Elu": ("elu", {"alpha": 1.0}),
    "HardSigmoid": ("hard_sigmoid", {"alpha": 0.2, "beta": 0.5}),
    "Clip": ("clip", {"min": -1e30, "max": 1e30}),
}
_RUNTIME_ERRORS = (
    status.Fail,
    status.InvalidArgument,
    status.InvalidGraph,
    status.NotImplemented,
    status.RuntimeException,
)
_ONLY_FATAL = 4
_KNOWN_IR_VERSION, _KNOWN_OPSET = 11, 23
_FLATTENING = ("Flatten", "Reshape", "Squeeze")


def graph_from_onnx(path: str | Path) -> Graph:
    """The graph of a network with one input of (batch, channels, height, width).

    A height or width that the file leaves open is taken as 86. The graph is refused unless it gives
    the outputs that ONNX Runtime gives for the file.
    """
    try:
        model = onnx.load(path)
        onnx.checker.check_model(model)
    except (OSError, DecodeError, onnx.checker.ValidationError) as error:
        reason = str(error).splitlines()[0]
        raise TectumError(
            f"{path} is no readable ONNX file ({reason}). Export it again."
        ) from error
    try:
        reader = _Reader(model.graph)
        graph = reader.read()
        check_import(graph, reader.layers, partial(_run, _session(model), reader.input))
    except TectumError as error:
        raise TectumError(f"{path}: {error}") from error
    except _RUNTIME_ERRORS as error:
        raise TectumError(
            f"{path}: ONNX Runtime can't run it ({error}). Export it again."
        ) from error
    return graph


def _session(model: onnx.ModelProto) -> onnxruntime.InferenceSession:
    onnxruntime.set_default_logger_severity(_ONLY_FATAL)
    # `onnx` stamps its own latest versions on a file, which ONNX Runtime may not know yet.
    # The operators that are read here have only gained types since.
    for operators in model.opset_import:
        operators.version = min(operators.version, _KNOWN_OPSET)
    model.ir_version = min(model.ir_version, _KNOWN_IR_VERSION)
    return onnxruntime.InferenceSession(model.SerializeToString())


def _run(
    session: onnxruntime.InferenceSession, declared: onnx.ValueInfoProto, probe: np.ndarray
) -> np.ndarray:
    """A file may fix the size of its batch, so the probe fills one."""
    tensor = declared.type.tensor_type
    batch = np.repeat(probe[None], max(tensor.shape.dim[0].dim_value, 1), axis=0)
    feed = batch.astype(helper.tensor_dtype_to_np_dtype(tensor.elem_type))
    outputs = np.ravel(session.run(None, {declared.name: feed})[0])
    return outputs[: len(outputs) // len(batch)]


class _Reader:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self.graph = graph
        # None stands for a value that is worked out from shapes, which only a Reshape may use.
        self.constants: dict[str, Any] = {
            tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer
        }
        inputs = [value for value in graph.input if value.name not in self.constants]
        if len(inputs) != 1 or len(graph.output) != 1:
            raise TectumError(
                f"The network has {len(inputs)} inputs and {len(graph.output)} outputs. "
                "Export it with one of each."
            )
        self.input, self.input_shape = inputs[0], _input_shape(inputs[0])
        self.path = [inputs[0].name]
        self.layers: list[Layer] = []
        self.flat = False

    def read(self) -> Graph:
        for node in self.graph.node:
            name = node.name or node.output[0]
            options = {entry.name: helper.get_attribute_value(entry) for entry in node.attribute}
            variables = [key for key in node.input if key and key not in self.constants]
            if node.op_type == "Shape" or not variables:
                self._constant(node, options)
                continue
            if self._is_silu(node, variables):
                self.layers[-1] = layers.Pointwise(name, Activation("silu"))
            elif variables != self.path[-1:]:
                what = f"{node.op_type}, which is off the one path from input to output"
                raise unsupported(name, what)
            else:
                self.layers += self._layers(name, node, options)
            self.path.append(node.output[0])
        if self.path[-1] != self.graph.output[0].name:
            raise TectumError("The network's output is not its last layer's. Export it again.")
        return lower(self.layers, self.input_shape)

    def _constant(self, node: onnx.NodeProto, options: dict[str, Any]) -> None:
        value = self.constants.get(node.input[0]) if node.input else None
        if node.op_type == "Constant":
            (value,) = options.values()
            is_tensor = isinstance(value, onnx.TensorProto)
            value = numpy_helper.to_array(value) if is_tensor else np.array(value)
        elif node.op_type == "Transpose" and value is not None:
            value = value.transpose(options.get("perm"))
        elif node.op_type == "Cast" and value is not None:
            value = value.astype(helper.tensor_dtype_to_np_dtype(options["to"]))
        elif node.op_type != "Identity":
            value = None
        self.constants |= dict.fromkeys(node.output, value)

    def _is_silu(self, node: onnx.NodeProto, variables: list[str]) -> bool:
        """Exporters write SiLU as x * sigmoid(x)."""
        if node.op_type != "Mul" or sorted(variables) != sorted(self.path[-2:]):
            return False
        maker = next(other for other in self.graph.node if self.path[-1] in other.output)
        return maker.op_type == "Sigmoid"

    def _layers(self, name: str, node: onnx.NodeProto, options: dict[str, Any]) -> list[Layer]:
        operator = node.op_type
        if operator in _FLATTENING:
            self.flat = True
        if operator in (*_FLATTENING, "Identity", "Dropout"):
            return []
        if any(self.constants.get(key, 0) is None for key in node.input):
            raise unsupported(name, f"{operator} with computed weights", "Fold its constants.")
        if operator in ("Add", "Mul"):
            (operand,) = (self.constants[key] for key in node.input if key in self.constants)
            return [self._affine(name, operator, operand)]
        if node.input[0] != self.path[-1]:
            raise unsupported(name, f"{operator} with the data as its second operand")
        if set(options.get("dilations", [1])) != {1}:
            raise unsupported(name, f"a dilated {operator}")
        operands = [self.constants.get(key) for key in node.input[1:]]
        return [self._layer(name, operator, options, *operands)]

    def _layer(self, name: str, operator: str, options: dict[str, Any], *operands: Any) -> Layer:
        first, second, *_ = *operands, None, None
        match operator:
            case "Conv" if first.ndim == 4 and not self.flat:
                stride, padding = self._stepping(options, first.shape[2:])
                return layers.Convolution(
                    name, first, second, stride, padding, options.get("group", 1)
                )
            case "Gemm" | "MatMul" if self.flat and first.ndim == 2 and not options.get("transA"):
                weights = options.get("alpha", 1.0) * (first if options.get("transB") else first.T)
                bias = 0.0 if second is None else options.get("beta", 1.0) * second.ravel()
                return layers.Linear(name, weights, np.broadcast_to(bias, len(weights)))
            case "BatchNormalization":
                gain, offset, mean, variance = operands
                epsilon = options.get("epsilon", 1e-5)
                return layers.batch_norm(name, gain, offset, mean, variance, epsilon)
            case "Sub" | "Div":
                inverse = ("Add", -first) if operator == "Sub" else ("Mul", 1 / first)
                return self._affine(name, *inverse)
            case "MaxPool" | "AveragePool" if len(options["kernel_shape"]) == 2:
                return self._pooling(name, operator == "AveragePool", options)
            case "GlobalAveragePool" | "GlobalMaxPool":
                return layers.Pooling(name, operator == "GlobalAveragePool", cells=(1, 1))
            case "ReduceMean" | "ReduceMax":
                axes = options.get("axes", () if first is None else first)
                if sorted(axis % 4 for axis in axes) == [2, 3] and not self.flat:
                    self.flat = not options.get("keepdims", 1)
                    return layers.Pooling(name, operator == "ReduceMean", cells=(1, 1))
            case "Softmax" | "LogSoftmax":
                return layers.Softmax(name)
            case "PRelu" if first.size == 1:
                return layers.Pointwise(name, Activation("leaky_relu", (first.item(),)))
            case _ if operator in _ACTIVATIONS:
                function, defaults = _ACTIVATIONS[operator]
                # Newer versions of Clip take their limits as inputs.
                arguments = (
                    float(options.get(key, default) if given is None else given.item())
                    for (key, default), given in zip(
                        defaults.items(), (first, second), strict=False
                    )
                )
                return layers.Pointwise(name, Activation(function, tuple(arguments)))
        raise unsupported(name, operator)

    def _affine(self, name: str, operator: str, operand: np.ndarray) -> Layer:
        channel_axis = -1 if self.flat else -3
        if operand.size > 1 and (1, 1, *operand.shape)[channel_axis] != operand.size:
            raise unsupported(name, f"{operator} of a constant that differs from pixel to pixel")
        if operator == "Add":
            return layers.Affine(name, offset=operand)
        return layers.Affine(name, gain=operand)

    def _pooling(self, name: str, average: bool, options: dict[str, Any]) -> Layer:
        size = tuple(options["kernel_shape"])
        stride, padding = self._stepping(options, size)
        if options.get("ceil_mode"):
            raise unsupported(name, "pooling with ceil_mode", "Set ceil_mode to 0.")
        if average and any(padding) and not options.get("count_include_pad"):
            raise unsupported(name, "an average that divides by other than its window's size")
        return layers.Pooling(name, average, size, stride, padding)

    def _stepping(self, options: dict[str, Any], window: Any) -> tuple[Any, Padding]:
        """The stride and the padding."""
        stride = tuple(options.get("strides", (1, 1)))
        automatic = options.get("auto_pad", b"NOTSET")
        if not automatic.startswith(b"SAME"):
            return stride, tuple(options.get("pads", layers.NO_PADDING))
        size = np.array(output_shape(self.layers, self.input_shape)[:2])
        total = np.maximum((-(-size // stride) - 1) * stride + window - size, 0)
        before = total // 2 if automatic == b"SAME_UPPER" else total - total // 2
        return stride, tuple(np.concatenate([before, total - before]).tolist())


def _input_shape(value: onnx.ValueInfoProto) -> Shape:
    sizes = [dimension.dim_value for dimension in value.type.tensor_type.shape.dim]
    if len(sizes) != 4 or math.prod(sizes[1:]) > 2**24:
        raise TectumError(
            f"The input {value.name!r} has shape {sizes}. Export the network with an input of "
            "(batch, channels, height, width), such as (1, 3, 86, 86)."
        )
    return sizes[2] or CHIP_SHAPE[0], sizes[3] or CHIP_SHAPE[1], sizes[1] or CHIP_SHAPE[2]
