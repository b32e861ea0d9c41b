"""A project folder: the ROMs, the Verilog, and each toolchain's constraints and script."""

from pathlib import Path
from typing import Any

from tectum.boards import Board
from tectum.errors import TectumError
from tectum.exporting import export, hardware_params, rom_writes
from tectum.files.model_file import ModelFile
from tectum_gateware.boards.assembly import assemble
from tectum_gateware.cores.core import make_core
from tectum_gateware.flows import fpga_manager
from tectum_gateware.flows.ecp5 import Trellis
from tectum_gateware.flows.ise import Ise
from tectum_gateware.flows.openxc7 import OpenXc7
from tectum_gateware.flows.timing import zynq_mhz
from tectum_gateware.flows.toolchain import BITSTREAM, Toolchain
from tectum_gateware.flows.vivado import Vivado
from tectum_gateware.kit.files import write_kit
from tectum_gateware.lib.verilog import write_top

TOOLCHAINS: dict[str, type[Toolchain]] = {
    kind.name: kind for kind in (Vivado, OpenXc7, Ise, Trellis)
}
# What the tools make of a project.
PRODUCTS = (
    *(BITSTREAM, fpga_manager.BIN_FILE, "top.json", "cells.json", "top.config", "top.fasm"),
    *("synth.ys", "synth.log", "synth_warnings.log", "route.log", "pack.log"),
    *(name for kind in TOOLCHAINS.values() for name in kind.by_products),
    *("top.frames", *(kind.timing_file for kind in TOOLCHAINS.values())),
)


def choose_toolchains(board: Board, name: str | None = None) -> tuple[type[Toolchain], ...]:
    """The toolchain of that name, or else all that suit `board`."""
    kinds = [TOOLCHAINS[each] for each in board.family.toolchains]
    chosen = tuple(kind for kind in kinds if not name or name.lower() == kind.name.lower())
    if not chosen:
        names = " or ".join(kind.name for kind in kinds)
        raise TectumError(f"{name!r} is no toolchain for {board.name}. Choose {names}.")
    return chosen


def write_core(model: ModelFile, board: Board, folder: Path) -> dict[str, Any]:
    """Write the ROMs, the stand-alone core and its kit, and return the manifest."""
    manifest = export(model, folder, board)
    write_kit(manifest, folder, _clock_hz(board, model.engine))
    return manifest


def write_core_alone(model: ModelFile, board: Board, folder: Path) -> None:
    """For a board with no pins. The core is also the top that synthesis counts."""
    manifest, clock_hz = write_core(model, board, folder), _clock_hz(board, model.engine)
    write_top(make_core(manifest, rom_writes(folder), clock_hz=clock_hz), folder)


def _clock_hz(board: Board, engine: str) -> int:
    mhz = board.family.clock_mhz[engine]
    return round(1e6 * (zynq_mhz(mhz) if board.family.link.kind == "zynq" else mhz))


def write_system(model: ModelFile, board: Board, folder: Path, ip: str) -> list[Toolchain]:
    """Write a whole system's project, and return the toolchains that can route it."""
    manifest, mhz = write_core(model, board, folder), board.family.clock_mhz[model.engine]
    core = make_core(manifest, rom_writes(folder), clock_hz=_clock_hz(board, model.engine))
    top = assemble(board, core, ip)
    write_top(top, folder)
    needed = manifest.get("memory", {}).get("total_bytes", 0)
    toolchains = [
        kind(board, model.engine, top.pinout, mhz, needed) for kind in choose_toolchains(board)
    ]
    for toolchain in toolchains:
        toolchain.write(folder)
    return toolchains


def write_engine(model: ModelFile, board: Board, folder: Path) -> None:
    """Write the project of the bare engine, with no noise filters, registers or host link."""
    manifest = export(model, folder, board)
    params, writes = hardware_params(manifest), rom_writes(folder)
    if model.engine == "events":
        from tectum_gateware.events.engine import EventEngine

        write_top(EventEngine(params, writes, filters=False), folder)
    elif model.engine == "scene":
        from tectum_gateware.scene.engine import SceneEngine

        write_top(SceneEngine(params, writes, filters=False), folder)
    else:
        from tectum_gateware.convnet.accelerator import Accelerator

        write_top(Accelerator(params), folder)
