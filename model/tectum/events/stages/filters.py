"""The crop, the downscale, the hot-pixel mask, and the noise filters (equations 2 to 4)."""

import numpy as np
from numba import njit, uint64

from tectum.events.answers import Fate
from tectum.events.params import EventParams
from tectum.events.stream import EVENT, TICK

# A time lies in the upper half of its word, where ages wrap at 32 bits by themselves. Swapping
# a difference's halves then makes a pixel that never fired older than any age.
_HALF = 32
_NEVER = 1


class Filters:
    """Decides each event's fate, and moves those that it keeps into the field's pixels."""

    def __init__(self, params: EventParams, hot_pixels: np.ndarray | None = None) -> None:
        self._params = params
        width, height = params.field
        # The border is never written, so no neighbour needs a bounds check.
        self._last_us = np.full((height + 2) * (width + 2), _NEVER, np.uint64)
        self._hot = np.zeros((height + 2, width + 2), np.bool_)
        if hot_pixels is not None:
            self._hot[1:-1, 1:-1] = hot_pixels

    def __call__(self, events: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The `Fate` of every row, and the kept events."""
        params = self._params
        fates, kept = np.empty(len(events), np.uint8), np.empty(len(events), EVENT)
        count = _filter(
            events,
            tuple(params.sensor),
            params.view,
            params.downscale.bit_length() - 1,
            self._hot,
            self._last_us,
            params.refractory_us,
            params.neighbour_us,
            fates,
            kept,
        )
        return fates, kept[:count]


@njit(inline="always")
def _age_us(now: int, last: int) -> int:
    return (now - last) >> uint64(_HALF) | (now - last) << uint64(_HALF)


@njit(cache=True, nogil=True)
def _filter(
    events: np.ndarray,
    sensor: tuple[int, ...],
    view: tuple[int, int, int, int],
    shift: int,
    hot: np.ndarray,
    last_us: np.ndarray,
    refractory_us: int,
    neighbour_us: int,
    fates: np.ndarray,
    kept: np.ndarray,
) -> int:
    one, row = uint64(1), uint64(hot.shape[1])
    is_hot = hot.ravel()
    count = uint64(0)
    for i in range(uint64(len(events))):
        event = events[i]
        x, y = uint64(event.x - view[0]), uint64(event.y - view[1])
        if event.p == TICK:
            fates[i] = Fate.TICK
            continue
        if x >= uint64(view[2]) or y >= uint64(view[3]):
            inside = event.x < sensor[0] and event.y < sensor[1]
            fates[i] = Fate.FILTERED if inside else Fate.DROPPED
            continue
        x, y = x >> uint64(shift), y >> uint64(shift)
        at = (y + one) * row + x + one
        now, last = uint64(event.t_us) << uint64(_HALF), last_us[at]
        # No branch depends on the noise: it would be mispredicted half the time.
        keep = ((_age_us(now, last) > uint64(refractory_us)) | (refractory_us == 0)) & ~is_hot[at]
        last_us[at] = last ^ ((last ^ now) & uint64(-np.int64(keep)))
        if neighbour_us:
            age_us = min(_age_us(now, last_us[at - one]), _age_us(now, last_us[at + one]))
            for line in (at - row, at + row):
                age_us = min(
                    age_us,
                    _age_us(now, last_us[line - one]),
                    _age_us(now, last_us[line]),
                    _age_us(now, last_us[line + one]),
                )
            keep &= age_us < uint64(neighbour_us)
        fates[i] = not keep
        moved = kept[count]
        moved.t_us, moved.x, moved.y, moved.p = event.t_us, x, y, event.p
        count += uint64(keep)
    return count
