"""Reading `manifest.json`, from which the driver and the gateware learn all else."""

import json
from functools import partial
from pathlib import Path
from typing import Any

from tectum_firmware.errors import DeviceError

FORMAT = 1


class _Section(dict[str, Any]):
    """An object of the manifest, which names a key that it lacks."""

    def __init__(self, path: Path, failure: type[Exception], content: dict[str, Any]) -> None:
        super().__init__(content)
        self._path, self._failure = path, failure

    def __missing__(self, key: str) -> Any:
        raise self._failure(_unusable(self._path, f"it lacks {key!r}"))


def read_manifest(folder: str | Path, failure: type[Exception] = DeviceError) -> dict[str, Any]:
    """A file that can't be used raises `failure`. So does any key that it lacks, when asked for."""
    path = Path(folder, "manifest.json")
    try:
        manifest = json.loads(path.read_bytes(), object_hook=partial(_Section, path, failure))
        if manifest["format"] != FORMAT:
            raise ValueError(f"it has format {manifest['format']}, and this release reads {FORMAT}")
    except DeviceError:
        raise
    except (OSError, ValueError, TypeError) as error:
        raise failure(_unusable(path, error)) from error
    return manifest


def _unusable(path: Path, reason: object) -> str:
    return f"Cannot use {path}: {reason}. `tectum export` writes it anew, in an empty folder."
