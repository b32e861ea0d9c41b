"""Preset `scene` on N-CARS and on events from video, and its clocks in simulation."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Figure, data_folder, made, ncars_folder, tectum, work_folder
from benchmarks.systems import built

_SEEDS = range(3)
_VIDEOS = {"highway": "fixed/{}/highway", "sky": "sky/{}"}


def measure() -> Iterator[Figure]:
    yield from _in_the_fabric()
    for name in _VIDEOS:
        yield from _from_video(name)
    for seed in _SEEDS:
        model, label = work_folder() / f"N-CARS-scene-{seed}.tectum", f"N-CARS, seed {seed}"
        yield from _trained(label, ncars_folder(), model, "--seed", seed)
        scored = tectum("events", "eval", model, ncars_folder())
        yield Figure(f"{label}: accuracy", 100 * scored.result["accuracy"], "%")


def _trained(label: str, data: Path, model: Path, *options: object) -> Iterator[Figure]:
    training = tectum("events", "train", data, "-o", model, "--preset", "scene", *options)
    return training.costs(f"{label}: training")


def _from_video(name: str) -> Iterator[Figure]:
    def simulated(part: str) -> Path:
        clips = data_folder() / "video" / _VIDEOS[name].format(part)
        return made(f"events-{name}-{part}", lambda x: tectum("events", "simulate", clips, "-o", x))

    model = work_folder() / f"{name}-scene.tectum"
    yield from _trained(name, simulated("train"), model)
    scored = tectum("events", "eval", model, simulated("test")).result
    for key in "nmotda", "nmotda_iou_50", "class_blind", "pd", "fppi":
        yield Figure(f"{name}: {key}", scored[key], "")


def _in_the_fabric() -> Iterator[Figure]:
    """The clocks depend on the network's shape, and not on how long it was trained."""
    events, model = data_folder() / "events", work_folder() / "davis240-scene.tectum"
    options = "--preset", "scene", "--sensor", "240x180", "--set", "steps=100"
    tectum("events", "train", events / "objects", "-o", model, *options)
    recording = events / "formats" / "davis240.aedat"
    verified = tectum("verify", model, recording).result
    for key in "frames", "mismatches", "cycles_per_event", "latency_cycles", "macs":
        yield Figure(f"240x180 on the Zynq: {key}", verified[key], "")
    yield from built("the whole Zynq system", model, "zedboard")
