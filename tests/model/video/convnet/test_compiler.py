from dataclasses import replace

import numpy as np
import pytest

from tectum.boards import BOARDS
from tectum.errors import TectumError
from tectum.video.convnet.compiler import compile_network
from tectum.video.convnet.cost import cost
from tectum.video.convnet.layers import Convolution, Linear, Pooling
from tectum.video.convnet.lowering import lower
from tectum.video.convnet.params import preset
from tectum.video.convnet.plan import plan_graph
from tectum.video.convnet.roms import hardware_params, load_writes, write_roms
from tectum.video.convnet.schedule import predict_cycles
from tectum_sim.cases.networks import (
    TINY,
    as_model,
    example_network,
    random_network,
)

END = Pooling("end", average=True, cells=(1, 1))


@pytest.mark.parametrize(
    ("layers", "shape", "message"),
    [
        ([Linear("fc", np.ones((2, 8000)))], (1, 1, 8000), "'fc'.*8001 weights.*holds 7147"),
        ([Convolution("c", np.ones((8, 32, 7, 7))), END], (86, 86, 32), "'c'.*line buffer holds"),
        ([Linear("fc", np.ones((100, 3000)))], (1, 1, 3000), "1201200 bytes for its weights"),
        ([Linear("fc", np.ones((600, 1)))], (1, 1, 1), "2400 channels.*holds 2048"),
        ([replace(END, name="tall")], (2000, 1, 1), "'tall'.*height is 2000"),
    ],
)
def test_what_does_not_fit_is_refused_from_its_shapes(layers, shape, message):
    with pytest.raises(TectumError, match=message):
        plan_graph(lower(layers, shape), preset(BOARDS["ulx3s"]))


def test_a_global_pool_larger_than_the_line_buffer_fits_in_two_steps():
    graph = lower([Convolution("c", np.ones((16, 3, 1, 1))), END], (86, 86, 3))
    assert [walk.geometry.pool for walk in plan_graph(graph, preset(BOARDS["ulx3s"])).walks] == [
        (1, 1),
        (1, 86),
        (86, 1),
    ]


def test_a_program_or_tables_past_their_roms_are_refused():
    network = example_network("lenet")
    with pytest.raises(TectumError, match=r"\d+ instructions, and the accelerator holds 4"):
        compile_network(network, replace(preset(BOARDS["ulx3s"]), instructions=4))
    stages = [replace(stage, segments=stage.segments + n) for n, stage in enumerate(network.stages)]
    with pytest.raises(TectumError, match="6 different activation tables"):
        compile_network(replace(network, stages=stages), replace(preset(BOARDS["ulx3s"]), tables=4))


def test_relu_stages_share_one_table():
    assert (
        len(compile_network(example_network("vgg"), preset(BOARDS["zedboard"])).roms["mapper"])
        == 64
    )


@pytest.mark.parametrize("change", [{"tiles": 0}, {"tiles": 33}, {"line_bytes": 3000}])
def test_impossible_parameters_name_what_would_work(change):
    with pytest.raises(TectumError, match=f"{next(iter(change))} is .*Use"):
        replace(TINY, **change)


@pytest.mark.parametrize(("board", "least"), [("zedboard", 386), ("ml605", 1311), ("ulx3s", 99)])
def test_the_schedule_of_neovus_has_not_slipped(board, least):
    graph = example_network("neovus").graph
    assert 32 * graph.macs / predict_cycles(plan_graph(graph, preset(BOARDS[board])), 32) >= least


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
