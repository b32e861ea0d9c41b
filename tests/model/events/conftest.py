import numpy as np
import pytest

from tectum.events.stream import make_events

SHAPES = ("falling", "level", "upright")


def sweep_of(shape, seed, events=1500):
    """A line that drifts across a 32x32 sensor, with ON ahead, OFF behind, and some noise."""
    random = np.random.default_rng([SHAPES.index(shape), seed])
    t_us = np.sort(random.integers(0, 40 * events, events))
    along, p = random.integers(-8, 9, events), random.integers(0, 2, events)
    across = np.rint(random.uniform(-3, 0) + 4 * t_us / t_us[-1]).astype(int) + 2 * p
    x, y = {"falling": (along + across, along), "level": (along, across)}.get(
        shape, (across, along)
    )
    x, y = np.where(random.random(events) < 0.1, random.integers(-16, 16, (2, events)), [x, y]) + 16
    return make_events(t_us, x, y, p)


@pytest.fixture(scope="session")
def lines():
    """Makes recordings of three shapes, as (recordings, labels, class names)."""

    def make(seeds, events=1500):
        recordings = [sweep_of(shape, seed, events) for shape in SHAPES for seed in seeds]
        return recordings, np.repeat(range(len(SHAPES)), len(seeds)), SHAPES

    return make


@pytest.fixture(scope="session")
def lines_folder(lines, tmp_path_factory):
    """The same as a data set, with Train and Test halves."""
    root = tmp_path_factory.mktemp("lines")
    for half, seeds in ("Train", range(10)), ("Test", range(100, 104)):
        recordings, labels, _ = lines(seeds)
        for index, (events, label) in enumerate(zip(recordings, labels, strict=True)):
            (root / half / SHAPES[label]).mkdir(parents=True, exist_ok=True)
            np.save(root / half / SHAPES[label] / f"{index}.npy", events)
    return root
