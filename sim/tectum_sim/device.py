"""From a model to a loaded driver, on the simulated core or on a board."""

import tempfile
from pathlib import Path
from typing import Any

from tectum.boards import DEFAULT_BOARD, Board
from tectum.errors import TectumError
from tectum.exporting import export, read_manifest, rom_writes
from tectum.files.model_file import ModelFile
from tectum_firmware.bundle import Bundle
from tectum_firmware.connect import connect
from tectum_firmware.links.url import FORMS


def open_driver(
    source: str | Path | ModelFile,
    on: str = "rtl",
    link: str | None = None,
    board: str | Board = DEFAULT_BOARD,
    self_test: bool | None = None,
) -> Any:
    """The firmware's driver, loaded with a model or with the ROM files in a folder as they now are.

    `on` is "rtl" or "board", which needs the URL `link`. Only a board is tested by default.
    """
    if on not in ("rtl", "board") or (on == "board") != bool(link):
        raise TectumError(f"Use `--on rtl` with no link, or `--on board` with `--link` {FORMS}.")
    self_test = on == "board" if self_test is None else self_test
    bundle = make_bundle(source, board, self_test=self_test)
    if link:
        return connect(bundle, link, self_test=self_test)
    from tectum_sim.links.simulated import SimulatedLink  # a board needs no simulator

    return connect(bundle, SimulatedLink(bundle.manifest), self_test=self_test)


def make_bundle(
    source: str | Path | ModelFile, board: str | Board = DEFAULT_BOARD, *, self_test: bool = True
) -> Bundle:
    if isinstance(source, str | Path) and Path(source).is_dir():
        stored_test = Bundle.read(source).self_test if self_test else None
        return Bundle(read_manifest(source), rom_writes(source), stored_test)
    with tempfile.TemporaryDirectory(prefix="tectum-") as folder:
        export(source, folder, board, self_test=self_test)
        return Bundle.read(folder)
