"""Counts varied copies of events into frames, as the frame maker would have counted them."""

from typing import NamedTuple

import numpy as np
from numba import njit

from tectum.events.scene.frames import slice_of
from tectum.events.scene.params import MOST_COUNT

ALL, OWN, CLUTTER = range(3)
# An object's box leaves out this share of its events on each side.
_STRAY_SHARE = 0.015


class Brush(NamedTuple):
    """`matrix` is affine, of shape (2, 3). A `share` of the `chosen` events is counted."""

    matrix: np.ndarray
    chosen: int = ALL
    share: float = 1.0
    inverts: bool = False
    reverses: bool = False
    scrambles: float = 0.0  # The share of events that get the other polarity.
    # Another day's light and lens. Events stray by up to `blur` pixels, and a share of them `fills`
    # the outline, on the way to its centre. From there they thin out by so much a pixel.
    blur: float = 0.0
    fills: float = 0.0
    centre_x: float = 0.0
    centre_y: float = 0.0
    fade_x: float = 0.0
    fade_y: float = 0.0


def affine(
    source: np.ndarray, target: np.ndarray, scales: np.ndarray, angle: float = 0, shear: float = 0
) -> np.ndarray:
    """It takes the point `source` to `target`. A scale below 0 mirrors."""
    cos, sin = np.cos(angle), np.sin(angle)
    linear = np.array([[cos, shear - sin], [sin, cos]]) * scales
    return np.column_stack([linear, target - linear @ source])


@njit(cache=True, nogil=True)
def paint(
    marks: np.ndarray,
    brush: Brush,
    slice_steps: tuple[int, int],
    random: np.random.Generator,
    frame: np.ndarray,
) -> None:
    """`slice_steps` are the events and the microseconds of a slice."""
    (height, width, channels), m, last = frame.shape, brush.matrix, len(marks) - 1
    # Enlarged, whole pixels would leave gaps between them.
    blur = 1.0 if abs(m[0, 0] * m[1, 1] - m[0, 1] * m[1, 0]) > 1.01 or m[1, 0] else 0.0
    blur = max(blur, 2 * brush.blur)
    for i in range(len(marks)):
        mark = marks[i]
        if brush.chosen == (CLUTTER if mark.own else OWN) or random.random() >= brush.share:
            continue
        x = mark.x + 0.5 + blur * (random.random() - 0.5)
        y = mark.y + 0.5 + blur * (random.random() - 0.5)
        column, row = m[0, 0] * x + m[0, 1] * y + m[0, 2], m[1, 0] * x + m[1, 1] * y + m[1, 2]
        across, down = column - brush.centre_x, row - brush.centre_y
        faded = across * brush.fade_x + down * brush.fade_y
        if faded > 0 and random.random() < faded:
            continue
        if brush.fills > 0 and random.random() < brush.fills:
            inward = 1 - np.sqrt(random.random())
            column, row = column - inward * across, row - inward * down
        if 0 <= column < width and 0 <= row < height:
            before, age_us = i, mark.t_us - marks[0].t_us
            if brush.reverses:
                before, age_us = last - i, marks[last].t_us - mark.t_us
            number = slice_of(before, age_us, slice_steps[0], slice_steps[1], channels // 2)
            # An edge that moves back gives the other polarity.
            is_other = brush.inverts != brush.reverses
            is_other ^= brush.scrambles > 0 and random.random() < brush.scrambles
            at = int(row), int(column), 2 * number + (mark.p ^ is_other)
            frame[at] = min(frame[at] + 1, MOST_COUNT)


@njit(cache=True, nogil=True)
def extent(marks: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """The least and the greatest x and y of the object's events, once `matrix` has moved them."""
    points, count = np.zeros((2, len(marks) + 1)), 0
    for mark in marks[:: len(marks) // 400 + 1]:
        for axis in range(2):
            along = matrix[axis, 0] * (mark.x + 0.5) + matrix[axis, 1] * (mark.y + 0.5)
            points[axis, count] = along + matrix[axis, 2]
        count += mark.own
    corners, stray = np.zeros((2, 2)), int(_STRAY_SHARE * count)
    for axis in range(2):
        ordered = np.sort(points[axis, : max(count, 1)])
        corners[0, axis], corners[1, axis] = ordered[stray] - 1, ordered[-1 - stray] + 1
    return corners
