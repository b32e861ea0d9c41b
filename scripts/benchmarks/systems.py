"""Each engine's whole system on each FPGA, beside its estimate."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Figure, side_by_side, tectum, work_folder
from tectum_cli import demo, demo_video

_STAGES = {"ulx3s": "bitstream", "ml605": "synth", "zedboard": "synth"}


def measure() -> Iterator[Figure]:
    models = {"events": demo.demo_model(), "video": demo_video.demo_model()}
    return side_by_side(
        built(f"{engine} on {board}", model, board)
        for board in _STAGES
        for engine, model in models.items()
    )


def built(name: str, model: Path, board: str, *options: str) -> Iterator[Figure]:
    """As far as the tools that come with Tectum go on `board`."""
    build, stage = ("build", model, "--board", board, *options), _STAGES[board]
    estimate = tectum(*build, "--until", "estimate").result
    run = tectum(*build, "--until", stage, "-o", work_folder() / name)
    for resource in "luts", "memory_luts", "ffs", "brams", "dsps":
        yield Figure(f"{name}, synthesised", run.result[resource], resource)
        yield Figure(f"{name}, estimated", estimate[resource], resource)
    if run.result["fmax_mhz"]:
        yield Figure(f"{name}, routed", run.result["fmax_mhz"], "MHz")
    yield Figure(f"{name}, until {stage}", run.seconds, "s")
    yield Figure(f"{name}, until {stage}", run.peak_mb, "MB")
