"""Networks with seeded weights, to exercise and to time the accelerator. They recognise nothing."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import onnx

from tectum.boards import BOARDS, Board
from tectum.errors import TectumError
from tectum.files.model_file import ModelFile
from tectum.video.convnet.arithmetic import MAX_BIAS, MAX_SHIFT, MULTIPLIER_BITS, SEGMENTS
from tectum.video.convnet.exact import IntegerStage
from tectum.video.convnet.geometry import Shape
from tectum.video.convnet.graph import Graph
from tectum.video.convnet.importing.onnx_file import declared_shape
from tectum.video.convnet.importing.whole import import_model
from tectum.video.convnet.network import Network
from tectum.video.convnet.params import ConvnetParams
from tectum.video.convnet.plan import plan_graph
from tectum.video.convnet.quantiser import quantise
from tectum.video.convnet.words import SEGMENT
from tectum_sim.cases.graphs import GraphWriter, random_graph

# A grid so small that every buffer wraps and fills, and stages split into passes.
TINY = ConvnetParams(
    tiles=3,
    packed=True,
    line_bytes=1024,
    weight_steps=64,
    output_words=32,
    channels=32,
    memory_bytes=2**17,
    memory_latency_cycles=32,
)


def graph_of(model: onnx.ModelProto) -> Graph:
    return import_model(model, tuple(declared_shape(model)[1:]), prepares=False).graph


def graph_of_module(module: Any, side: int) -> Graph:
    """Of a PyTorch module for square colour pictures, without any tail that the host runs."""
    from tectum.video.convnet.from_torch import onnx_of

    return graph_of(onnx_of(module, (3, side, side)))


def _neovus() -> Graph:
    import torch

    from tectum.video.classify.network import build_network
    from tectum.video.convnet.from_torch import graph_from_torch

    torch.manual_seed(0)
    return graph_from_torch(build_network("neovus", 10))


def _lenet() -> Graph:
    """LeNet-5, with all of its second layer's connections."""
    net = GraphWriter((1, 32, 32), 2)
    x = net.input
    for maps in 6, 16:
        x = net.pool(
            net.node("Tanh", net.convolve(x, maps, (5, 5))), "Average", (2, 2), strides=(2, 2)
        )
    for outputs in 120, 84:
        x = net.node("Tanh", net.connect(x, outputs))
    return graph_of(net.model(net.connect(x, 10)))


def _vgg() -> Graph:
    net = GraphWriter((3, 32, 32), 3)
    x = net.input
    for maps in 16, 32, 64:
        for _ in range(2):
            x = net.node("Relu", net.convolve(x, maps, (3, 3), pads=(1, 1, 1, 1)))
        x = net.pool(x, "Max", (2, 2), strides=(2, 2))
    return graph_of(net.model(net.connect(net.node("Relu", net.connect(x, 64)), 10)))


EXAMPLES = {"neovus": _neovus, "lenet": _lenet, "vgg": _vgg}


def with_tiny_convnet(board: str) -> Board:
    return replace(BOARDS[board], family=replace(BOARDS[board].family, convnet=asdict(TINY)))


def example_network(name: str) -> Network:
    graph = EXAMPLES[name]()
    return quantise(graph, extreme_chips(graph.input_shape, 8, seed=0))


def as_model(network: Network) -> ModelFile:
    """A model with only the classifier, which is all that `export` and the driver need."""
    return ModelFile("video", (), {"network": network.parameters()}, network.tensors())


def extreme_chips(shape: Shape, count: int, seed: int) -> np.ndarray:
    """Noise, in which the second chip is all -128, the third all 127, and the fourth a mix."""
    chips = np.random.default_rng(seed).integers(-128, 128, (count, *shape), np.int8)
    chips[1:2], chips[2:3], chips[3:4] = -128, 127, np.where(chips[3:4] < 0, -128, 127)
    return chips


def random_network(params: ConvnetParams, seed: int, size: int = 14) -> Network:
    """A network that fits `params`, with inputs up to `size` square, and some extreme channels."""
    for attempt in range(1000):
        graph = graph_of(random_graph(1000 * seed + attempt, size))
        try:
            plan_graph(graph, params)
        except TectumError:
            continue
        network, random = (
            quantise(graph, extreme_chips(graph.input_shape, 8, seed)),
            np.random.default_rng(seed),
        )
        return replace(network, stages=tuple(_with_extremes(x, random) for x in network.stages))
    raise ValueError(f"no random network fits {params}")


def _with_extremes(stage: IntegerStage, random: np.random.Generator) -> IntegerStage:
    """Most channels stay as calibrated, so that the outputs still depend on the inputs."""

    def mixed(values: np.ndarray, *others: np.ndarray | int) -> np.ndarray:
        choice = random.integers(-6 * len(others), len(others), len(values))
        values = values.copy()
        for number, other in enumerate(others):
            values[choice == number] = np.broadcast_to(other, values.shape)[choice == number]
        return values

    limits = 2 ** (np.array(list(SEGMENT.widths.values())) - 2)
    if random.random() < 0.3:
        return stage
    return replace(
        stage,
        weights=mixed(stage.weights, 127, -127, np.where(stage.weights < 0, -127, 127)),
        bias=mixed(stage.bias, MAX_BIAS, -MAX_BIAS),
        multiplier=mixed(stage.multiplier, 1, 2**MULTIPLIER_BITS - 1),
        shift=mixed(stage.shift, random.integers(1, MAX_SHIFT + 1, len(stage.shift))),
        segments=mixed(stage.segments, random.integers(-limits, limits, (SEGMENTS, 2))),
    )
