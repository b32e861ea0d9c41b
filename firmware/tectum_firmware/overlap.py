"""Overlaps of upright boxes, given as rows of x, y, w, h."""

import numpy as np


def centres(boxes: np.ndarray) -> np.ndarray:
    return boxes[:, :2] + boxes[:, 2:] / 2


def sizes(boxes: np.ndarray) -> np.ndarray:
    """The longer sides."""
    return np.maximum(boxes[:, 2], boxes[:, 3])


def areas(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., 2] * boxes[..., 3]


def around(centre: np.ndarray, sides: np.ndarray) -> np.ndarray:
    return np.hstack([centre - sides / 2, sides])


def upright(corners: np.ndarray) -> np.ndarray:
    """The upright box around each row of points."""
    return np.hstack([corners.min(axis=1), np.ptp(corners, axis=1)])


def clipped(boxes: np.ndarray, width: int, height: int) -> np.ndarray:
    low = np.clip(boxes[:, :2], 0, (width, height))
    return np.hstack([low, np.clip(boxes[:, :2] + boxes[:, 2:], 0, (width, height)) - low])


def intersections(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The area that each of `first` (rows) shares with each of `second` (columns)."""
    return _shared(first[:, None], second)


def ious(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union, of each of `first` (rows) with each of `second` (columns)."""
    return paired_ious(first[:, None], second)


def paired_ious(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union, row by row."""
    shared = _shared(first, second)
    return shared / np.maximum(areas(first) + areas(second) - shared, 1e-9)


def _shared(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    x, y, w, h, u, v, s, t = (boxes[..., k] for boxes in (first, second) for k in range(4))
    across = np.minimum(x + w, u + s) - np.maximum(x, u)
    down = np.minimum(y + h, v + t) - np.maximum(y, v)
    return np.maximum(across, 0) * np.maximum(down, 0)


def shares_inside(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The share of each of `first` that lies in each of `second`."""
    return intersections(first, second) / np.maximum(areas(first), 1e-9)[:, None]


def survivors(rivals: np.ndarray) -> np.ndarray:
    """Which rows remain if each, best first, removes the later ones that `rivals` marks."""
    kept, order = np.ones(len(rivals), bool), np.arange(len(rivals))
    later = rivals & (order > order[:, None])
    for row in np.flatnonzero(later.any(axis=1)):
        if kept[row]:
            kept[later[row]] = False
    return kept
