"""Each engine's whole system on each FPGA, beside its estimate."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Figure, tectum, work_folder
from tectum_cli import demo, demo_video

_STAGES = {"ulx3s": "bitstream", "ml605": "synth", "zedboard": "synth"}


def measure() -> Iterator[Figure]:
    models = {"events": demo.demo_model(), "video": demo_video.demo_model()}
    for board in _STAGES:
        for engine, model in models.items():
            yield from built(f"{engine} on {board}", model, board)


def built(name: str, model: Path, board: str, *options: str) -> Iterator[Figure]:
    """As far as the tools that come with Tectum go on `board`."""
    build, stage = ("build", model, "--board", board, *options), _STAGES[board]
    estimate = tectum(*build, "--until", "estimate").result
    run = tectum(*build, "--until", stage, "-o", work_folder() / name)
    for resource in "luts", "memory_luts", "ffs", "brams", "dsps":
        yield Figure(f"{name}, synthesised", run.result[resource], resource)
        yield Figure(f"{name}, estimated", estimate[resource], resource)
    if "broken_rules" in run.result:
        yield Figure(f"{name}, broken netlist rules", len(run.result["broken_rules"] or ()), "")
    if run.result["fmax_mhz"]:
        yield Figure(f"{name}, routed", run.result["fmax_mhz"], "MHz")
    yield from run.costs(f"{name}, until {stage}")
