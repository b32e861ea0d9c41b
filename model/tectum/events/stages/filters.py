"""The crop, the downscale, the hot-pixel mask, and the noise filters (equations 2 to 4)."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types, uint8, uint16, uint32, uint64
from numba.extending import intrinsic

from tectum.events.answers import Fate
from tectum.events.params import EventParams
from tectum.events.stream import EVENT, TICK
from tectum.llvm import load, made_by

# A time lies in the lower half of its word, where ages wrap at 32 bits by themselves. The upper
# half makes a pixel that never fired older than any age. A hot pixel is no neighbour either, and
# as a signed number it is younger than any age, so that it never fires.
_TIME, _NEVER, _HOT = (1 << 32) - 1, 1 << 32, 1 << 63
# So many events go through each of the loops in turn, and stay in the first cache.
_BLOCK = 1024
# A row of neighbours is read as a vector of four. These are the ones that count, from the top.
_NEIGHBOURS = (1, 1, 1, 0), (1, 0, 1, 0), (1, 1, 1, 0)


class Filters:
    """Decides each event's fate, and moves those that it keeps into the field's pixels."""

    def __init__(self, params: EventParams, hot_pixels: np.ndarray | None = None) -> None:
        self._params = params
        width, height = params.field
        # The border is never written, so no neighbour needs a bounds check.
        self._last_us = np.full((height + 3, width + 2), _NEVER, np.uint64)
        if hot_pixels is not None:
            self._last_us[1:-2, 1:-1][hot_pixels != 0] = _HOT

    def __call__(self, events: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The `Fate` of every row, and the kept events."""
        params, events = self._params, np.ascontiguousarray(events)
        fates, kept = np.empty(len(events), np.uint8), np.empty(len(events), EVENT)
        seen = tuple(params.sensor), params.view, params.downscale.bit_length() - 1
        times_us = params.refractory_us + bool(params.refractory_us), params.neighbour_us
        count = _filter(events, *seen, self._last_us, *times_us, fates, kept)
        return fates, kept[:count]


@intrinsic
def _has_neighbour(_: Any, last_us: Any, at: Any, row: Any, now: Any, within_us: Any) -> Any:
    """Whether one of the eight pixels round `at` has fired less than `within_us` before `now`."""

    def generate(builder: Any, times: Any, at: Any, row: Any, now: Any, within_us: Any) -> Any:
        words, halves = ir.VectorType(ir.IntType(64), 4), ir.VectorType(ir.IntType(32), 8)

        def spread(value: Any, lanes: tuple[int, ...]) -> Any:
            vector = words(None)
            for lane in np.flatnonzero(lanes).tolist():
                vector = builder.insert_element(vector, value, halves.element(lane))
            return vector

        nows, found = builder.bitcast(spread(now, (1, 1, 1, 1)), halves), []
        starts = builder.sub(at, row), at, builder.add(at, row)
        for start, lanes in zip(starts, _NEIGHBOURS, strict=True):
            lasts = load(builder, times, builder.sub(start, start.type(1)), halves)
            ages = builder.bitcast(builder.sub(nows, lasts), words)
            found.append(builder.icmp_unsigned("<", ages, spread(within_us, lanes)))
        any_row = builder.bitcast(builder.or_(builder.or_(*found[:2]), found[2]), ir.IntType(4))
        return builder.icmp_unsigned("!=", any_row, any_row.type(0))

    return made_by(generate, (last_us, at, row, now, within_us), types.boolean)


@njit(cache=True, nogil=True)
def _filter(
    events: np.ndarray,
    sensor: tuple[int, ...],
    view: tuple[int, int, int, int],
    shift: int,
    last_us: np.ndarray,
    least_age_us: int,
    neighbour_us: int,
    fates: np.ndarray,
    kept: np.ndarray,
) -> int:
    """Three short loops keep their values in registers, which one long loop would not."""
    places, chosen = np.empty(_BLOCK, np.uint32), np.empty(_BLOCK, np.uint32)
    row, last_us, total = uint64(last_us.shape[1]), last_us.ravel(), uint64(0)
    for start in range(0, len(events), _BLOCK):
        block, own_fates, count = events[start : start + _BLOCK], fates[start:], uint64(0)
        _locate(block.view(np.uint32), view, shift, row, places)
        for i in range(uint64(len(block))):
            event, at = block[i], uint64(places[i])
            if not at:
                inside = event.x < sensor[0] and event.y < sensor[1]
                outcome = Fate.FILTERED if inside else Fate.DROPPED
                own_fates[i] = Fate.TICK if event.p == TICK else outcome
                continue
            now, last = uint64(event.t_us) & uint64(_TIME), last_us[at]
            age_us = np.int64((now - last) & uint64(_TIME) | last & ~uint64(_TIME))
            # No branch depends on the noise: it would be mispredicted half the time.
            keep = fires = age_us >= least_age_us
            if neighbour_us:
                keep &= _has_neighbour(last_us, at, row, now, uint64(neighbour_us))
            last_us[at] = last ^ ((last ^ now) & uint64(-np.int64(fires)))
            own_fates[i], chosen[count] = not keep, i
            count += uint64(keep)
        for i in range(count):
            event, moved = block[chosen[i]], kept[total + i]
            moved.t_us, moved.p = event.t_us, event.p
            moved.x, moved.y = (event.x - view[0]) >> shift, (event.y - view[1]) >> shift
        total += count
    return total


@njit(cache=True, nogil=True)
def _locate(
    words: np.ndarray, view: tuple[int, int, int, int], shift: int, row: int, places: np.ndarray
) -> None:
    """Each event's place in the map of times, or 0 for a tick and for one out of view.

    An event is four `words`: two of its time, its x and y, and its polarity. The casts keep every
    value in 32 bits, so that the loop is vectorised.
    """
    left, top, width, height = uint32(view[0]), uint32(view[1]), uint32(view[2]), uint32(view[3])
    shift, row = uint32(shift), uint32(row)
    for i in range(len(words) // 4):
        pixel, is_event = words[4 * i + 2], uint8(words[4 * i + 3]) != TICK
        x, y = uint32(uint16(pixel) - left), uint32((pixel >> 16) - top)
        place = uint32((uint32(y >> shift) + 1) * row + uint32(x >> shift) + 1)
        places[i] = place if is_event & (x < width) & (y < height) else 0
