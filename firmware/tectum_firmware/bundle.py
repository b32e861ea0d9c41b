"""What the driver needs from the folder that `tectum export` writes."""

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tectum_firmware.errors import DeviceError
from tectum_firmware.manifest import read_manifest


@dataclass(frozen=True)
class Bundle:
    """`writes` has (address, word) rows. `self_test` is an input and its right answer."""

    manifest: dict[str, Any]
    writes: np.ndarray
    self_test: tuple[np.ndarray, np.ndarray] | None = None

    @classmethod
    def read(cls, folder: str | Path) -> "Bundle":
        manifest = read_manifest(folder)
        checksum, files = manifest["writes_checksum"], manifest["files"]
        try:
            writes = np.load(Path(folder, "writes.npy"))
            if zlib.crc32(writes) != checksum:
                raise ValueError("writes.npy differs from its checksum")
            if "self_test.npz" not in files:
                return cls(manifest, writes)
            with np.load(Path(folder, "self_test.npz")) as test:
                return cls(manifest, writes, (test["inputs"], test["expected"]))
        except (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
            raise DeviceError(
                f"Cannot load the model in {folder}: {error}. "
                "Name a whole folder that `tectum export` wrote."
            ) from error
