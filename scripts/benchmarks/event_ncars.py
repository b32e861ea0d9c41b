"""Every event preset on N-CARS: accuracy, and the time and memory of training."""

from collections.abc import Iterator

from benchmarks.event_accuracy import trained_and_scored
from benchmarks.harness import Figure
from tectum.events.training import PRESETS


def measure() -> Iterator[Figure]:
    # `scene` has a benchmark of its own, with three seeds.
    for preset in (each for each in PRESETS if each != "scene"):
        yield from trained_and_scored("N-CARS", preset)
