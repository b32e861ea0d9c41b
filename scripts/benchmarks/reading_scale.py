"""Time an event and peak memory of reading, as a file grows from 10 to 100 million events."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Figure, best_seconds, tectum, work_folder
from benchmarks.reading import stream
from tectum.events.outputs.convert import write_events
from tectum_sim.cases.encoders import DAT_HEADER, dat_records, random_events

_BLOCK = 100_000


def _blocks(count: int) -> Iterator[np.ndarray]:
    events = random_events(_BLOCK)
    span_us = int(events["t_us"][-1])
    for _ in range(count // _BLOCK):
        yield events
        events["t_us"] += span_us


def _write(path: Path, count: int) -> None:
    if path.suffix != ".dat":
        write_events(path, _blocks(count))
        return
    with path.open("wb") as file:
        file.write(DAT_HEADER)
        file.writelines(map(dat_records, _blocks(count)))


def measure() -> Iterator[Figure]:
    for suffix in (".dat", ".npy"):
        for millions in (10, 100):
            with tempfile.TemporaryDirectory(dir=work_folder()) as folder:
                path, name = Path(folder, f"events{suffix}"), f"{millions} M events, {suffix}"
                _write(path, millions * 10**6)
                seconds = best_seconds(partial(stream, path), 2)
                yield Figure(f"{name}: time an event", seconds / millions * 1e3, "ns")
                yield Figure(f"{name}: `events info`", tectum("events", "info", path).peak_mb, "MB")
