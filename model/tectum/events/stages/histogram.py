"""The histogram that the SVM weighs: each event's bin, and its gain under the square root."""

import numpy as np
from numba import njit

from tectum.events.params import GAIN_BITS, EventParams
from tectum.integers import divide_up

_TOP = (1 << GAIN_BITS) - 1
# The gain of an event whose bin has had `h` events in this epoch. They add up to 255 sqrt(h)
# as far as h = 256. The count stops there, so each later event has the last gain.
GAINS = np.diff(np.rint(_TOP * np.sqrt(np.arange(_TOP + 2)))).astype(np.uint8)


def cell_starts(pixels: int, cells: int) -> list[int]:
    """The first pixel of each spatial cell after the first."""
    return [divide_up(cell * pixels, cells) for cell in range(1, cells)]


def bins_of(kept: np.ndarray, words: np.ndarray, params: EventParams) -> np.ndarray:
    """`word * slots + (cell row * columns + cell column) * planes + p`, by event and tree."""
    bins = words.astype(np.uint32)
    if params.slots > 1:
        _add_slots(kept, tuple(params.field), params.cells, params.planes, bins)
    return bins


class Gains:
    """The square root, an event at a time. An epoch is `params.class_window` events.

    A window that spans two epochs holds the late gains of one and the early gains of the next,
    so on a steady scene each bin's gains still add up to the root of its count.
    """

    def __init__(self, params: EventParams) -> None:
        self._window, self._rooted = params.class_window, params.square_root
        self._seen = np.zeros((params.trees, params.bins), np.uint8)
        self._position = 0

    def __call__(self, bins: np.ndarray) -> np.ndarray:
        """Without `params.square_root`, every gain is 1."""
        gains = np.ones(bins.shape, np.uint8)
        if self._rooted:
            self._position = _gains(bins, self._seen, self._position, self._window, GAINS, gains)
        return gains


def last_histogram(bins: np.ndarray, params: EventParams) -> np.ndarray:
    """What the weights multiply at the last event of a sample, by tree and bin."""
    gains = Gains(params)(bins)
    window = slice(-params.class_window, None)
    by_tree = zip(bins[window].T, gains[window].T, strict=True)
    return np.array([np.bincount(*tree, minlength=params.bins) for tree in by_tree], np.int64)


@njit(cache=True, nogil=True)
def _add_slots(
    kept: np.ndarray, field: tuple[int, ...], cells: tuple[int, int], planes: int, bins: np.ndarray
) -> None:
    columns = np.arange(field[0]) * cells[0] // field[0] * planes
    rows = np.arange(field[1]) * cells[1] // field[1] * cells[0] * planes
    slots = cells[0] * cells[1] * planes
    for i in range(len(kept)):
        event = kept[i]
        slot = rows[event.y] + columns[event.x] + (event.p & planes - 1)
        for tree in range(bins.shape[1]):
            bins[i, tree] = bins[i, tree] * slots + slot


@njit(cache=True, nogil=True)
def _gains(
    bins: np.ndarray,
    seen: np.ndarray,
    position: int,
    window: int,
    table: np.ndarray,
    gains: np.ndarray,
) -> int:
    for i in range(len(bins)):
        for tree in range(bins.shape[1]):
            count = seen[tree, bins[i, tree]]
            gains[i, tree] = table[count]
            seen[tree, bins[i, tree]] = min(count + 1, _TOP)
        position += 1
        if position == window:
            position = 0
            seen[:] = 0
    return position
