"""Every event preset on the two small real sets, and the paper's sweeps."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Figure, data_folder, tectum, work_folder
from tectum.events.training import PRESETS


def measure() -> Iterator[Figure]:
    events = data_folder() / "events"
    for preset in PRESETS:
        yield from trained_and_scored(events / "nmnist", "N-MNIST", preset)
        yield from trained_and_scored(events / "objects", "objects", preset, "--holdout", 0.2)
    swept = tectum("events", "sweep", events / "nmnist", "-o", work_folder() / "event-sweeps.png")
    for point in swept.result["points"]:
        name = f"sweep of {point['preset']}: {point['axis']} {point['value']}"
        yield Figure(name, 100 * point["accuracy"], "%")


def trained_and_scored(data: Path, name: str, preset: str, *options: object) -> Iterator[Figure]:
    model = work_folder() / f"{name}-{preset}.safetensors"
    trained = tectum("events", "train", data, "-o", model, "--preset", preset, *options)
    scored = tectum("events", "eval", model, data, *options).result
    yield Figure(f"{name}, {preset}: accuracy", 100 * scored["accuracy"], "%")
    yield Figure(f"{name}, {preset}: with float weights", 100 * scored["float_accuracy"], "%")
    yield Figure(f"{name}, {preset}: training", trained.seconds, "s")
    yield Figure(f"{name}, {preset}: training's peak memory", trained.peak_mb, "MB")
