"""Writing events as CSV or `.npy`."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from tectum.errors import TectumError
from tectum.events.stream import EVENT
from tectum.files.output import atomic_file
from tectum.files.tables import write_table

_COLUMNS = EVENT.names or ()
# Without EVENT's padding, which some readers take for a fifth field.
_PACKED = np.dtype([(name, EVENT[name]) for name in _COLUMNS])


def write_events(path: str | Path, chunks: Iterable[np.ndarray]) -> int:
    """Write EVENT arrays in the format of the path's extension. Returns how many events."""
    writer = {".csv": _write_csv, ".npy": _write_npy}.get(Path(path).suffix.lower())
    if writer is None:
        raise TectumError(f"{path}: events are written as .csv or .npy. Use one of those.")
    return writer(path, chunks)


def _write_csv(path: str | Path, chunks: Iterable[np.ndarray]) -> int:
    count = 0
    with write_table(path, _COLUMNS) as write:
        for events in chunks:
            write(events)
            count += len(events)
    return count


def _write_npy(path: str | Path, chunks: Iterable[np.ndarray]) -> int:
    header, count = npy.header_data_from_array_1_0(np.zeros(0, _PACKED)), 0
    with atomic_file(path) as temporary, temporary.open("wb") as file:
        npy.write_array_header_1_0(file, header)  # NumPy leaves room in it for any length.
        for events in chunks:
            file.write(events.astype(_PACKED).tobytes())
            count += len(events)
        file.seek(0)
        npy.write_array_header_1_0(file, header | {"shape": (count,)})
    return count
