"""The exact frame maker: the golden model of the one in the fabric."""

from typing import NamedTuple

import numpy as np
from numba import njit

from tectum.events.scene.params import MOST_COUNT, FrameParams
from tectum.events.stages.filters import Filters
from tectum.events.stages.windows import Windows


class Frames(NamedTuple):
    """What some input rows give: a fate for each, and the frames that end within them."""

    fates: np.ndarray
    rows: np.ndarray  # the row that ends each frame
    events: np.ndarray  # how many it has kept, which may be none
    counts: np.ndarray  # int8 by frame, row, column, and then slice and polarity


class FrameMaker:
    """One stream, from reset, in chunks of any size.

    An event's slice is the later of two: by the frame's events before it, and by the time since
    the first of them.
    """

    def __init__(self, params: FrameParams, hot_pixels: np.ndarray | None = None) -> None:
        self._params = params
        self._filters, self._windows = Filters(params.front, hot_pixels), Windows(params.front)
        self._counts = np.zeros(params.frame_shape, np.int8)
        self._events = self._first_us = 0

    def __call__(self, events: np.ndarray) -> Frames:
        fates, kept = self._filters(events)
        endings = self._windows(events["t_us"], fates)
        counts = np.empty((len(endings.rows), *self._counts.shape), np.int8)
        sizes, (*ended, rest) = np.empty(len(counts), np.int64), np.split(kept, endings.kept)
        for number, part in enumerate(ended):
            self._add(part)
            counts[number], sizes[number] = self._counts, self._events
            self._counts[:] = self._events = 0
        self._add(rest)
        return Frames(fates, endings.rows, sizes, counts)

    def _add(self, kept: np.ndarray) -> None:
        if len(kept):
            params = self._params
            self._first_us = self._first_us if self._events else int(kept["t_us"][0])
            steps = params.slice_events, params.slice_us
            _count(kept, self._events, self._first_us, *steps, self._counts)
            self._events += len(kept)


@njit(inline="always")
def slice_of(before: int, age_us: int, slice_events: int, slice_us: int, slices: int) -> int:
    number = 0
    for later in range(1, slices):
        number += before >= later * slice_events or age_us >= later * slice_us
    return number


@njit(cache=True, nogil=True)
def _count(
    kept: np.ndarray,
    before: int,
    first_us: int,
    slice_events: int,
    slice_us: int,
    counts: np.ndarray,
) -> None:
    for i in range(len(kept)):
        event = kept[i]
        # Times wrap at 32 bits, as in the hardware.
        age_us = np.int32(event.t_us - first_us)
        number = slice_of(before + i, age_us, slice_events, slice_us, counts.shape[2] // 2)
        at = event.y, event.x, 2 * number + event.p
        counts[at] = min(counts[at] + 1, MOST_COUNT)
