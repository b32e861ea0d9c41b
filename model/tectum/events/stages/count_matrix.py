"""The RECT count matrix (equations 5 to 7), and the tree walk that reads it (Algorithm 1)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit, uint64

from tectum.events.params import EventParams
from tectum.events.stages.kd_tree import to_levels

# Cells of zeros round the matrix: enough for a patch of 11x11.
_BORDER = 5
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
        cells, roots = self._enter(kept), (1,) * len(forest.words)
        _walk(cells, self._counts, self._centre, *forest, roots, self._params.depth, words)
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
    roots: tuple[int, ...],
    depth: int,
    words: np.ndarray,
) -> None:
    """The length of `roots` is known when this is compiled, so the nodes stay in registers."""
    events, trees, nodes = len(words), len(roots), np.empty(len(roots), np.uint64)
    window, plane_mask = uint64(len(cells) - events), uint64(tests.shape[1] - 1)
    for i in range(uint64(events)):
        cell = uint64(cells[i + window])
        counts[cells[i]] -= 1
        counts[cell] += 1
        plane = cell & plane_mask
        corner = cell - plane - uint64(centre)
        for tree in range(trees):
            nodes[tree] = roots[tree]
        # With no branch in the walk, the processor overlaps the walks of trees and of events.
        for _ in range(depth):
            for tree in range(trees):
                test = tests[tree, plane, nodes[tree]]
                nodes[tree] += nodes[tree] + uint64(counts[corner + test.offset] > test.threshold)
        for tree in range(trees):
            words[i, tree] = leaves[tree, nodes[tree] - uint64(leaves.shape[1])]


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
