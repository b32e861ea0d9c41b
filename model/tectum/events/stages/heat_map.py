"""From one window's landmarks to a place: the paper's Algorithm 2, or a box round the peak."""

from typing import NamedTuple

import numpy as np
from numba import njit

from tectum.events.params import EventParams
from tectum.integers import index_bits


class Moments(NamedTuple):
    """The heat map's chosen cells: their weight, and their coordinates' weighted sums.

    The box detector adds the outermost chosen cells.
    """

    mass: int = 0
    sum_x: int = 0
    sum_y: int = 0
    first_x: int = 0
    first_y: int = 0
    last_x: int = 0
    last_y: int = 0


class Place(NamedTuple):
    """In the field's pixels. The box runs from `left, top` up to but not including the others."""

    x: int
    y: int
    box: tuple[int, int, int, int] | None = None  # left, top, right, bottom


def locate(x: np.ndarray, y: np.ndarray, params: EventParams) -> Place | None:
    """Where the landmarks at `x, y` of one window put the object, if anywhere."""
    sums = moments(x, y, params)
    if params.detector == "paper":
        return Place(sums.sum_x // sums.mass, sums.sum_y // sums.mass) if sums.mass else None
    if sums.mass < params.min_mass:
        return None
    cell, (width, height) = params.heat_cell, params.field
    return Place(
        min(sums.sum_x * cell // sums.mass + cell // 2, width - 1),
        min(sums.sum_y * cell // sums.mass + cell // 2, height - 1),
        (
            sums.first_x * cell,
            sums.first_y * cell,
            min((sums.last_x + 1) * cell, width),
            min((sums.last_y + 1) * cell, height),
        ),
    )


def moments(x: np.ndarray, y: np.ndarray, params: EventParams) -> Moments:
    if not len(x):
        return Moments()
    if params.detector == "paper":
        return _hottest_pixels(x, y, params)
    shift = index_bits(params.heat_cell)
    return Moments(*_round_peak(x, y, shift, *params.heat_grid, params.floor_shift, params.radius))


def _hottest_pixels(x: np.ndarray, y: np.ndarray, params: EventParams) -> Moments:
    """Algorithm 2's FIFO ends up holding exactly the pixels with the highest count."""
    pixels, heat = np.unique(y.astype(np.intp) * params.field.width + x, return_counts=True)
    rows, columns = np.divmod(pixels[heat == heat.max()], params.field.width)
    return Moments(len(rows), int(columns.sum()), int(rows.sum()))


@njit(cache=True, nogil=True)
def _round_peak(
    x: np.ndarray, y: np.ndarray, shift: int, width: int, height: int, floor_shift: int, radius: int
) -> tuple[int, ...]:
    heat = np.zeros((height + 2, width + 2), np.int64)
    for i in range(len(x)):
        heat[(y[i] >> shift) + 1, (x[i] >> shift) + 1] += 1
    peak = peak_row = peak_column = 0
    for row in range(height):
        for column in range(width):
            square = 0
            for line in range(row, row + 3):
                square += heat[line, column] + heat[line, column + 1] + heat[line, column + 2]
            if square > peak:
                peak, peak_row, peak_column = square, row, column
    mass = sum_x = sum_y = last_x = last_y = 0
    first_x, first_y = width, height
    for row in range(max(peak_row - radius, 0), min(peak_row + radius + 1, height)):
        for column in range(max(peak_column - radius, 0), min(peak_column + radius + 1, width)):
            count = heat[row + 1, column + 1]
            if count > peak >> floor_shift:
                mass, sum_x, sum_y = mass + count, sum_x + count * column, sum_y + count * row
                first_x, first_y = min(first_x, column), min(first_y, row)
                last_x, last_y = max(last_x, column), max(last_y, row)
    return mass, sum_x, sum_y, first_x, first_y, last_x, last_y
