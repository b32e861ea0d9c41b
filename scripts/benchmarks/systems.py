"""Each engine's whole system on each FPGA, beside its estimate. Takes about half an hour."""

from collections.abc import Iterator

from benchmarks.harness import Figure, tectum, work_folder
from tectum_cli import demo, demo_video

_STAGES = {"zedboard": "synth", "ml605": "synth", "ulx3s": "bitstream"}


def measure() -> Iterator[Figure]:
    for engine, model in ("events", demo.demo_model()), ("video", demo_video.demo_model()):
        for board, stage in _STAGES.items():
            name, build = f"{engine} on {board}", ("build", model, "--board", board)
            estimate = tectum(*build, "--until", "estimate").result
            run = tectum(*build, "--until", stage, "-o", work_folder() / f"{board}-{engine}")
            for resource in "luts", "ffs", "brams", "dsps":
                yield Figure(f"{name}, synthesised", run.result[resource], resource)
                yield Figure(f"{name}, estimated", estimate[resource], resource)
            if run.result["fmax_mhz"]:
                yield Figure(f"{name}, routed", run.result["fmax_mhz"], "MHz")
            yield Figure(f"{name}, until {stage}", run.seconds, "s")
            yield Figure(f"{name}, until {stage}", run.peak_mb, "MB")
