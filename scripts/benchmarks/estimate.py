"""How long `tectum build --until estimate` takes, from start to exit."""

from collections.abc import Iterator

from benchmarks.harness import Figure, tectum
from tectum_cli import demo, demo_video


def measure() -> Iterator[Figure]:
    for engine, model in ("events", demo.demo_model()), ("video", demo_video.demo_model()):
        runs = [tectum("build", model, "--until", "estimate") for _ in range(5)]
        yield Figure(f"estimate for {engine}", min(run.seconds for run in runs), "s")
