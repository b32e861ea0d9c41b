"""From one window's landmarks to a place: the paper's Algorithm 2, or a box round the peak."""

from typing import NamedTuple

import numpy as np

from tectum.events.params import EventParams


class Moments(NamedTuple):
    """The heat map's chosen cells: their weight, and their coordinates' weighted sums.

    The box detector adds the count of all landmarks, and the outermost chosen cells.
    """

    mass: int = 0
    sum_x: int = 0
    sum_y: int = 0
    total: int = 0
    first_x: int = 0
    first_y: int = 0
    last_x: int = 0
    last_y: int = 0


class Place(NamedTuple):
    """In the field's pixels. The box runs from `left, top` up to but not including the others."""

    x: int
    y: int
    confidence: int = 0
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
        256 * sums.mass // (sums.total + params.min_mass),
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
    return (_round_peak if params.detector == "box" else _hottest_pixels)(x, y, params)


def _hottest_pixels(x: np.ndarray, y: np.ndarray, params: EventParams) -> Moments:
    """Algorithm 2's FIFO ends up holding exactly the pixels with the highest count."""
    pixels, heat = np.unique(y.astype(np.intp) * params.field.width + x, return_counts=True)
    rows, columns = np.divmod(pixels[heat == heat.max()], params.field.width)
    return Moments(len(rows), int(columns.sum()), int(rows.sum()))


def _round_peak(x: np.ndarray, y: np.ndarray, params: EventParams) -> Moments:
    cell, (width, height) = params.heat_cell, params.heat_grid
    cells = (y.astype(np.intp) // cell + 1) * (width + 2) + x // cell + 1
    padded = np.bincount(cells, minlength=(width + 2) * (height + 2)).reshape(-1, width + 2)
    across = padded[:, :-2] + padded[:, 1:-1] + padded[:, 2:]
    squares = across[:-2] + across[1:-1] + across[2:]
    peak_row, peak_column = divmod(int(squares.argmax()), width)

    heat = padded[1:-1, 1:-1]
    rows, columns = np.nonzero(heat > squares.max() >> params.floor_shift)
    near = np.maximum(abs(rows - peak_row), abs(columns - peak_column)) <= params.radius
    if not near.any():
        return Moments(total=len(x))
    rows, columns = rows[near], columns[near]
    counts = heat[rows, columns]
    sums = counts.sum(), counts @ columns, counts @ rows, len(x)
    return Moments(*map(int, (*sums, columns.min(), rows.min(), columns.max(), rows.max())))
