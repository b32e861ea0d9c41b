from dataclasses import replace

import numpy as np
import pytest

from tectum.boards import BOARDS
from tectum.errors import TectumError
from tectum.hardware.registers import zynq_memory
from tectum.video.convnet.cost import cost
from tectum.video.convnet.params import preset
from tectum.video.convnet.plan import plan_graph, plans_by_board
from tectum.video.convnet.roms import hardware_params, load_writes, write_roms
from tectum.video.convnet.schedule import predict_cycles
from tectum_sim.cases import architectures
from tectum_sim.cases.graphs import GraphWriter
from tectum_sim.cases.networks import (
    TINY,
    as_model,
    example_network,
    graph_of,
    graph_of_module,
    random_network,
)

ZYNQ, ECP5 = preset(BOARDS["zedboard"]), preset(BOARDS["ulx3s"])


def graph(shape, layers):
    net = GraphWriter(shape, 0)
    return graph_of(net.model(layers(net, net.input)))


def chain(net, x, count):
    for _ in range(count):
        x = net.node("Relu", net.convolve(x, x.channels, (3, 3), pads=[1] * 4))
    return x


@pytest.mark.parametrize(
    ("shape", "layers", "message"),
    [
        ((8000, 1, 1), lambda net, x: net.connect(x, 2), "'Gemm1'.*8001 weights.*holds 7147"),
        ((3000, 1, 1), lambda net, x: net.connect(x, 100), "300000 bytes for its weights"),
        ((8, 200, 200), lambda net, x: chain(net, x, 1), "320000 for one input"),
    ],
)
def test_what_does_not_fit_is_refused_from_its_shapes(shape, layers, message):
    with pytest.raises(TectumError, match=message):
        plan_graph(graph(shape, layers), ECP5)


def test_a_network_that_fits_no_board_is_told_so():
    with pytest.raises(TectumError, match=r"fits no board.*'Gemm1'.*Pool or narrow"):
        plans_by_board(graph((64, 28, 28), lambda net, x: net.connect(x, 2)))


def test_maps_share_memory_once_they_have_been_read():
    def maps_bytes(layers):
        memory = plan_graph(graph((8, 32, 32), lambda net, x: chain(net, x, layers)), ZYNQ).memory
        return (memory.input_offset - memory.maps_offset) // memory.max_chips

    assert maps_bytes(12) == maps_bytes(3) == 2 * 8 * 32 * 32


def test_the_dma_window_grows_only_for_a_model_that_needs_it():
    small, large = (
        plan_graph(graph((16, side, side), lambda net, x: chain(net, x, 2)), ZYNQ).memory
        for side in (32, 640)
    )
    assert zynq_memory(small.total_bytes) == zynq_memory(0)
    assert zynq_memory(0)[1] < large.total_bytes <= zynq_memory(large.total_bytes)[1]


def test_a_depthwise_convolution_costs_a_small_share_of_a_full_one():
    full, depthwise = (
        graph((128, 28, 28), lambda net, x, n=n: net.convolve(x, 128, (3, 3), group=n))
        for n in (1, 128)
    )
    assert full.macs == 128 * depthwise.macs
    clocks = [predict_cycles(plan_graph(each, ZYNQ), 1) for each in (full, depthwise)]
    assert clocks[0] > 5 * clocks[1]


@pytest.mark.parametrize("change", [{"tiles": 0}, {"tiles": 33}, {"line_bytes": 3000}])
def test_impossible_parameters_name_what_would_work(change):
    with pytest.raises(TectumError, match=f"{next(iter(change))} is .*Use"):
        replace(TINY, **change)


@pytest.mark.parametrize(("board", "least"), [("zedboard", 350), ("ml605", 1200), ("ulx3s", 90)])
def test_the_schedule_of_neovus_has_not_slipped(board, least):
    graph = example_network("neovus").graph
    assert 32 * graph.macs / predict_cycles(plan_graph(graph, preset(BOARDS[board])), 32) >= least


@pytest.mark.parametrize(
    ("build", "side", "most"),
    [
        (architectures.resnet18, 224, 5_300_000),
        (architectures.mobilenetv2, 224, 2_800_000),
        (architectures.YoloV5n, 320, 3_000_000),
    ],
)
def test_the_schedules_of_published_networks_have_not_slipped(build, side, most):
    assert predict_cycles(plan_graph(graph_of_module(build(), side), ZYNQ), 1) <= most


@pytest.mark.parametrize("board", BOARDS.values(), ids=list(BOARDS))
def test_each_preset_is_estimated_to_fit_with_its_memory(board):
    params = preset(board)
    needs = cost(params, board.family).resources
    block_bytes = board.family.link.ram_block_bytes or np.inf
    assert needs.dsps <= board.capacity.dsps
    assert needs.brams + params.memory_bytes / block_bytes < board.capacity.brams


def test_a_rom_file_cut_short_is_refused(tmp_path):
    manifest = write_roms(as_model(random_network(TINY, 0)), tmp_path, BOARDS["ulx3s"])
    assert load_writes(tmp_path, manifest, hardware_params(manifest)).dtype == np.uint32
    path = tmp_path / "program.mem"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(TectumError, match=r"program\.mem has \d+ words"):
        load_writes(tmp_path, manifest, hardware_params(manifest))
