"""How the accelerator takes each of ONNX's operators: one small rule for each kind."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from tectum.video.convnet.activations import Activation
from tectum.video.convnet.geometry import NO_PADDING
from tectum.video.convnet.importing.builder import Builder
from tectum.video.convnet.importing.onnx_file import Node, Source
from tectum.video.convnet.importing.tensors import HostOnly, Tensor, rearranged, side_by_side
from tectum.video.convnet.importing.windows import padding_of, pair, sides, unsliced
from tectum_firmware.tail.operators import LAYOUT, POINTWISE

# The attributes of point-wise operators, in the order of their parameters, with ONNX's defaults.
_ARGUMENTS: dict[str, dict[str, Any]] = {
    "Elu": {"alpha": 1.0},
    "Gelu": {"approximate": "none"},
    "HardSigmoid": {"alpha": 0.2, "beta": 0.5},
    "LeakyRelu": {"alpha": 0.01},
    "Selu": {"alpha": 1.6732632, "gamma": 1.050701},
}
# Padding with this or less is meant to lose every maximum.
_LOWEST = -1e4


class Rules:
    """Keeps the `tensors` that the accelerator has, and makes the stages of more."""

    def __init__(self, source: Source, first: Tensor) -> None:
        self.source, self.builder = source, Builder()
        self.tensors = {source.input: first}
        self._layers: dict[str, str] = {}

    def take(self, node: Node) -> None:
        """Raises `HostOnly` for a node that the accelerator cannot run."""
        if node.operator not in RULES:
            raise HostOnly(node.operator)
        made = RULES[node.operator](self, node)
        for name, tensor in zip(
            node.outputs, made if isinstance(made, list) else [made], strict=False
        ):
            self.tensors[name] = replace(tensor, shape=self.source.shapes[name])
            self._layers[name] = node.name

    def settled(self, name: str) -> Tensor:
        """A tensor whose point-wise steps have become a stage."""
        if name not in self.tensors:
            raise HostOnly("a layer whose first operand is a constant")
        tensor = self.tensors[name]
        if tensor.steps:
            bare = replace(tensor, steps={})
            self.tensors[name] = self.builder.activate(self._layers[name], bare, tensor.activation)
        return self.tensors[name]

    def _constants(self, node: Node, count: int = 0) -> list[Any]:
        """At least `count` of the operands after the first, with None for one that is left out."""
        names = [*node.inputs[1:], *[""] * (count + 1 - len(node.inputs))]
        if any(name in self.tensors for name in names):
            raise HostOnly(f"{node.operator} of two computed tensors")
        return [self.source.constants.get(name) for name in names]

    def _map(self, node: Node, *orders: bool) -> tuple[Tensor, tuple[int, ...]]:
        """The first operand, with channels first or in one of `orders`, and its pixels' axes."""
        tensor = self.settled(node.inputs[0])
        for channels_last in orders or [False]:
            if axes := tensor.pixel_axes(channels_last):
                return replace(tensor, channels_last=channels_last), axes
        raise HostOnly(f"{node.operator} of a tensor that is no map of rows, columns and channels")

    def rearrange(self, node: Node) -> list[Tensor]:
        if node.operator in ("Identity", "Dropout"):
            return [self.tensors[node.inputs[0]]]
        names = node.inputs if node.operator == "Concat" else node.inputs[:1]
        joint, indices = side_by_side([self.settled(name) for name in names])
        constants = [] if node.operator == "Concat" else self._constants(node)
        made = LAYOUT[node.operator](*indices, *constants, **node.options)
        return [rearranged(joint, index) for index in (made if isinstance(made, list) else [made])]

    def cast(self, node: Node) -> Tensor:
        if np.dtype(node.options["to"]).kind != "f":
            raise HostOnly("a Cast to integers")
        return self.tensors[node.inputs[0]]

    def pointwise(self, node: Node) -> Tensor:
        """Steps on one tensor and on single numbers wait, to become one activation."""
        tensors = [self.tensors[name] for name in node.inputs if name in self.tensors]
        if not all(tensor.is_plain for tensor in tensors):
            raise HostOnly(f"{node.operator} of a reshaped map")
        first, constants = tensors[0], self.source.constants
        is_one = all(x.channels is first.channels and x.has_form_of(first) for x in tensors)
        if not is_one or any(constants[x].size > 1 for x in node.inputs if x in constants):
            return self._arithmetic(node)
        operands: list[Any] = []
        for name in node.inputs:
            if name in self.tensors:
                operands.append(next(reversed([*self.tensors[name].steps]), ""))
            else:
                operands.append(float(constants[name].item()) if name else None)
        if node.operator == "Clip" and node.options:
            operands += [node.options.get("min"), node.options.get("max")]
        operands += [node.options.get(*each) for each in _ARGUMENTS.get(node.operator, {}).items()]
        steps = {name: step for tensor in tensors for name, step in tensor.steps.items()}
        return replace(first, steps=steps | {f"#{node.outputs[0]}": (node.operator, *operands)})

    def _arithmetic(self, node: Node) -> Tensor:
        operator, name = node.operator, node.name
        tensors = [self.settled(each) for each in node.inputs if each in self.tensors]
        if len(tensors) == 1 and len(node.inputs) == 2:
            return self._with_constant(node, tensors[0])
        is_alike = len(tensors) == len(node.inputs) and all(map(tensors[0].has_form_of, tensors))
        if is_alike and operator in ("Add", "Sum", "Sub"):
            gains = 1, -1 if operator == "Sub" else 1
            return reduce(lambda *both: self.builder.weigh(name, both, gains), tensors)
        if operator == "Mul":
            gate, source = sorted(tensors, key=lambda tensor: math.prod(tensor.size))
            if gate.size == (1, 1) and np.array_equal(
                source.per_channel(gate.index), gate.index.ravel()
            ):
                return self.builder.gate(name, source, gate)
        raise HostOnly(
            f"this {operator} of two tensors",
            "It adds maps of one shape, and multiplies a map by a value for each channel.",
        )

    def _with_constant(self, node: Node, tensor: Tensor) -> Tensor:
        is_first = node.inputs[0] in self.tensors
        values, name = tensor.per_channel(self.source.constants[node.inputs[is_first]]), node.name
        match node.operator:
            case "Add" | "Sum":
                return self.builder.weigh(name, [tensor], [1], values)
            case "Sub":
                sign = 1 if is_first else -1
                return self.builder.weigh(name, [tensor], [sign], -sign * values)
            case "Mul":
                return self.builder.weigh(name, [tensor], [values])
            case "Div" if is_first:
                return self.builder.weigh(name, [tensor], [1 / values])
            case "PRelu" if is_first:
                rectified = self.builder.activate(name, tensor, Activation((("Relu", 0),)))
                return self.builder.weigh(name, [tensor, rectified], [values, 1 - values])
        raise HostOnly(f"{node.operator} with a constant for each channel")

    def batch_norm(self, node: Node) -> Tensor:
        tensor = self.settled(node.inputs[0])
        gain, offset, mean, variance = (
            tensor.per_channel(each.reshape(-1, *[1] * (len(tensor.shape) - 2)))
            for each in self._constants(node)
        )
        if not tensor.is_plain:
            raise HostOnly("a batch norm of a reshaped map")
        gain = gain / np.sqrt(variance.astype(float) + node.options.get("epsilon", 1e-5))
        return self.builder.weigh(node.name, [tensor], [gain], offset - gain * mean)

    def convolve(self, node: Node) -> Tensor:
        (weights, bias), tensor = self._constants(node, 2), self.settled(node.inputs[0])
        if weights.ndim > 4:
            raise HostOnly("a convolution in three dimensions", "Stack the frames as channels.")
        kernel, dilation = pair(weights.shape[2:]), pair(node.options.get("dilations", ()))
        weights = weights.reshape(*weights.shape[:2], *kernel).transpose(0, 2, 3, 1)
        stride, window = (
            pair(node.options.get("strides", ())),
            np.subtract(kernel, 1) * dilation + 1,
        )
        walk = {"stride": stride, "dilation": dilation, "groups": node.options.get("group", 1)}
        walk["padding"] = padding_of(node, pair(tensor.shape[2:]), window, stride)
        if not tensor.pixel_axes(channels_last=False):
            tensor, weights = unsliced(tensor, weights, walk)
        return self.builder.convolve(node.name, tensor, weights, bias, **walk)

    def connect(self, node: Node) -> Tensor:
        tensor, (matrix, bias), options = (
            self.settled(node.inputs[0]),
            self._constants(node, 2),
            node.options,
        )
        if matrix.ndim != 2 or options.get("transA"):
            raise HostOnly(f"this form of {node.operator}")
        rows = options.get("alpha", 1.0) * (matrix if options.get("transB") else matrix.T)
        bias = None if bias is None else options.get("beta", 1.0) * bias
        if math.prod(tensor.shape[:-1]) > 1:
            tensor, _ = self._map(node, True)
            return self.builder.convolve(node.name, tensor, rows[:, None, None], bias)
        height, width, channels = tensor.map_shape
        weights: np.ndarray = np.zeros((channels * height * width, len(rows)), np.float32)
        np.add.at(weights, tensor.index.ravel(), rows.T)
        weights = weights.reshape(channels, height, width, -1).transpose(3, 1, 2, 0)
        return self.builder.convolve(node.name, tensor, weights, bias)

    def pool(self, node: Node) -> Tensor:
        (tensor, _), options, average = self._map(node), node.options, "Average" in node.operator
        if set(options.get("dilations", [1])) != {1} or any(node.outputs[1:]):
            raise HostOnly(f"{node.operator} with dilation or with indices", "Use a plain one.")
        size, stride = (
            pair(options.get("kernel_shape", tensor.size)),
            pair(options.get("strides", ())),
        )
        stated = np.array(padding_of(node, tensor.size, size, stride))
        # With `ceil_mode`, the last windows reach beyond the padding that is stated.
        reach = np.subtract(pair(self.source.shapes[node.outputs[0]][2:]), 1) * stride + size
        beyond = sides((), np.maximum(reach - tensor.size - stated[:2] - stated[2:], 0))
        padding = tuple((stated + beyond).tolist())
        ignored = beyond if options.get("count_include_pad") else padding
        return self.builder.pool(node.name, tensor, average, size, stride, padding, ignored)

    def reduce_pixels(self, node: Node) -> Tensor:
        (tensor, pixel_axes), (given,) = self._map(node, False, True), self._constants(node, 1)
        axes = {
            axis % len(tensor.shape)
            for axis in node.options.get("axes", () if given is None else given)
        }
        if not axes or not axes <= set(pixel_axes):
            raise HostOnly(f"{node.operator} over other axes than the rows and the columns")
        size = pair([tensor.shape[axis] if axis in axes else 1 for axis in pixel_axes])
        is_mean = node.operator == "ReduceMean"
        return self.builder.pool(node.name, tensor, is_mean, size, size, NO_PADDING, NO_PADDING)

    def pad(self, node: Node) -> Tensor:
        (tensor, axes), (pads, value, named) = (
            self._map(node, False, True),
            self._constants(node, 3),
        )
        both = np.zeros((2, len(tensor.shape)), int)
        both[:, slice(None) if named is None else named] = np.reshape(
            node.options.get("pads", pads), (2, -1)
        )
        value = node.options.get("value", 0 if value is None or not value.size else value.item())
        if (mode := node.options.get("mode", "constant")) != "constant" or _LOWEST < value != 0:
            raise HostOnly(f"Pad in {mode} mode, with other values than 0", "Pad with zeros.")
        if both.min() < 0 or np.delete(both, axes, 1).any():
            raise HostOnly("a Pad that crops, or that adds channels", "Pad rows and columns only.")
        padding = sides(*both[:, axes])
        return self.builder.carry(
            node.name, tensor, padding=padding, ignored=padding if value else NO_PADDING
        )

    def upsample(self, node: Node) -> Tensor:
        (tensor, axes), taps = self._map(node, False, True), node.options["taps"]
        times = [len(places) // size for places, size in zip(taps, tensor.shape, strict=True)]
        repeats = (np.arange(size).repeat(n) for size, n in zip(tensor.shape, times, strict=True))
        if (
            not all(map(np.array_equal, taps, repeats, strict=True))
            or np.delete(times, axes).max() > 1
        ):
            raise HostOnly(
                "a Resize that does more than repeat each pixel",
                "Upsample by a whole factor in the mode `nearest`, and train again.",
            )
        return self.builder.carry(node.name, tensor, repeat=pair([times[axis] for axis in axes]))


POOLS = ("MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool")
RULES: dict[str, Callable[[Rules, Node], Tensor | list[Tensor]]] = {
    **dict.fromkeys(LAYOUT, Rules.rearrange),
    **dict.fromkeys(POINTWISE, Rules.pointwise),
    **dict.fromkeys(POOLS, Rules.pool),
    **dict.fromkeys(("Gemm", "MatMul"), Rules.connect),
    **dict.fromkeys(("ReduceMean", "ReduceMax"), Rules.reduce_pixels),
    "BatchNormalization": Rules.batch_norm,
    "Cast": Rules.cast,
    "Conv": Rules.convolve,
    "Pad": Rules.pad,
    "Resize": Rules.upsample,
}
