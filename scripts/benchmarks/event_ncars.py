"""Every preset of PCA-RECT on N-CARS: accuracy, and the time and memory of training."""

from collections.abc import Iterator

from benchmarks.event_accuracy import PRESETS, trained_and_scored
from benchmarks.harness import Figure


def measure() -> Iterator[Figure]:
    for preset in PRESETS:
        yield from trained_and_scored("N-CARS", preset)
