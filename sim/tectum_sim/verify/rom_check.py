"""Whether a folder that `export` or `build` wrote still holds a model, in every file."""

import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tectum.exporting import board_in, export, read_manifest, rom_writes
from tectum.files.model_file import ModelFile
from tectum.files.output_folder import OutputFolder


def foreign_roms(rom: str | Path, model: ModelFile) -> str | None:
    """A message if `rom` differs from a fresh export of `model`, for the same board."""
    folder, manifest = Path(rom), read_manifest(rom)
    with tempfile.TemporaryDirectory(prefix="tectum-") as fresh:
        board = board_in(manifest)
        own = export(model, fresh, board, self_test="self_test.npz" in manifest["files"])
        fault = next(_faults(folder, manifest, Path(fresh), own), None)
    return (
        fault and f"{rom} does not hold this model, though none of these inputs shows it: {fault}."
    )


def _faults(
    folder: Path, manifest: dict[str, Any], fresh: Path, own: dict[str, Any]
) -> Iterator[str]:
    if not np.array_equal(rom_writes(folder), rom_writes(fresh)):
        yield "its .mem files differ"
    for key, value in own.items():
        # A build may have room for more classes than its model has.
        if key != "capacity" and manifest.get(key) != value:
            yield f"its manifest differs in {key!r}"
    # These, and not the .mem files, are what the driver loads and tests.
    for name in own["files"]:
        if name.endswith((".npy", ".npz")) and _arrays(folder / name) != _arrays(fresh / name):
            yield f"its {name} differs"
    # A project's Verilog has the model in its memories, too.
    project = OutputFolder(folder, "build")
    for name in project.written:
        if name.endswith((".hex", "_core.v")) and project.is_users(name):
            yield f"its {name} has changed since the build"


def _arrays(path: Path) -> list[tuple[Any, ...]] | None:
    try:
        with path.open("rb") as file:
            content = np.load(file)
            arrays = {"": content} if isinstance(content, np.ndarray) else dict(content)
    except OSError, EOFError, ValueError, zipfile.BadZipFile:
        return None
    return [(name, array.dtype, array.shape, array.tobytes()) for name, array in arrays.items()]
