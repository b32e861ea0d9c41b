"""Every preset of PCA-RECT on the two small real sets, and the paper's sweeps."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Figure, Run, data_folder, ncars_folder, tectum, work_folder

# Preset `scene` has a benchmark of its own.
PRESETS = ("default", "paper-fpga", "pca-rect", "vpca-rect")


def measure() -> Iterator[Figure]:
    events = data_folder() / "events"
    for preset in PRESETS:
        yield from trained_and_scored("N-MNIST", preset)
        yield from trained_and_scored("objects", preset)
    swept = tectum("events", "sweep", events / "nmnist", "-o", work_folder() / "event-sweeps.png")
    for point in swept.result["points"]:
        name = f"sweep of {point['preset']}: {point['axis']} {point['value']}"
        yield Figure(name, 100 * point["accuracy"], "%")


def trained_and_scored(name: str, preset: str) -> Iterator[Figure]:
    training, label = _train(name, preset), f"{name}, {preset}"
    scored = tectum("events", "eval", _path(name, preset), *_data(name))
    yield Figure(f"{label}: accuracy", 100 * scored.result["accuracy"], "%")
    if floats := scored.result["float_accuracy"]:
        yield Figure(f"{label}: with float weights", 100 * floats, "%")
    if validated := training.result.get("validation_accuracy"):
        yield Figure(f"{label}: on validation folds", 100 * validated, "%")
    yield from training.costs(f"{label}: training")
    yield Figure(f"{label}: eval", scored.cpu_seconds, "s of CPU")


def trained(name: str, preset: str) -> Path:
    """The model, from an earlier run if there is one."""
    if not _path(name, preset).exists():
        _train(name, preset)
    return _path(name, preset)


def _train(name: str, preset: str) -> Run:
    return tectum("events", "train", *_data(name), "-o", _path(name, preset), "--preset", preset)


def _path(name: str, preset: str) -> Path:
    return work_folder() / f"{name}-{preset}.safetensors"


def _data(name: str) -> tuple[object, ...]:
    if name == "N-CARS":
        return (ncars_folder(),)
    events = data_folder() / "events"
    return (events / "nmnist",) if name == "N-MNIST" else (events / "objects", "--holdout", 0.2)
