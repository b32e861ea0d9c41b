"""The event engine's clocks and area."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.event_accuracy import trained
from benchmarks.harness import Figure, data_folder, made, ncars_folder, tectum
from benchmarks.systems import built
from tectum.events.data.dataset import open_dataset

_EVERY = 40


def measure() -> Iterator[Figure]:
    events = data_folder() / "events"
    options = "--preset", "paper-fpga", "--sensor", "240x180", "--holdout", 0.2
    paper = made(
        "paper-size.tectum",
        lambda to: tectum("events", "train", events / "objects", "-o", to, *options),
    )
    yield from _verified("paper's size on davis240.aedat", paper, events / "formats/davis240.aedat")
    for name, folder in ("objects", "objects"), ("N-MNIST", "nmnist"):
        for preset in "paper-fpga", "default":
            yield from _verified(f"{preset} on {name}", trained(name, preset), events / folder)
    yield from built("paper's size, core only", paper, "zedboard", "--core-only")
    yield from _some_ncars(model := trained("N-CARS", "default"))
    yield from built("default on N-CARS", model, "zedboard")


def _some_ncars(model: Path) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        for recording in open_dataset(ncars_folder(), "test").recordings[::_EVERY]:
            link = Path(folder, *recording.path.parts[-2:])
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(recording.path.absolute())
        yield from _verified(f"default on every {_EVERY}th of N-CARS", model, folder)


def _verified(name: str, model: Path, source: str | Path) -> Iterator[Figure]:
    result = tectum("verify", model, source).result
    for key in "events", "mismatches", "cycles_per_event", "latency_cycles":
        yield Figure(name, result[key], key)
