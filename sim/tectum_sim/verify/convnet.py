"""Checks the accelerator's Verilog, loaded from the ROM files, against the integer network."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from tectum.boards import DEFAULT_BOARD
from tectum.errors import TectumError
from tectum.files.model_file import ModelFile
from tectum.net.trained import TrainedNet
from tectum.video.convnet.network import Network
from tectum.video.convnet.plan import plan_graph
from tectum.video.convnet.roms import hardware_params
from tectum.video.convnet.schedule import predict_cycles
from tectum_sim.device import open_driver
from tectum_sim.verify.rom_check import foreign_roms

# A waveform shows the end of one chip's job.
_WAVE_CYCLES = 30_000
_CANDIDATES, _TILES = 32, 1


def chips_in(file: ModelFile, source: Any, chips: int | None) -> np.ndarray:
    """So many of a network's inputs, or of the candidates or tiles that a video model makes."""
    if chips is not None and chips < 1:
        raise TectumError(f"{chips} chips would verify nothing. Use --chips 1 or more.")
    if file.is_net:
        return TrainedNet.from_file(file).chips(source, chips or 1)
    # These bring OpenCV and PyAV.
    from tectum.video.model import VideoModel
    from tectum.video.samples import frame_tiles, source_chips, sources_in

    model = VideoModel.load(file)
    if not isinstance(model, VideoModel):
        return frame_tiles(sources_in(source), model, chips or _TILES)
    return source_chips(source, model.settings, model.framing, chips or _CANDIDATES)


def verify_chips(
    model: ModelFile,
    chips: np.ndarray,
    *,
    rom: str | Path | None = None,
    board: str = DEFAULT_BOARD,
    wave: str | Path | None = None,
) -> dict[str, Any]:
    """Compare every output for int8 `chips`. With `rom`, that folder is loaded, for its own board.

    `cycles` counts the clocks of every job, from its start to its last result in memory, with the
    transfers of chips, weights and feature maps.
    """
    network = Network.from_file(model)
    wanted = network.run(chips)
    driver: Any
    with open_driver(rom or model, board) as driver:
        manifest = driver.manifest
        shapes = list(network.input_shape), network.outputs
        memory = manifest.get("memory", {})
        if shapes != (memory.get("input_shape"), memory.get("outputs")):
            raise TectumError(f"{rom} holds another model's ROMs. Export this model again.")
        got, cycles = driver.classify(chips), driver.cycles
    plan = plan_graph(network.graph, hardware_params(manifest))
    differences, first = np.argwhere(got != wanted), None
    if len(differences):
        chip, output = differences[0]
        ends = np.cumsum([math.prod(network.graph.shapes[made]) for made in network.graph.results])
        stage = network.graph.stages[
            network.graph.results[np.searchsorted(ends, output, "right")] - 1
        ]
        first = (
            f"chip {chip}, output {output} of layer {stage.name!r}: "
            f"the RTL gives {got[chip, output]}, the model {wanted[chip, output]}"
        )
    elif rom:
        first = foreign_roms(rom, model)
    if wave:
        shown = differences[0, 0] if len(differences) else 0
        with open_driver(rom or model, board, waves=True) as driver:
            simulator = driver.link.buses.model
            end = simulator.cycles + predict_cycles(plan, 1)
            with simulator.recording(wave, end - _WAVE_CYCLES, end + _WAVE_CYCLES):
                driver.classify(chips[shown : shown + 1])
    macs = len(chips) * network.macs
    return {
        "compared": wanted.size,
        "mismatches": len(differences),
        "first_difference": first,
        "board": manifest["board"],
        "chips": len(chips),
        "macs": macs,
        "cycles": cycles,
        "predicted_cycles": predict_cycles(plan, len(chips)),
        "macs_per_cycle": macs / max(cycles, 1),
    } | ({"wave": str(wave)} if wave else {})
