"""Checks the accelerator's Verilog, loaded from the ROM files, against the integer network."""

from pathlib import Path
from typing import Any

import numpy as np

from tectum.boards import DEFAULT_BOARD
from tectum.errors import TectumError
from tectum.files.model_file import ModelFile
from tectum.video.convnet.network import Network
from tectum.video.convnet.plan import plan_graph
from tectum.video.convnet.roms import hardware_params
from tectum.video.convnet.schedule import predict_cycles
from tectum_sim.device import open_driver
from tectum_sim.verify.rom_check import foreign_roms


def verify(
    stored: str | Path | ModelFile,
    source: str | Path,
    *,
    rom: str | Path | None = None,
    board: str = DEFAULT_BOARD,
    chips: int = 32,
) -> dict[str, Any]:
    """`verify_chips` on so many of the candidates that the model's detector finds in `source`."""
    # These bring OpenCV and PyAV.
    from tectum.video.classify.samples import source_chips
    from tectum.video.model import VideoModel

    if chips < 1:
        raise TectumError(f"{chips} chips would verify nothing. Use --chips 1 or more.")
    file = ModelFile.of(stored, "video")
    model = VideoModel.from_file(file)
    found = source_chips(source, model.settings, model.framing, chips)
    return verify_chips(file, found, rom=rom, board=board)


def verify_chips(
    model: ModelFile,
    chips: np.ndarray,
    *,
    rom: str | Path | None = None,
    board: str = DEFAULT_BOARD,
) -> dict[str, Any]:
    """Compare every output for int8 `chips`. With `rom`, that folder is loaded, for its own board.

    `cycles` counts the clocks of every job, from its start to its last result in memory, with the
    transfers of chips, weights and feature maps.
    """
    network = Network.from_file(model)
    wanted = network.run(chips)
    with open_driver(rom or model, board=board) as driver:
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
        first = (
            f"chip {chip}, output {output} of layer {network.graph.stages[-1].name!r}: "
            f"the RTL gives {got[chip, output]}, the model {wanted[chip, output]}"
        )
    elif rom:
        first = foreign_roms(rom, model)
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
    }
