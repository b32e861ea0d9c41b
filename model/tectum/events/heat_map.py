"""From one window's landmarks to a place: the paper's Algorithm 2, or a box round the peak."""

from typing import NamedTuple

import numpy as np

from tectum.events.params import EventParams


class Place(NamedTuple):
    """In the field's pixels. The box runs from `left, top` up to but not including the others."""

    x: int
    y: int
    confidence: int = 0
    box: tuple[int, int, int, int] | None = None  # left, top, right, bottom


def locate(x: np.ndarray, y: np.ndarray, params: EventParams) -> Place | None:
    """Where the landmarks at `x, y` of one window put the object, if anywhere."""
    if not len(x):
        return None
    return (_box_round_peak if params.detector == "box" else _mean_of_peaks)(x, y, params)


def _heat(x: np.ndarray, y: np.ndarray, width: int, height: int) -> np.ndarray:
    return np.bincount(y.astype(np.intp) * width + x, minlength=width * height).reshape(-1, width)


def _mean_of_peaks(x: np.ndarray, y: np.ndarray, params: EventParams) -> Place:
    """Algorithm 2's FIFO ends up holding exactly the pixels with the highest count."""
    pixels, heat = np.unique(y.astype(np.intp) * params.field.width + x, return_counts=True)
    rows, columns = np.divmod(pixels[heat == heat.max()], params.field.width)
    return Place(int(columns.sum()) // len(rows), int(rows.sum()) // len(rows))


def _box_round_peak(x: np.ndarray, y: np.ndarray, params: EventParams) -> Place | None:
    cell, (width, height) = params.heat_cell, params.field
    heat = _heat(x // cell, y // cell, *params.heat_grid)
    padded = np.zeros((heat.shape[0] + 2, heat.shape[1] + 2), heat.dtype)
    padded[1:-1, 1:-1] = heat
    across = padded[:, :-2] + padded[:, 1:-1] + padded[:, 2:]
    sums = across[:-2] + across[1:-1] + across[2:]
    peak_row, peak_column = divmod(int(sums.argmax()), heat.shape[1])

    rows, columns = np.nonzero(heat > sums.max() >> params.floor_shift)
    near = np.maximum(abs(rows - peak_row), abs(columns - peak_column)) <= params.radius
    rows, columns = rows[near], columns[near]
    counts = heat[rows, columns]
    mass = int(counts.sum())
    if mass < params.min_mass:
        return None
    return Place(
        min(int(counts @ columns) * cell // mass + cell // 2, width - 1),
        min(int(counts @ rows) * cell // mass + cell // 2, height - 1),
        256 * mass // (len(x) + params.min_mass),
        (
            int(columns.min()) * cell,
            int(rows.min()) * cell,
            min(int(columns.max() + 1) * cell, width),
            min(int(rows.max() + 1) * cell, height),
        ),
    )
