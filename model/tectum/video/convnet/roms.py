"""A network's ROM files, and the writes that load them."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from tectum.boards import Board
from tectum.errors import TectumError
from tectum.files.model_file import WHOLE_FRAMES, ModelFile
from tectum.hardware.rom import read_exported, write_rom
from tectum.video.convnet.compiler import compile_network
from tectum.video.convnet.grid import BURST_BYTES, WORD_BYTES
from tectum.video.convnet.network import Network, frame_head, stored_interface
from tectum.video.convnet.params import ConvnetParams, preset
from tectum.video.convnet.plan import Plan
from tectum.video.convnet.schedule import predict_cycles
from tectum_firmware.bundle import TAIL_FILE

# In the order in which they lie at the start of the work area.
_ROMS = ("program", "weights")


def write_roms(model_file: ModelFile, folder: str | Path, board: Board) -> dict[str, Any]:
    """Compile the network for `board`, and return the engine's part of the manifest."""
    network = Network.from_file(model_file)
    try:
        manifest = write_network(network, folder, board, preset(board))
    except TectumError as error:
        if WHOLE_FRAMES not in model_file.parameters or "interface" in model_file.parameters:
            raise
        raise TectumError(f"{error} Or give `video train` this --board.") from error
    if WHOLE_FRAMES in model_file.parameters:
        manifest["head"] = frame_head(model_file.parameters[WHOLE_FRAMES], network)
    if "interface" in model_file.parameters:
        interface = stored_interface(model_file)
        names, constants = [*interface.constants], interface.constants.values()
        np.savez(Path(folder, TAIL_FILE), np.array(names, str), *constants)
        manifest["interface"] = interface.description
    return manifest


def write_network(
    network: Network, folder: str | Path, board: Board, params: ConvnetParams, result_slots: int = 0
) -> dict[str, Any]:
    try:
        program = compile_network(network, params, result_slots)
    except TectumError as error:
        raise TectumError(f"For {board.name}: {error}") from error
    for name in _ROMS:
        write_rom(Path(folder, f"{name}.mem"), program.roms[name], 8 * WORD_BYTES)
    chips = program.plan.memory.max_chips
    return {
        "shape": params.shape(),
        "capacity": params.capacity(),
        "params": asdict(params),
        "layouts": {},
        "rom_words": {name: len(words) for name, words in program.roms.items()},
        "macs": network.macs,
        "cycles_per_chip": predict_cycles(program.plan, chips) / chips,
        "memory": describe_memory(network, program.plan),
        "codings": network.codings,
    }


def describe_memory(network: Network, plan: Plan) -> dict[str, Any]:
    """Where the driver puts chips, and finds results."""
    memory, graph = plan.memory, network.graph
    results = [
        {
            "offset": memory.buffers[buffer] * WORD_BYTES,
            "shape": list(graph.shapes[made]),
            "pixel_bytes": buffer.pitch,
            "type": "<i4" if graph.gives_totals(made) else "i1",
        }
        for made, buffer in ((made, plan.buffers.results[made]) for made in graph.results)
    ]
    return {
        "alignment": BURST_BYTES,
        "work_bytes": memory.input_offset,
        "max_chips": memory.max_chips,
        "input_shape": list(network.input_shape),
        "pixel_bytes": plan.buffers.input.pitch,
        "chip_bytes": memory.chip_bytes,
        "outputs": network.outputs,
        "results": results,
        "result_bytes": memory.result_bytes,
        "input_offset": memory.input_offset,
        "output_offset": memory.output_offset,
        "total_bytes": memory.total_bytes,
    }


def hardware_params(manifest: Mapping[str, Any]) -> ConvnetParams:
    return ConvnetParams(**manifest["params"])


def load_writes(folder: Path, manifest: Mapping[str, Any], params: ConvnetParams) -> np.ndarray:
    """uint32 rows of (address, word), from the ROM files, for the start of the work area."""
    counts = manifest["rom_words"]
    roms = (
        read_exported(Path(folder, f"{name}.mem"), 8 * WORD_BYTES, counts[name]) for name in _ROMS
    )
    words = np.concatenate([np.array(rom, "<u8") for rom in roms]).view("<u4")
    return np.column_stack([np.arange(len(words), dtype="<u4"), words])


def self_test(model_file: ModelFile, manifest: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """One chip of seeded noise, and the exact model's answer."""
    shape = manifest["memory"]["input_shape"]
    chips = np.random.default_rng(0).integers(-128, 128, (1, *shape), np.int8)
    return chips, Network.from_file(model_file).run(chips)
