"""From a model to the folder that the gateware and the firmware start from."""

import importlib
import json
import tempfile
import zlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from tectum.boards import DEFAULT_BOARD, Board, find_board
from tectum.errors import TectumError
from tectum.files.model_file import ModelFile
from tectum.files.output_folder import OutputFolder
from tectum.hardware import protocol, registers
from tectum_firmware import manifest as firmware
from tectum_firmware.bundle import Bundle
from tectum_firmware.connect import connect
from tectum_firmware.convnet_driver import ConvnetDriver
from tectum_firmware.event_driver import EventDriver

_ROM_MODULES = {"events": "tectum.events.fpga.roms", "video": "tectum.video.convnet.roms"}


def export(
    model: str | Path | ModelFile,
    folder: str | Path,
    board: str | Board = DEFAULT_BOARD,
    *,
    self_test: bool = True,
) -> dict[str, Any]:
    """Write the ROM files, the writes that load them, a self-test and the manifest. Return that."""
    board = find_board(board)
    model = ModelFile.of(model)
    roms = engine_roms(model.engine)
    with OutputFolder(folder, "export").filled() as staged:
        manifest: dict[str, Any] = {
            "format": firmware.FORMAT,
            "engine": model.engine,
            "board": board.name,
            "classes": model.classes,
            **roms.write_roms(model, staged, board),
        }
        manifest |= registers.describe(model.engine, manifest["shape"], manifest["capacity"])
        manifest = json.loads(json.dumps(manifest | {"protocol": protocol.describe()}))
        writes = np.ascontiguousarray(
            roms.load_writes(staged, manifest, hardware_params(manifest)), "<u4"
        )
        manifest["writes_checksum"] = zlib.crc32(writes.data)
        np.save(staged / "writes.npy", writes)
        if self_test:
            inputs, expected = roms.self_test(model, manifest)
            np.savez(staged / "self_test.npz", inputs=inputs, expected=expected)
        manifest["files"] = sorted(path.name for path in staged.iterdir())
        (staged / "manifest.json").write_text(json.dumps(manifest, indent=1) + "\n")
    return manifest


def engine_roms(engine: str) -> ModuleType:
    if engine not in _ROM_MODULES:
        raise TectumError(f"There is no engine {engine!r} in this Tectum. Upgrade Tectum.")
    return importlib.import_module(_ROM_MODULES[engine])


def hardware_params(manifest: Mapping[str, Any]) -> Any:
    try:
        return engine_roms(manifest["engine"]).hardware_params(manifest)
    except TypeError as error:
        raise TectumError(
            f"The manifest's params are damaged: {error}. Export it again."
        ) from error


def read_manifest(folder: str | Path) -> dict[str, Any]:
    return firmware.read_manifest(folder, TectumError)


def rom_writes(folder: str | Path) -> np.ndarray:
    """The (address, word) writes, made anew from the ROM files as they now are."""
    manifest = read_manifest(folder)
    roms = engine_roms(manifest["engine"])
    return roms.load_writes(Path(folder), manifest, hardware_params(manifest))


def make_bundle(
    source: str | Path | ModelFile, board: str | Board = DEFAULT_BOARD, *, self_test: bool = True
) -> Bundle:
    """What a driver loads: of a model, or of the ROM files in a folder as they now are."""
    if isinstance(source, str | Path) and Path(source).is_dir():
        manifest, writes = read_manifest(source), rom_writes(source)
        stored = (
            Bundle.read(source)
            if self_test or "interface" in manifest
            else Bundle(manifest, writes)
        )
        return replace(stored, manifest=manifest, writes=writes)
    with tempfile.TemporaryDirectory(prefix="tectum-") as folder:
        export(source, folder, board, self_test=self_test)
        return Bundle.read(folder)


def open_board(
    model: str | Path | ModelFile, link: str, board: str | Board = DEFAULT_BOARD
) -> EventDriver | ConvnetDriver:
    """Load a model into the board at the URL `link`, and test it. Use the driver in a `with`."""
    return connect(make_bundle(model, board), link)
