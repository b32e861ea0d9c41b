"""Networks with seeded weights, to exercise and to time the accelerator. They recognise nothing."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from tectum.boards import BOARDS, Board
from tectum.errors import TectumError
from tectum.files.model_file import ModelFile
from tectum.video.convnet.activations import Activation
from tectum.video.convnet.arithmetic import MAX_BIAS, MAX_SHIFT, MULTIPLIER_BITS, SEGMENTS
from tectum.video.convnet.compiler import compile_network
from tectum.video.convnet.exact import IntegerStage
from tectum.video.convnet.graph import Graph
from tectum.video.convnet.layers import (
    Convolution,
    Layer,
    Linear,
    Pointwise,
    Pooling,
    Shape,
)
from tectum.video.convnet.lowering import MAX_KERNEL, lower, output_shape
from tectum.video.convnet.network import Network
from tectum.video.convnet.params import ConvnetParams
from tectum.video.convnet.quantiser import quantise
from tectum.video.convnet.words import SEGMENT

# A grid so small that every buffer wraps and fills, and stages split into passes.
TINY = ConvnetParams(
    tiles=3,
    packed=True,
    line_bytes=1024,
    weight_steps=64,
    output_words=32,
    instructions=32,
    channels=256,
    tables=4,
    memory_bytes=2**16,
    memory_latency_cycles=32,
)


class _Builder:
    def __init__(self, input_shape: Shape, seed: int) -> None:
        self.input_shape, self.random = input_shape, np.random.default_rng(seed)
        self.layers: list[Layer] = []

    @property
    def shape(self) -> Shape:
        return output_shape(self.layers, self.input_shape)

    @property
    def name(self) -> str:
        return str(len(self.layers))

    def _weights(self, *shape: int) -> tuple[np.ndarray, np.ndarray]:
        spread = np.prod(shape[1:]) ** -0.5
        return self.random.normal(0, spread, shape), self.random.normal(0, 0.1, shape[0])

    def convolve(self, outputs: int, kernel: Sequence[int], **options: Any) -> None:
        weights = self._weights(outputs, self.shape[2], *kernel)
        self.layers.append(Convolution(self.name, *weights, **options))

    def connect(self, outputs: int) -> None:
        self.layers.append(Linear(self.name, *self._weights(outputs, int(np.prod(self.shape)))))

    def activate(self, function: str) -> None:
        self.layers.append(Pointwise(self.name, Activation(function)))

    def pool(self, size: int, average: bool = False) -> None:
        self.layers.append(Pooling(self.name, average, (size, size), (size, size)))

    def pick(self, least: int, most: int, count: int = 2) -> tuple:
        return tuple(self.random.integers(least, np.add(most, 1), count).tolist())

    def graph(self) -> Graph:
        return lower(self.layers, self.input_shape)


def _neovus() -> Graph:
    import torch

    from tectum.video.classify.network import build_network
    from tectum.video.convnet.from_torch import graph_from_torch

    torch.manual_seed(0)
    return graph_from_torch(build_network("neovus", 10))


def _lenet() -> Graph:
    """LeNet-5, with all of its second layer's connections."""
    net = _Builder((32, 32, 1), 2)
    for maps in 6, 16:
        net.convolve(maps, (5, 5))
        net.activate("tanh")
        net.pool(2, average=True)
    for outputs in 120, 84:
        net.connect(outputs)
        net.activate("tanh")
    net.connect(10)
    return net.graph()


def _vgg() -> Graph:
    net = _Builder((32, 32, 3), 3)
    for maps in 16, 32, 64:
        for _ in range(2):
            net.convolve(maps, (3, 3), padding=(1, 1, 1, 1))
            net.activate("relu")
        net.pool(2)
    net.connect(64)
    net.activate("relu")
    net.connect(10)
    return net.graph()


EXAMPLES = {"neovus": _neovus, "lenet": _lenet, "vgg": _vgg}


def with_tiny_convnet(board: str) -> Board:
    return replace(BOARDS[board], family=replace(BOARDS[board].family, convnet=asdict(TINY)))


def example_network(name: str) -> Network:
    graph = EXAMPLES[name]()
    return quantise(graph, extreme_chips(graph.input_shape, 8, seed=0))


def as_model(network: Network) -> ModelFile:
    """A model with only the classifier, which is all that `export` and the driver need."""
    classes = tuple(map(str, range(network.outputs)))
    return ModelFile("video", classes, {"network": network.parameters()}, network.tensors())


def extreme_chips(shape: Shape, count: int, seed: int) -> np.ndarray:
    """Noise, in which the second chip is all -128, the third all 127, and the fourth a mix."""
    chips = np.random.default_rng(seed).integers(-128, 128, (count, *shape), np.int8)
    chips[1:2], chips[2:3], chips[3:4] = -128, 127, np.where(chips[3:4] < 0, -128, 127)
    return chips


def random_network(params: ConvnetParams, seed: int, size: int = 14) -> Network:
    """A network that fits `params`, with inputs up to `size` square, and some extreme channels."""
    for attempt in range(1000):
        net = _Builder((1, 1, 1), 1000 * seed + attempt)
        net.input_shape = (*net.pick(1, size), *net.pick(1, 5, 1))
        try:
            for _ in range(net.random.integers(1, 4)):
                _add_random_layers(net)
            net.connect(*net.pick(1, 11, 1))
            network = quantise(net.graph(), extreme_chips(net.input_shape, 8, seed))
            stages = tuple(_with_extremes(stage, net.random) for stage in network.stages)
            network = replace(network, stages=stages)
            compile_network(network, params)
        except TectumError:
            continue
        return network
    raise ValueError(f"no random network fits {params}")


def _add_random_layers(net: _Builder) -> None:
    kernel = net.pick(1, MAX_KERNEL)
    padding = net.pick(0, np.tile(kernel, 2) - 1, 4) if net.random.random() < 0.6 else (0,) * 4
    stride = net.pick(1, 3) if net.random.random() < 0.4 else (1, 1)
    net.convolve(net.pick(1, 34, 1)[0], kernel, stride=stride, padding=padding)
    net.activate(str(net.random.choice(["identity", "relu", "tanh", "sigmoid", "silu"])))
    if net.random.random() < 0.6:
        size = net.pick(1, 4)
        padding = net.pick(0, np.tile(size, 2) - 1, 4) if net.random.random() < 0.2 else (0,) * 4
        average = net.random.random() < 0.4
        net.layers.append(Pooling(net.name, average, size, net.pick(1, 3), padding))


def _with_extremes(stage: IntegerStage, random: np.random.Generator) -> IntegerStage:
    """Most channels stay as calibrated, so that the outputs still depend on the inputs."""

    def mixed(values: np.ndarray, *others: np.ndarray | int) -> np.ndarray:
        choice = random.integers(-6 * len(others), len(others), len(values))
        values = values.copy()
        for number, other in enumerate(others):
            values[choice == number] = np.broadcast_to(other, values.shape)[choice == number]
        return values

    limits = 2 ** (np.array(list(SEGMENT.widths.values())) - 2)
    return replace(
        stage,
        weights=mixed(stage.weights, 127, -127, np.where(stage.weights < 0, -127, 127)),
        bias=mixed(stage.bias, MAX_BIAS, -MAX_BIAS),
        multiplier=mixed(stage.multiplier, 1, 2**MULTIPLIER_BITS - 1),
        shift=mixed(stage.shift, random.integers(1, MAX_SHIFT + 1, len(stage.shift))),
        segments=mixed(stage.segments, random.integers(-limits, limits, (SEGMENTS, 2))),
    )
