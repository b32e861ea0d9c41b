"""ONNX graphs with seeded weights: written layer by layer, or at random."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

_OPSET, _IR_VERSION = 22, 10


class Map(NamedTuple):
    name: str
    channels: int
    size: tuple[int, ...]


class GraphWriter:
    """Each method adds layers to the graph of the map `input`, and returns their result."""

    def __init__(self, shape: Sequence[int], seed: int) -> None:
        self.shape, self.random = tuple(shape), np.random.default_rng(seed)
        self.input = Map("x", shape[0], tuple(shape[1:]))
        self.nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def node(self, operator: str, *operands: Map | np.ndarray | None, **options: Any) -> Map:
        """One that keeps the shape of its first operand, or whose shape the caller replaces."""
        names = [x.name if isinstance(x, Map) else self._constant(x) for x in operands]
        name = f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], name, **options))
        return next(x for x in operands if isinstance(x, Map))._replace(name=name)

    def _constant(self, value: np.ndarray | None) -> str:
        if value is None:
            return ""
        value = value.astype(np.float32) if value.dtype.kind == "f" else value
        self._constants.append(numpy_helper.from_array(value, f"c{len(self._constants)}"))
        return self._constants[-1].name

    def _weights(self, *shape: int) -> tuple[np.ndarray, np.ndarray]:
        spread = (2 / np.prod(shape[1:])) ** 0.5
        return self.random.normal(0, spread, shape), self.random.normal(0, 0.1, shape[0])

    def convolve(self, x: Map, outputs: int, kernel: Sequence[int], **options: Any) -> Map:
        weights = self._weights(outputs, x.channels // options.get("group", 1), *kernel)
        made = self.node("Conv", x, *weights, **options)
        return Map(made.name, outputs, _positions(x, kernel, **options))

    def pool(self, x: Map, kind: str, kernel: Sequence[int], **options: Any) -> Map:
        made = self.node(f"{kind}Pool", x, kernel_shape=kernel, **options)
        return made._replace(size=_positions(x, kernel, **options))

    def connect(self, x: Map, outputs: int) -> Map:
        weights = self._weights(outputs, x.channels * int(np.prod(x.size)))
        return Map(self.node("Gemm", self.node("Flatten", x), *weights, transB=1).name, outputs, ())

    def join(self, *maps: Map) -> Map:
        return self.node("Concat", *maps, axis=1)._replace(channels=sum(x.channels for x in maps))

    def model(self, *outputs: Map) -> onnx.ModelProto:
        def declared(name: str, shape: Sequence[int]) -> onnx.ValueInfoProto:
            return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", *shape])

        results = [declared(x.name, (x.channels, *x.size)) for x in outputs]
        graph = helper.make_graph(
            self.nodes, "net", [declared("x", self.shape)], results, self._constants
        )
        return helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION
        )

    def pick(self, least: Any, most: Any, count: int = 2) -> list[int]:
        return self.random.integers(least, np.add(most, 1), count).tolist()

    def chance(self, share: float) -> bool:
        return self.random.random() < share


def _positions(x: Map, kernel: Sequence[int], **options: Any) -> tuple[int, ...]:
    before, after = np.reshape(options.get("pads", [0] * 4), (2, 2))
    stride = np.array(options.get("strides", (1, 1)))
    room = x.size + before + after - np.subtract(kernel, 1) * options.get("dilations", 1) - 1
    count = (room + (stride - 1) * options.get("ceil_mode", 0)) // stride + 1
    # Even with `ceil_mode`, no window starts in the padding at the end.
    count -= options.get("ceil_mode", 0) * ((count - 1) * stride >= x.size + before)
    return tuple(count.tolist())


def random_graph(seed: int, size: int = 14, *, is_classifier: bool = False) -> onnx.ModelProto:
    """A few blocks of any kind on an input up to `size` square, and then one or two outputs."""
    random = np.random.default_rng(seed)
    net = GraphWriter(
        (random.choice([1, 3, 3, 5, 8, 17]).item(), *random.integers(1, size + 1, 2).tolist()), seed
    )
    maps = [net.input]
    for _ in range(random.integers(1, 6)):
        layers = len(net.nodes)
        made = _BLOCKS[int(random.integers(len(_BLOCKS)))](net, maps[-1], maps)
        if min(made.size) >= 1 and max(made.size) <= 3 * size and made.channels <= 100:
            maps.append(made)
        else:
            del net.nodes[layers:]
    last = _activated(net, net.convolve(maps[-1], net.pick(1, 20)[0], (1, 1)))
    if is_classifier or net.chance(0.4):
        last = net.connect(
            net.pool(last, "Average", last.size) if net.chance(0.5) else last, net.pick(1, 20)[0]
        )
    others = [] if is_classifier or net.chance(0.6) else [maps[random.integers(len(maps))]]
    return net.model(last, *(x for x in others if x is not net.input))


def _activated(net: GraphWriter, x: Map) -> Map:
    kind = net.random.choice(
        ["", "Relu", "Relu", "Relu6", "Tanh", "Silu", "LeakyRelu", "HardSwish"]
    )
    if kind == "Relu6":
        return net.node("Clip", x, np.array(0.0), np.array(6.0))
    if kind == "Silu":
        return net.node("Mul", x, net.node("Sigmoid", x))
    return net.node(str(kind), x) if kind else x


def _convolution(net: GraphWriter, x: Map, _: Sequence[Map]) -> Map:
    kernel = net.pick(1, 7 if net.chance(0.3) else 3)
    options: dict[str, Any] = {"strides": net.pick(1, 3) if net.chance(0.4) else [1, 1]}
    options["dilations"] = net.pick(1, 3) if net.chance(0.15) else [1, 1]
    most = np.tile(kernel, 2) + (2 if net.chance(0.2) else -1)
    options["pads"] = net.pick(0, most, 4) if net.chance(0.7) else [0] * 4
    divisors = [n for n in range(1, x.channels + 1) if x.channels % n == 0]
    groups = net.random.choice([1, 1, x.channels, net.random.choice(divisors)]).item()
    each = (
        1 if groups == x.channels > 1 and net.chance(0.8) else net.pick(1, max(34 // groups, 2))[0]
    )
    return _activated(net, net.convolve(x, groups * each, kernel, group=groups, **options))


def _pooling(net: GraphWriter, x: Map, _: Sequence[Map]) -> Map:
    kernel, kind = net.pick(1, np.minimum(x.size, 4)), "Max" if net.chance(0.6) else "Average"
    options: dict[str, Any] = {"strides": kernel if net.chance(0.5) else net.pick(1, 3)}
    if net.chance(0.5):
        options["pads"] = net.pick(0, np.tile(kernel, 2) - 1, 4)
    if net.chance(0.3):
        options["ceil_mode"] = 1
    elif kind == "Average":
        options["count_include_pad"] = int(net.chance(0.5))
    return net.pool(x, kind, kernel, **options)


def _alike(net: GraphWriter, x: Map, channels: int) -> Map:
    kernel = 3 if net.chance(0.5) else 1
    return _activated(net, net.convolve(x, channels, (kernel, kernel), pads=[kernel // 2] * 4))


def _residual(net: GraphWriter, x: Map, earlier: Sequence[Map]) -> Map:
    skip = next(each for each in earlier if each[1:] == x[1:])
    return _activated(
        net, net.node("Add" if net.chance(0.8) else "Sub", skip, _alike(net, x, x.channels))
    )


def _concatenation(net: GraphWriter, x: Map, earlier: Sequence[Map]) -> Map:
    parts = [each for each in earlier if each.size == x.size and net.chance(0.6)]
    parts.insert(net.pick(0, len(parts))[0], _alike(net, x, net.random.choice([3, 8, 16]).item()))
    return net.join(*parts, *([x] if net.chance(0.5) else []))


def _some_channels(net: GraphWriter, x: Map, _: Sequence[Map]) -> Map:
    """A split, or a shuffle."""
    start, count = net.pick(0, x.channels - 1)[0] // 8 * 8, x.channels
    chosen = (
        np.arange(start, count) if net.chance(0.6) else net.random.permutation(count)[start // 2 :]
    )
    return net.node("Gather", x, chosen, axis=1)._replace(channels=len(chosen))


def _upsampling(net: GraphWriter, x: Map, _: Sequence[Map]) -> Map:
    times = net.pick(1, 3)
    ways = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    made = net.node("Resize", x, None, np.array([1.0, 1, *times]), **ways)
    return made._replace(size=tuple(np.multiply(x.size, times).tolist()))


def _excitation(net: GraphWriter, x: Map, _: Sequence[Map]) -> Map:
    squeezed = net.node("Relu", net.convolve(net.pool(x, "Average", x.size), 4, (1, 1)))
    gate = net.node(
        "Sigmoid" if net.chance(0.7) else "Tanh", net.convolve(squeezed, x.channels, (1, 1))
    )
    return net.node("Mul", x, gate)


def _normalisation(net: GraphWriter, x: Map, _: Sequence[Map]) -> Map:
    gain, offset, mean = net.random.normal(0, [[1.0], [0.3], [0.3]], (3, x.channels))
    return _activated(
        net, net.node("BatchNormalization", x, gain, offset, mean, np.ones(x.channels))
    )


_BLOCKS: Sequence[Callable[[GraphWriter, Map, Sequence[Map]], Map]] = (
    *[_convolution] * 4,
    *[_pooling, _residual, _concatenation] * 2,
    *(_some_channels, _upsampling, _excitation, _normalisation),
)
