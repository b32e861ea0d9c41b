"""Reading each event format, beside faery or NumPy where they read it, and writing CSV."""

import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Figure, best_seconds, data_folder, work_folder
from tectum.events.outputs.convert import write_events
from tectum.events.recording import open_recording
from tectum.events.stream import Sensor
from tectum_sim.cases.encoders import ENCODERS, by_faery, random_events

_EVENTS = 2_000_000
_REAL_FILES = ("davis240.aedat", "gen3_evt2.raw", "imx636_evt3_wraps.raw", "simulated.es")


def stream(path: Path) -> int:
    return sum(map(len, open_recording(path).chunks()))


def _peer(path: Path) -> tuple[str, Callable[[], object]] | None:
    import faery

    if path.suffix == ".txt":
        return "numpy.loadtxt", partial(np.loadtxt, path)
    if path.suffix in (".aedat4", ".raw", ".es", ".dat", ".csv") and "21" not in path.name:
        return "faery", lambda: deque(faery.events_stream_from_file(path), maxlen=0)
    return None


def _rates(path: Path, kind: str) -> Iterator[Figure]:
    millions = stream(path) / 1e6
    for reader, job in filter(None, [("Tectum", partial(stream, path)), _peer(path)]):
        yield Figure(
            f"{path.name}, {kind}: {reader}", millions / best_seconds(job, 3), "M events/s"
        )


def measure() -> Iterator[Figure]:
    events = random_events(_EVENTS, sensor=Sensor(128, 128))
    with tempfile.TemporaryDirectory(dir=work_folder()) as folder:
        for name, encode in ENCODERS.items():
            encode(Path(folder, name), events)
            yield from _rates(Path(folder, name), "random events")
        by_faery(Path(folder, "small.aedat4"), events, packet_events=100)
        yield from _rates(Path(folder, "small.aedat4"), "packets of 100")
        seconds = best_seconds(lambda: write_events(Path(folder, "out.csv"), [events]), 3)
        yield Figure("writing CSV", _EVENTS / seconds / 1e6, "M rows/s")
    for name in _REAL_FILES:
        yield from _rates(data_folder() / "events" / "formats" / name, "recorded")
