"""The crop, the downscale, the hot-pixel mask, and the noise filters (equations 2 to 4)."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types, uint64
from numba.extending import intrinsic

from tectum.events.answers import Fate
from tectum.events.params import EventParams
from tectum.events.stream import EVENT, TICK

# A time lies in the lower half of its word, where ages wrap at 32 bits by themselves. The upper
# half makes a pixel that never fired older than any age.
_NEVER, _TIME = 1 << 32, (1 << 32) - 1
# A row of neighbours is read as a vector of four. These are the ones that count, from the top.
_NEIGHBOURS = (1, 1, 1, 0), (1, 0, 1, 0), (1, 1, 1, 0)


class Filters:
    """Decides each event's fate, and moves those that it keeps into the field's pixels."""

    def __init__(self, params: EventParams, hot_pixels: np.ndarray | None = None) -> None:
        self._params = params
        width, height = params.field
        # The border is never written, so no neighbour needs a bounds check.
        self._last_us = np.full((height + 2) * (width + 2) + 1, _NEVER, np.uint64)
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


@intrinsic
def _has_neighbour(_: Any, last_us: Any, at: Any, row: Any, now: Any, within_us: Any) -> Any:
    """Whether one of the eight pixels round `at` has fired less than `within_us` before `now`."""

    def body(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        times = context.make_array(signature.args[0])(context, builder, values[0]).data
        at, row, now, within_us = values[1:]
        words, halves = ir.VectorType(ir.IntType(64), 4), ir.VectorType(ir.IntType(32), 8)

        def spread(value: Any, lanes: tuple[int, ...]) -> Any:
            vector = words(None)
            for lane in np.flatnonzero(lanes).tolist():
                vector = builder.insert_element(vector, value, halves.element(lane))
            return vector

        nows, found = builder.bitcast(spread(now, (1, 1, 1, 1)), halves), []
        starts = builder.sub(at, row), at, builder.add(at, row)
        for start, lanes in zip(starts, _NEIGHBOURS, strict=True):
            place = builder.gep(times, [builder.sub(start, start.type(1))])
            lasts = builder.load(builder.bitcast(place, halves.as_pointer()), align=8)
            ages = builder.bitcast(builder.sub(nows, lasts), words)
            found.append(builder.icmp_unsigned("<", ages, spread(within_us, lanes)))
        any_row = builder.bitcast(builder.or_(builder.or_(*found[:2]), found[2]), ir.IntType(4))
        return builder.icmp_unsigned("!=", any_row, any_row.type(0))

    return types.boolean(last_us, *[types.uint64] * 4), body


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
    count, least_age_us = uint64(0), uint64(refractory_us + 1 if refractory_us else 0)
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
        now, last = uint64(event.t_us) & uint64(_TIME), last_us[at]
        age_us = (now - last) & uint64(_TIME) | last & uint64(_NEVER)
        # No branch depends on the noise: it would be mispredicted half the time.
        keep = fires = (age_us >= least_age_us) & ~is_hot[at]
        if neighbour_us:
            keep &= _has_neighbour(last_us, at, row, now, uint64(neighbour_us))
        last_us[at] = last ^ ((last ^ now) & uint64(-np.int64(fires)))
        fates[i] = not keep
        moved = kept[count]
        moved.t_us, moved.x, moved.y, moved.p = event.t_us, x, y, event.p
        count += uint64(keep)
    return count
