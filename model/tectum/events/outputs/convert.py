"""Writing events as CSV or `.npy`."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from tectum.errors import TectumError
from tectum.events.recording import Recording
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


def cut_by_time(
    recording: Recording,
    start_s: float | None = None,
    end_s: float | None = None,
    start_us: int | None = None,
    end_us: int | None = None,
) -> Iterator[np.ndarray]:
    """The events from a start and before an end, each as a time or in seconds from the first."""
    if None not in (start_s, start_us) or None not in (end_s, end_us):
        raise TectumError("Give the start and the end once each: in seconds, or in microseconds.")
    chunks, count = recording.chunks(), 0
    first = next(chunks)
    first_us = last_us = int(first["t_us"][0])
    low, high = (
        (default if t_us is None else t_us)
        if seconds is None
        else first_us + np.rint(1e6 * seconds)
        for seconds, t_us, default in ((start_s, start_us, -np.inf), (end_s, end_us, np.inf))
    )
    for events in chain([first], chunks):
        t_us = events["t_us"]
        is_wanted, last_us = (low <= t_us) & (t_us < high), int(t_us[-1])
        count += int(is_wanted.sum())
        yield events if is_wanted.all() else events.compress(is_wanted)
    if not count:
        raise TectumError(
            f"No event of {recording.path} lies between that start and end. Its times run from "
            f"{first_us} to {last_us} us."
        )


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
