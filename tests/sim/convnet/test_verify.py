"""The accelerator's Verilog in the batch model, through the firmware's driver."""

import numpy as np
import pytest

from tectum.boards import BOARDS
from tectum.errors import TectumError
from tectum.exporting import export
from tectum.video.convnet.params import preset
from tectum_sim.cases.networks import (
    EXAMPLES,
    TINY,
    as_model,
    example_network,
    extreme_chips,
    random_network,
    with_tiny_convnet,
)
from tectum_sim.verify.convnet import verify_chips


@pytest.fixture
def tiny_board(monkeypatch):
    monkeypatch.setitem(BOARDS, "ulx3s", with_tiny_convnet("ulx3s"))
    return "ulx3s"


def checked(network, chips, board, seed=0):
    result = verify_chips(
        as_model(network), extreme_chips(network.input_shape, chips, seed), board=board
    )
    assert result["mismatches"] == 0, result["first_difference"]
    assert result["compared"] == chips * network.outputs
    assert result["predicted_cycles"] == pytest.approx(result["cycles"], rel=0.03)
    return result


def test_random_networks_with_extreme_values(tiny_board):
    varying = 0
    for seed in range(60):
        network = random_network(TINY, seed, size=[14, 40][seed % 2])
        checked(network, [1, 5, 9][seed % 3], tiny_board, seed)
        outputs = network.run(extreme_chips(network.input_shape, 2, seed))
        varying += (outputs[0] != outputs[1]).any()
    assert varying > 50, "networks that ignore their inputs check little"


def test_a_batch_larger_than_the_memory_runs_as_several_jobs(tiny_board):
    checked(random_network(TINY, 9), 300, tiny_board)


# Multiply-adds a clock on 32 chips, as docs/results/convnet.md states them.
RATES = {
    "zedboard": {"neovus": 386, "lenet": 109, "vgg": 337},
    "ml605": {"neovus": 1301, "lenet": 125, "vgg": 740},
    "ulx3s": {"neovus": 99, "lenet": 60, "vgg": 103},
}


@pytest.mark.parametrize(
    "board",
    ["zedboard", *(pytest.param(name, marks=pytest.mark.slow) for name in ("ml605", "ulx3s"))],
)
def test_multiply_adds_a_clock_have_not_slipped(board):
    for name in EXAMPLES:
        assert checked(example_network(name), 32, board)["macs_per_cycle"] >= RATES[board][name]


@pytest.mark.slow
@pytest.mark.parametrize("board", ["zedboard", "ml605", "ulx3s"])
def test_random_networks_on_the_presets(board):
    for seed in range(20):
        checked(random_network(preset(BOARDS[board]), seed, size=60), 5, board, seed)


@pytest.mark.parametrize(
    ("rom", "line", "bit"),
    [("weights", 0, 5), ("program", 16 + 32, 12), ("program", 16 + 64, 14)],
    ids=["weight", "table", "bias"],
)
def test_a_flipped_rom_bit_is_found(rom, line, bit, tmp_path):
    network = example_network("lenet")
    export(model := as_model(network), tmp_path)
    path, chips = tmp_path / f"{rom}.mem", extreme_chips(network.input_shape, 2, 0)
    assert verify_chips(model, chips, rom=tmp_path)["first_difference"] is None
    flip(path, line, bit)
    result = verify_chips(model, chips, rom=tmp_path)
    assert result["mismatches"] > 0
    assert result["first_difference"].startswith("chip 0, output")


def flip(path, line, bit):
    lines = path.read_text().split()
    lines[line] = f"{int(lines[line], 16) ^ 1 << bit:x}"
    path.write_text("\n".join(lines))


def test_a_changed_rom_that_no_chip_shows_fails_too(tiny_board, tmp_path):
    network = random_network(TINY, 1)
    export(model := as_model(network), tmp_path, tiny_board)
    # An instruction's burst starts with a word that nothing reads.
    flip(tmp_path / "program.mem", 0, 0)
    result = verify_chips(model, extreme_chips(network.input_shape, 1, 0), rom=tmp_path)
    assert result["mismatches"] == 0
    assert "does not hold this model" in result["first_difference"]


def test_another_models_roms_are_refused(tiny_board, tmp_path):
    export(as_model(random_network(TINY, 1)), tmp_path, tiny_board)
    network = random_network(TINY, 2)
    with pytest.raises(TectumError, match="another model's ROMs"):
        verify_chips(as_model(network), extreme_chips(network.input_shape, 1, 0), rom=tmp_path)


@pytest.mark.slow
def test_a_waveform_shows_a_job(tiny_board, tmp_path):
    network, wave = random_network(TINY, 0), tmp_path / "job.fst"
    chips = extreme_chips(network.input_shape, 1, 0)
    result = verify_chips(as_model(network), chips, board=tiny_board, wave=wave)
    first_ps, last_ps = np.frombuffer(wave.read_bytes(), ">u8", 2, offset=9)
    assert (last_ps - first_ps) / 8000 >= min(result["cycles"], 30_000)
