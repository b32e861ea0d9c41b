"""What a user waits for before any work: imports, and the first use's compiling."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Figure, program, work_folder
from benchmarks.inputs import flights, recording, street
from tectum.files.cache import cache_folder
from tectum_cli import demo, demo_video
from tectum_sim.simulators.verilator import find_tools


def measure() -> Iterator[Figure]:
    for name, *arguments in (
        ("python", "-c", "pass"),
        ("python", "-c", "import tectum"),
        ("tectum", "--help"),
        ("python", "-m", "tectum_firmware", "--help"),
    ):
        seconds = min(program(name, *arguments).seconds for _ in range(5))
        yield Figure(" ".join([name, *arguments]), seconds, "s")
    yield from _first_uses()


def _first_uses() -> Iterator[Figure]:
    """In this order, from empty caches. Verilator has been fetched."""
    events = demo.demo_model(), recording(10_000)
    video = demo_video.demo_model(), street(10) / "video.mp4"
    commands: dict[str, tuple[object, ...]] = {
        "events run": ("events", "run", *events),
        "events train": ("events", "train", flights(2, 0.03), "-o", work_folder() / "first.tectum"),
        "verify, events": ("verify", *events),
        "video run": ("video", "run", *video),
        "verify, video": ("verify", *video, "--chips", 1),
    }
    find_tools()
    with tempfile.TemporaryDirectory(dir=work_folder()) as empty:
        if (cache_folder() / "tools").exists():
            Path(empty, "tools").symlink_to(cache_folder() / "tools")
        for name, arguments in commands.items():
            variables = {"NUMBA_CACHE_DIR": empty, "TECTUM_CACHE": empty}
            run = program("tectum", *arguments, variables=variables)
            yield Figure(f"first {name}", run.seconds, "s")
            yield Figure(f"first {name}", run.peak_mb, "MB")
