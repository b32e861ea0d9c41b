"""Seeded streams that exercise an engine, for its self-test and its benches."""

import numpy as np

from tectum.events.params import EventParams
from tectum.events.stream import TICK, make_events


def busy_stream(
    params: EventParams, count: int, seed: int = 0, silent_share: float = 0.001
) -> np.ndarray:
    """Bursts of every spread, in the corners and elsewhere, on time scales round the filters'.

    A few rows are ticks, lie off the sensor, go back in time or follow a long silence, and the
    32-bit time wraps on the way.
    """
    random = np.random.default_rng(seed)
    burst = np.cumsum(random.random(count) < 0.02)
    bursts = int(burst.max(initial=0)) + 1
    spread = random.choice([0, 0.5, 1, 2, 2, 4, 12], bursts)[burst] * params.downscale
    at = []
    for start, length, size in zip(params.view[:2], params.view[2:], params.sensor, strict=True):
        centres = start + np.clip(random.integers(-length // 4, length * 5 // 4, bursts), 0, length)
        near = np.clip(np.rint(centres[burst] + random.normal(0, spread)), 0, size - 1)
        astray = random.choice([0, size - 1, size, 33_014], count)
        at.append(np.where(random.random(count) < 0.02, astray, near))

    scale_us = max(params.refractory_us, params.neighbour_us // 5, 10)
    steps = random.exponential(random.choice([0.05, 0.3, 1], bursts)[burst] * scale_us)
    odd_steps = [-scale_us, params.refractory_us, params.neighbour_us, 0]
    steps = np.where(random.random(count) < 0.05, random.choice(odd_steps, count), steps)
    steps[random.random(count) < silent_share] = params.expiry_us + 1
    t_us = np.cumsum(steps.astype(np.int64))
    t_us += (1 << 32) - int(t_us.max(initial=0)) // 2
    return make_events(t_us, at[0], at[1], random.choice([0, 1, TICK], count, p=[0.49, 0.49, 0.02]))
