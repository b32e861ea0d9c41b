"""Every event feature through the command and through Python, on a small and a large input."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import Figure, best_seconds, data_folder, made, work_folder
from benchmarks.inputs import flights, recording, scene_model, street
from benchmarks.interfaces import Job
from benchmarks.rom_jobs import rom_jobs
from tectum import load
from tectum.events.data.summary import summarise
from tectum.events.evaluation import evaluate
from tectum.events.fpga.authors import import_roms
from tectum.events.outputs.convert import write_events
from tectum.events.outputs.preview import write_preview
from tectum.events.params import EventParams
from tectum.events.recording import open_recording
from tectum.events.running import write_run
from tectum.events.simulator import SENSOR
from tectum.events.simulator.from_video import simulate
from tectum.events.training import train
from tectum.threads import CORES
from tectum_cli.back_end import back_end
from tectum_cli.demo import demo_model
from tectum_sim.cases.random_model import random_model
from tectum_sim.verify import verify

_SMALL, _MEDIUM, _LARGE = 10_000, 1_000_000, 10_000_000
# As many classes as N-Caltech101, with every extension.
_LARGEST = EventParams(
    SENSOR,
    101,
    refractory_us=0,
    neighbour_us=0,
    polarity=True,
    trees=4,
    words=1024,
    cells=(2, 2),
    square_root=True,
    weight_bits=6,
)


def measure() -> Iterator[Figure]:
    for jobs in _file_jobs, _training_jobs, _running_jobs, _hardware_jobs:
        for job in jobs():
            yield from job.figures()
    paths, model = sorted(flights(10, 0.2).rglob("*.npy")), load(demo_model())
    for some in paths[:1], paths:
        seconds = best_seconds(partial(model.predict, some), 3)
        yield Figure(f"predict, {len(some)} flights: Python", seconds, "s")


def _file_jobs() -> Iterator[Job]:
    import faery

    table, picture = work_folder() / "events.csv", work_folder() / "preview.png"

    def on(path: Path, size: str) -> Iterator[Job]:
        opened, stream = partial(open_recording, path), partial(faery.events_stream_from_file, path)
        yield Job(
            f"info, {size}",
            ("events", "info", path),
            lambda: summarise(opened()),
            ("faery, only counting", lambda: sum(map(len, stream()))),
        )
        yield Job(
            f"info --preview, {size}",
            ("events", "info", path, "--preview", picture),
            lambda: write_preview(opened(), picture),
        )
        yield Job(
            f"convert to CSV, {size}",
            ("events", "convert", path, "-o", table),
            lambda: write_events(table, opened().chunks()),
            ("faery", lambda: stream().to_file(table)),
        )

    for count in _SMALL, _LARGE:
        yield from on(recording(count), f"{count:,} events")
    for frames in 10, 300:
        paths = street(frames), work_folder() / "simulated"
        command = "events", "simulate", paths[0], "-o", paths[1]
        yield Job(f"simulate, {frames} frames", command, partial(simulate, *paths))


def _training_jobs() -> Iterator[Job]:
    small, large = flights(2, 0.03), flights(10, 0.2)
    options: tuple[object, ...]
    command: tuple[object, ...]
    for preset in "default", "paper-fpga", "pca-rect":
        model = work_folder() / f"flights-{preset}.tectum"
        options = "-o", model, "--preset", preset
        command = "events", "train", small, *options
        yield Job(f"train {preset}, 8 short flights", command, partial(train, small, preset))
        yield Job(f"train {preset}, 40 flights", ("events", "train", large, *options))
        for data, size in (small, "8 short flights"), (large, "40 flights"):
            function = partial(evaluate, model, data)
            yield Job(f"eval {preset}, {size}", ("events", "eval", model, data), function)
    options = "-o", work_folder() / "short.tectum", "--preset", "scene", "--set", "steps=100"
    yield Job("train scene, 100 steps", ("events", "train", large, *options))
    for name, model in ("default", demo_model()), ("scene", scene_model()):
        for cores in sorted({1, CORES}):
            command = "events", "eval", model, large, "--jobs", cores
            function = partial(evaluate, model, large, jobs=cores)
            yield Job(f"eval {name}, 40 flights, {cores} cores", command, function)


def _run(model: Path, path: Path, on: str = "cpu", **options: Any) -> None:
    with back_end(model, on, None) as driver:
        write_run(model, path, driver=driver, **options)


def _running_jobs() -> Iterator[Job]:
    table, film, demo = work_folder() / "answers.csv", work_folder() / "answers.mp4", demo_model()
    ways: tuple[tuple[str, Path, int, tuple[object, ...], dict[str, Any]], ...] = (
        ("run -o", demo, _LARGE, ("-o", table), {"output": table}),
        (
            "run --every-event",
            demo,
            _LARGE,
            ("-o", table, "--every-event"),
            {"output": table, "every_event": True},
        ),
        ("run --video", demo, _MEDIUM, ("--video", film), {"video": film}),
        ("run --on rtl", demo, _MEDIUM, ("--on", "rtl"), {"on": "rtl"}),
        ("run scene", scene_model(), _LARGE, ("-o", table), {"output": table}),
        ("run, 4 trees and 101 classes", _largest_model(), _LARGE, (), {}),
        ("run pca-rect", work_folder() / "flights-pca-rect.tectum", _MEDIUM, (), {}),
    )
    for name, model, large, options, keywords in ways:
        for count in _SMALL, large:
            yield Job(
                f"{name}, {count:,} events",
                ("events", "run", model, recording(count), *options),
                partial(_run, model, recording(count), **keywords),
            )


def _largest_model() -> Path:
    return made("largest-events.tectum", lambda to: random_model(_LARGEST).save(to))


def _hardware_jobs() -> Iterator[Job]:
    for count in _SMALL, _MEDIUM:
        inputs = demo_model(), recording(count)
        yield Job(f"verify, {count:,} events", ("verify", *inputs), partial(verify, *inputs))
        inputs = scene_model(), recording(count)
        yield Job(f"verify scene, {count:,} events", ("verify", *inputs), partial(verify, *inputs))
    yield from rom_jobs(demo_model(), "the demo model")
    yield from rom_jobs(scene_model(), "scene")
    yield from rom_jobs(_largest_model(), "4 trees and 101 classes", fits=False)
    roms, model = data_folder() / "reference", work_folder() / "authors.tectum"
    command = ("events", "import", roms, "-o", model)
    yield Job("import, the authors' ROMs", command, lambda: import_roms(roms).save(model))
