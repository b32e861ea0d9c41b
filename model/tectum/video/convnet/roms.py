"""A video model's ROM files, and the writes that load them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from tectum.boards import Board
from tectum.errors import TectumError
from tectum.files.model_file import ModelFile
from tectum.hardware.rom import Region, read_exported, write_rom
from tectum.video.convnet.compiler import compile_network
from tectum.video.convnet.network import Network
from tectum.video.convnet.params import BURST_BYTES, WORD_BYTES, ConvnetParams, preset
from tectum.video.convnet.schedule import predict_cycles

# Writes from this address on are 32-bit words of the work area, not for the load port.
MEMORY_WRITE_BASE = 0x8000_0000


def _regions(params: ConvnetParams) -> dict[str, Region]:
    return {
        "program": params.program_region,
        "channels": params.channel_region,
        "mapper": params.mapper_region,
        "weights": Region(MEMORY_WRITE_BASE, params.memory_bytes // WORD_BYTES, 8 * WORD_BYTES),
    }


def write_roms(model_file: ModelFile, folder: str | Path, board: Board) -> dict[str, Any]:
    """Compile the network for `board`, and return the engine's part of the manifest."""
    network, params = Network.from_file(model_file), preset(board)
    try:
        program = compile_network(network, params)
    except TectumError as error:
        raise TectumError(f"For {board.name}: {error}") from error
    for name, region in _regions(params).items():
        write_rom(Path(folder, f"{name}.mem"), program.roms[name], region.width)
    memory = program.plan.memory
    return {
        "shape": params.shape(),
        "capacity": params.capacity(),
        "params": asdict(params),
        "layouts": {},
        "rom_words": {name: len(words) for name, words in program.roms.items()},
        "macs": network.macs,
        "cycles_per_chip": predict_cycles(program.plan, memory.max_chips) / memory.max_chips,
        "memory": {
            "write_base": MEMORY_WRITE_BASE,
            "alignment": BURST_BYTES,
            "work_bytes": memory.work_bytes,
            "max_chips": memory.max_chips,
            "input_shape": list(network.input_shape),
            "chip_bytes": memory.chip_bytes,
            "outputs": network.outputs,
            "result_bytes": memory.result_bytes,
            "input_offset": memory.input_offset,
            "output_offset": memory.output_offset,
            "total_bytes": memory.total_bytes,
        },
    }


def hardware_params(manifest: Mapping[str, Any]) -> ConvnetParams:
    return ConvnetParams(**manifest["params"])


def load_writes(folder: Path, manifest: Mapping[str, Any], params: ConvnetParams) -> np.ndarray:
    """uint32 rows of (address, word), from the ROM files."""
    roms = {
        name: read_exported(Path(folder, f"{name}.mem"), region.width, manifest["rom_words"][name])
        for name, region in _regions(params).items()
    }
    return rom_writes(roms, params)


def rom_writes(roms: Mapping[str, Sequence[int]], params: ConvnetParams) -> np.ndarray:
    return np.concatenate([region.writes(roms[name]) for name, region in _regions(params).items()])


def self_test(model_file: ModelFile, manifest: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """One chip of seeded noise, and the exact model's answer."""
    shape = manifest["memory"]["input_shape"]
    chips = np.random.default_rng(0).integers(-128, 128, (1, *shape), np.int8)
    return chips, Network.from_file(model_file).run(chips)
