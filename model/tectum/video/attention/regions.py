"""Region extraction: from a saliency map of either pathway to scored boxes."""

from typing import NamedTuple

import numba
import numpy as np


class Regions(NamedTuple):
    boxes: np.ndarray
    peaks: np.ndarray
    masses: np.ndarray  # The sum of the map over each region.


def find_regions(saliency: np.ndarray, floor: float, share: float) -> Regions:
    """Grow a region from each local maximum above `floor`, highest first.

    A region takes the connected pixels, not yet taken, that are above the floor and above `share`
    of its peak. So a faint object beside a strong one still gets a box of its own size.
    """
    padded = np.zeros((saliency.shape[0] + 2, saliency.shape[1] + 2), np.float32)
    padded[1:-1, 1:-1] = saliency
    flat, stride = padded.ravel(), padded.shape[1]
    seeds = _local_maxima(flat, stride, np.float32(floor))
    seeds = seeds[np.argsort(-flat[seeds], kind="stable")]
    rows = _grow(flat, stride, seeds, np.float32(floor), np.float32(share))
    return Regions(rows[:, :4], rows[:, 4], rows[:, 5])


@numba.njit(cache=True, nogil=True)
def _local_maxima(flat: np.ndarray, stride: int, floor: float) -> np.ndarray:
    found = np.empty(len(flat), np.int64)
    count = 0
    for at in range(stride, len(flat) - stride):
        value = flat[at]
        if value > floor:
            found[count] = at
            before = max(flat[at - 1], flat[at - stride])
            count += value > before and value >= max(flat[at + 1], flat[at + stride])
    return found[:count]


@numba.njit(cache=True, nogil=True)
def _grow(
    flat: np.ndarray, stride: int, seeds: np.ndarray, floor: float, share: float
) -> np.ndarray:
    """Taken pixels are set to 0 in `flat`, as its border is."""
    rows = np.empty((len(seeds), 6))
    stack = np.empty(len(flat), np.int64)
    count = 0
    for seed in seeds:
        peak = flat[seed]
        if peak == 0:
            continue
        level, mass = max(floor, share * peak), peak
        left, right, first, last = stride, 0, seed, seed
        stack[0], depth, flat[seed] = seed, 1, 0
        while depth:
            depth -= 1
            at = stack[depth]
            x = at % stride
            left, right, first, last = min(left, x), max(right, x), min(first, at), max(last, at)
            for near in (at - 1, at + 1, at - stride, at + stride):
                if flat[near] > level:
                    mass += flat[near]
                    stack[depth], flat[near] = near, 0
                    depth += 1
        top, bottom = first // stride, last // stride
        row = rows[count]
        row[0], row[1], row[2], row[3] = left - 1, top - 1, right - left + 1, bottom - top + 1
        row[4], row[5] = peak, mass
        count += 1
    return rows[:count]
