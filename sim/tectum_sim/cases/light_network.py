"""A stand-in for NEOVUS on the ML605, which asks the same of the link and simulates far sooner."""

from dataclasses import asdict, replace

from tectum.boards import BOARDS, Board
from tectum.video.convnet.network import Network
from tectum.video.convnet.quantiser import quantise
from tectum_sim.cases.graphs import GraphWriter
from tectum_sim.cases.networks import TINY, extreme_chips, graph_of


def light_network() -> tuple[Network, Board]:
    """It has NEOVUS's chips and results, and a job of it is nearly as large and as long."""
    net = GraphWriter((3, 86, 86), 0)
    x = net.node("Relu", net.convolve(net.input, 8, (3, 3), strides=(3, 3)))
    x = net.node("Relu", net.convolve(x, 8, (1, 1), strides=(4, 4)))
    graph, board = graph_of(net.model(net.connect(x, 10))), BOARDS["ml605"]
    grid = replace(TINY, memory_bytes=536 * 2**10, memory_latency_cycles=8)
    return (
        quantise(graph, extreme_chips(graph.input_shape, 8, seed=0)),
        replace(board, family=replace(board.family, convnet=asdict(grid))),
    )
