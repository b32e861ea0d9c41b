"""The RECT count matrix (equations 5 to 7), and the tree walk that reads it (Algorithm 1)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit, uint64

from tectum.events.params import EventParams
from tectum.events.stages.kd_tree import to_levels

# Cells of zeros round the matrix: enough for a patch of 11x11.
_BORDER = 5
# A walk waits for two loads at each level. So many side by side keep the processor busy.
_WALKS_AT_ONCE = 4
_TEST = np.dtype([("offset", "<u4"), ("threshold", "<u4")], align=True)


class Forest(NamedTuple):
    """Trees laid out for one size of count matrix. Make it once for many recordings."""

    tests: np.ndarray  # by tree, the event's plane, and node
    words: np.ndarray  # by tree and leaf

    @classmethod
    def of(cls, trees: Sequence[np.ndarray], params: EventParams) -> Forest:
        row, planes = params.matrix.width + 2 * _BORDER, params.planes
        tests = np.zeros((len(trees), planes, 1 << params.depth), _TEST)
        words = np.zeros((len(trees), 1 << params.depth), np.uint16)
        for tree, nodes in enumerate(trees):
            levels = to_levels(nodes, params.depth)
            words[tree] = levels.word
            # A saturated count never exceeds a threshold that is as high as the ceiling.
            reachable = levels.threshold < (1 << params.count_bits) - 1
            tests["threshold"][tree] = np.where(reachable, levels.threshold, 0xFFFF)
            for plane in range(planes):
                cell = (levels.dy + _BORDER) * row + levels.dx + _BORDER
                tests["offset"][tree, plane] = cell * planes + (plane ^ levels.other_plane) % planes
        return cls(tests, words)


class CountMatrix:
    """Counts of the last `params.count_window` events in each cell.

    `words` and `patches` both take kept events in order, and both let them enter.
    """

    def __init__(self, params: EventParams) -> None:
        self._params = params
        self._row = params.matrix.width + 2 * _BORDER
        size = (params.matrix.height + 2 * _BORDER) * self._row * params.planes
        # Until the window is full, events leave from one more cell that nothing reads.
        self._counts = np.zeros(size + 1, np.uint16)
        self._recent = np.full(params.count_window, size, np.uint32)

    def words(self, kept: np.ndarray, forest: Forest) -> np.ndarray:
        """The word that each tree gives each event, by event and tree."""
        words = np.empty((len(kept), len(forest.words)), np.uint16)
        cells, trees, window = self._enter(kept), len(forest.words), len(self._recent)
        lanes = max(_WALKS_AT_ONCE // trees, 1)
        # Lanes first make their own counts, which only a long run pays for.
        is_long = len(kept) > window + len(self._counts) // 8
        even = len(kept) // lanes * lanes * is_long
        for first, stop, count in (0, even, lanes), (even, len(kept), 1):
            if first < stop:
                walked = cells[first : stop + window], self._counts, self._centre, *forest
                _walk(*walked, (0,) * trees, (0,) * count, self._params.depth, words[first:stop])
        return words

    def patches(self, kept: np.ndarray, chosen: np.ndarray, side: int = 7) -> np.ndarray:
        """Exact counts round the events whose rising indices are `chosen`.

        By event, plane (the event's own polarity first), `dy + side // 2` and `dx + side // 2`.
        """
        if side > 2 * _BORDER + 1:
            raise ValueError(f"side is {side}, and can be at most {2 * _BORDER + 1}")
        planes = self._params.planes
        steps = np.arange(side) - side // 2
        offsets = ((steps[:, None] * self._row + steps) * planes).ravel()
        patches = np.empty((len(chosen), planes, side * side), np.uint16)
        cells, chosen = self._enter(kept), np.asarray(chosen, np.int64)
        _gather(cells, len(self._recent), self._counts, chosen, offsets, patches)
        return patches.reshape(len(chosen), planes, side, side)

    @property
    def _centre(self) -> int:
        """From a patch's top-left corner to its centre."""
        return (_BORDER * self._row + _BORDER) * self._params.planes

    def _enter(self, kept: np.ndarray) -> np.ndarray:
        """The cells of the last window, then those of `kept`."""
        params, window = self._params, len(self._recent)
        cells = np.empty(window + len(kept), np.uint32)
        cells[:window] = self._recent
        shift = params.subsample.bit_length() - 1
        _locate(kept, shift, self._row, params.planes, self._centre, cells[window:])
        self._recent = cells[len(kept) :].copy()
        return cells


@njit(cache=True, nogil=True)
def _locate(
    kept: np.ndarray, shift: int, row: int, planes: int, centre: int, cells: np.ndarray
) -> None:
    for i in range(len(kept)):
        event = kept[i]
        cell = (event.y >> shift) * row + (event.x >> shift)
        cells[i] = centre + cell * planes + (event.p & planes - 1)


@njit(cache=True, nogil=True)
def _walk(
    cells: np.ndarray,
    counts: np.ndarray,
    centre: int,
    tests: np.ndarray,
    leaves: np.ndarray,
    trees: tuple[int, ...],
    lanes: tuple[int, ...],
    depth: int,
    words: np.ndarray,
) -> None:
    """The events are cut into a stretch for each lane, which has a count matrix of its own.

    The two tuples' lengths are known when this is compiled, so their loops are unrolled.
    """
    size, stretch = uint64(len(counts)), uint64(len(words) // len(lanes))
    window, plane_mask = uint64(len(cells) - len(words)), uint64(tests.shape[1] - 1)
    nodes = np.empty((len(lanes), len(trees)), np.uint64)
    corners, planes = np.empty(len(lanes), np.uint64), np.empty(len(lanes), np.uint64)
    own = counts if len(lanes) == 1 else np.zeros(len(lanes) * len(counts), np.uint16)
    for lane in range(uint64(len(lanes) if len(lanes) > 1 else 0)):
        for cell in cells[lane * stretch :][:window]:
            own[lane * size + cell] += 1
    for i in range(stretch):
        for lane in range(uint64(len(lanes))):
            at, first = lane * stretch + i, lane * size
            cell = uint64(cells[at + window])
            own[first + cells[at]] -= 1
            own[first + cell] += 1
            planes[lane] = cell & plane_mask
            corners[lane] = first + cell - planes[lane] - uint64(centre)
            for tree in range(len(trees)):
                nodes[lane, tree] = 1
        for _ in range(depth):
            for lane in range(len(lanes)):
                for tree in range(len(trees)):
                    node = nodes[lane, tree]
                    test = tests[tree, planes[lane], node]
                    is_above = own[corners[lane] + test.offset] > test.threshold
                    nodes[lane, tree] = node + node + uint64(is_above)
        for lane in range(uint64(len(lanes))):
            for tree in range(len(trees)):
                leaf = nodes[lane, tree] - uint64(leaves.shape[1])
                words[lane * stretch + i, tree] = leaves[tree, leaf]
    for cell in range(size if len(lanes) > 1 else uint64(0)):
        counts[cell] = own[uint64(len(lanes) - 1) * size + cell]


@njit(cache=True, nogil=True)
def _gather(
    cells: np.ndarray,
    window: int,
    counts: np.ndarray,
    chosen: np.ndarray,
    offsets: np.ndarray,
    patches: np.ndarray,
) -> None:
    taken = 0
    for i in range(len(cells) - window):
        cell = cells[i + window]
        counts[cells[i]] -= 1
        counts[cell] += 1
        while taken < len(chosen) and chosen[taken] == i:
            for plane in range(patches.shape[1]):
                for k in range(len(offsets)):
                    patches[taken, plane, k] = counts[uint64((cell ^ plane) + offsets[k])]
            taken += 1
    if taken < len(chosen):
        raise ValueError("`chosen` must rise, and lie within the events")
