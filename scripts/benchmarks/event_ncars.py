"""Every event preset on N-CARS: accuracy, and the time and memory of training."""

from collections.abc import Iterator

from benchmarks.event_accuracy import trained_and_scored
from benchmarks.harness import Figure
from tectum.events.training import PRESETS


def measure() -> Iterator[Figure]:
    for preset in PRESETS:
        yield from trained_and_scored("N-CARS", preset)
