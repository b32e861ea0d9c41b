"""Which floats a map's 256 steps stand for."""

from typing import NamedTuple

import numpy as np

from tectum.video.convnet.graph import Graph

_SAMPLES = 100_000
# Inputs to come will pass the samples' range now and then.
HEADROOM = 1.2
# A channel's step follows its own range only to this power, and only so far: one that the samples
# have hardly woken may be loud on other inputs.
_OWN_POWER, _LEAST_SHARE = 0.25, 1 / 256
# With fewer values of each channel, their ranges are chance.
_ENOUGH_VALUES = 200
# A value that so many of a channel's have is worth a step, even one so much finer.
_RESTING_SHARE, _FINEST_SHARE = 0.05, 0.3


class Coding(NamedTuple):
    """A value is `(integer - zero) * scale`, with a scale for each channel."""

    scale: np.ndarray
    zero: int

    def floats(self, integers: np.ndarray) -> np.ndarray:
        return (integers - np.float32(self.zero)) * self.scale.astype(np.float32)


def fixed_zeros(graph: Graph) -> dict[int, int]:
    """The maps whose zero is not free. Those that a stage pads together share the padding's byte.

    A gate multiplies two integers, so both have their zero at 0.
    """
    zeros: dict[int, int] = {}
    padded = [x.reads for x in graph.stages if any(x.geometry.padding) and len(x.reads) > 1]
    for number in set().union(*padded):
        is_signed = not number or graph.stages[number - 1].activation.limits[0] < 0
        zeros[number] = 0 if is_signed else -128
    zeros |= {number: 0 for stage in graph.stages if stage.gate for number in stage.reads}
    while mixed := [maps for maps in padded if len({zeros[number] for number in maps}) > 1]:
        zeros |= dict.fromkeys(mixed[0], 0)
    return zeros


def zero_for(low: float, high: float) -> int:
    """The integer for 0, if all the steps are to go from `low` to `high`."""
    low, high = min(low, 0), max(high, 0)
    return round(-128 - 255 * low / (high - low)) if high > low else 0


def choose_coding(values: np.ndarray, zero: int | None, by_channel: bool) -> Coding:
    """The steps with the least squared error, between rounding finely and clipping rarely."""
    rows = values.reshape(-1, values.shape[-1])
    low, high = rows.min(0).astype(float), rows.max(0).astype(float)
    zero = zero_for(low.min(), high.max()) if zero is None else zero
    below, above = 128 + zero, 127 - zero
    needed = np.maximum(high / max(above, 1), -low / max(below, 1))
    power = _OWN_POWER if by_channel and len(rows) >= _ENOUGH_VALUES else 0
    widest = needed.max() or 1.0
    scale = widest * np.maximum(needed / widest, _LEAST_SHARE) ** power

    count = max(_SAMPLES // rows.shape[1], 1)
    steps = (
        rows[np.random.default_rng(0).choice(len(rows), count)] if len(rows) > count else rows
    ) / scale
    shares = np.geomspace(1 / 8, 1, 25)
    errors = [np.square(np.rint(steps / x).clip(-below, above) * x - steps).sum() for x in shares]
    # The last of equal errors is the widest range.
    best = shares[::-1][np.argmin(errors[::-1])]
    chosen = scale * min(HEADROOM * best, 1)
    return Coding(_through_the_rest(chosen, steps * scale) if power else chosen, zero)


def _through_the_rest(scale: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Over an empty input, such as most of a frame of events, each channel rests at one value.

    Its rounding errors would all add up in the next layer, so a step is made to fall on it.
    """
    ordered = np.sort(samples, axis=0)
    run = max(int(_RESTING_SHARE * len(ordered)), 1)
    spreads = np.where(ordered[run:] * ordered[:-run] > 0, ordered[run:] - ordered[:-run], np.inf)
    rest = np.abs(ordered[spreads.argmin(axis=0), np.arange(len(scale))])
    rests = (spreads.min(axis=0) < scale / 100) & (rest > scale * _FINEST_SHARE)
    return np.where(rests, rest / np.maximum(np.rint(rest / scale), 1), scale)
