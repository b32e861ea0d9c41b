"""The pixels of an event camera."""

import numba
import numpy as np

from tectum.events.stream import make_events

CONTRAST = 0.28
_CONTRAST_SPREAD = 0.03
_NOISE_HZ, _HOT_HZ = 0.15, 400
_NO_PIXELS = np.empty((0, 2), int)


class Pixels:
    """Each fires when its log intensity has moved by its own threshold, which is about `contrast`.

    Times are interpolated between frames. Latency, bandwidth and leak are not modelled.
    """

    def __init__(self, frame: np.ndarray, seed: int, contrast: float = CONTRAST) -> None:
        self._frame, self._random = frame, np.random.default_rng(seed)
        thresholds = self._random.normal(CONTRAST, _CONTRAST_SPREAD, frame.shape)
        self._contrast = thresholds * (contrast / CONTRAST)
        self._level = frame + self._contrast * self._random.uniform(-1, 1, frame.shape)

    def see(
        self, frame: np.ndarray, t_us: float, duration_us: float, step: int = 0, steps: int = 1
    ) -> np.ndarray:
        """The events on the way to `frame`, in one of some equal `steps` of a span of time."""
        share, x, y, p = _crossings(self._frame, frame, self._level, self._contrast).T
        self._frame = frame
        return make_events(t_us + (step + share) * duration_us / steps, x, y, p)

    def noise(self, t_us: float, duration_us: float, hot: np.ndarray = _NO_PIXELS) -> np.ndarray:
        """Uniform noise, and the events of the pixels that are `hot`."""
        random, seconds, (height, width) = self._random, duration_us / 1e6, self._frame.shape
        count = random.poisson(_NOISE_HZ * seconds * width * height)
        hot = np.repeat(hot, random.poisson(_HOT_HZ * seconds, len(hot)), axis=0)
        x, y = np.concatenate([random.integers(0, (width, height), (count, 2)), hot]).T
        times = t_us + random.random(len(x)) * duration_us
        return make_events(times, x, y, random.integers(0, 2, len(x)))


@numba.njit(cache=True)
def _crossings(
    before: np.ndarray, after: np.ndarray, level: np.ndarray, contrast: np.ndarray
) -> np.ndarray:
    """Rows of (share of the step, x, y, polarity). Moves `level` on."""
    counts = (np.abs(after - level) / contrast).astype(np.int32)
    rows = np.empty((counts.sum(), 4))
    row = 0
    for y in range(after.shape[0]):
        for x in range(after.shape[1]):
            for _ in range(counts[y, x]):
                on = after[y, x] > level[y, x]
                level[y, x] += contrast[y, x] if on else -contrast[y, x]
                change = max(abs(after[y, x] - before[y, x]), 1e-9)
                rows[row, 0] = min(abs(level[y, x] - before[y, x]) / change, 0.999)
                rows[row, 1], rows[row, 2], rows[row, 3] = x, y, on
                row += 1
    return rows
