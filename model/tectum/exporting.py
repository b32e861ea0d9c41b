"""From a model to the folder that the gateware and the firmware start from."""

import importlib
import json
import tempfile
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

import tectum_firmware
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

_ROM_MODULES = {
    "events": "tectum.events.fpga.roms",
    "scene": "tectum.events.scene.roms",
    "video": "tectum.video.convnet.roms",
}
FIRMWARE_FILE = "tectum_firmware.pyz"


def export(
    model: str | Path | ModelFile,
    folder: str | Path,
    board: str | Board = DEFAULT_BOARD,
    *,
    self_test: bool = True,
) -> dict[str, Any]:
    """Write the ROM files, their writes, a self-test and the firmware. Return the manifest."""
    board = find_board(board)
    model = ModelFile.of(model)
    roms = engine_roms(model.engine)
    with OutputFolder(folder, "export").filled() as staged:
        manifest: dict[str, Any] = {
            "format": firmware.FORMAT,
            "engine": model.engine,
            "board": board.name,
            **({"board_file": board.table} if board.table else {}),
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
        _write_firmware(staged / FIRMWARE_FILE)
        manifest["files"] = sorted(path.name for path in staged.iterdir())
        (staged / "manifest.json").write_text(json.dumps(manifest, indent=1) + "\n")
    return manifest


def _write_firmware(path: Path) -> None:
    """An archive that Python runs, or imports from. Unlike `zipapp`'s, it holds no dates."""
    package = Path(tectum_firmware.__file__).parent
    sources = {"__main__.py": b"from tectum_firmware.__main__ import main\n\nmain()\n"}
    for source in sorted(package.rglob("*.py")):
        sources[source.relative_to(package.parent).as_posix()] = source.read_bytes()
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in sources.items():
            archive.writestr(zipfile.ZipInfo(name), text)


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


def board_in(manifest: Mapping[str, Any]) -> Board:
    """The board that a model was exported or built for."""
    return find_board(manifest.get("board_file", manifest["board"]))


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
