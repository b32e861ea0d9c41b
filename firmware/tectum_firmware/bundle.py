"""What the driver needs from the folder that `tectum export` writes."""

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tectum_firmware.errors import DeviceError
from tectum_firmware.manifest import read_manifest
from tectum_firmware.tail.interface import Interface

# The names of a tail's constants, and then each of them.
TAIL_FILE = "tail.npz"


@dataclass(frozen=True)
class Bundle:
    """`writes` has (address, word) rows. `self_test` is an input and its right answer.

    A model of `net import` has an `interface`.
    """

    manifest: dict[str, Any]
    writes: np.ndarray
    self_test: tuple[np.ndarray, np.ndarray] | None = None
    interface: Interface | None = None
    folder: Path = Path()

    @classmethod
    def read(cls, folder: str | Path) -> "Bundle":
        manifest = read_manifest(folder)
        checksum, files = manifest["writes_checksum"], manifest["files"]
        try:
            writes = np.load(Path(folder, "writes.npy"))
            if zlib.crc32(writes) != checksum:
                raise ValueError("writes.npy differs from its checksum")
            test = interface = None
            if "self_test.npz" in files:
                with np.load(Path(folder, "self_test.npz")) as stored:
                    test = stored["inputs"], stored["expected"]
            if TAIL_FILE in files:
                with np.load(Path(folder, TAIL_FILE)) as stored:
                    names, *values = (stored[f"arr_{at}"] for at in range(len(stored.files)))
                interface = Interface(
                    manifest["interface"], dict(zip(names.tolist(), values, strict=True))
                )
            return cls(manifest, writes, test, interface, Path(folder))
        except (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
            raise DeviceError(
                f"Cannot load the model in {folder}: {error}. "
                "Name a whole folder that `tectum export` wrote."
            ) from error
