"""From a whole-frame detector's map to candidates.

Each cell of the map says whether an object's centre lies in it, where, how large the object is, and
whether it is of each class. One that is of no class is a stranger.
"""

import math
from typing import NamedTuple

import numpy as np

from tectum_firmware.overlap import around, survivors
from tectum_firmware.tail.operators import POINTWISE

# The channels of a cell. Offsets count cells, and sizes are their logarithms.
CENTRE, OFFSET, SIZE, CLASSES = 0, slice(1, 3), slice(3, 5), slice(5, None)
# A centre's cell is seldom certain, even where its object is.
_LEAST_CENTRE, _SURE_CENTRE = 0.15, 0.7
_LEAST_LOGIT = math.log(_LEAST_CENTRE / (1 - _LEAST_CENTRE))
_MOST_CANDIDATES = 300
_LARGEST_LOG_SIZE = 6
# A centre that lies within this share of a surer box is that object's too.
_OWN_SHARE = 0.7
# The steps in x and y to a cell's neighbours, and to itself in the middle.
_AROUND = np.array([(x, y) for y in (-1, 0, 1) for x in (-1, 0, 1)])
_sigmoid = POINTWISE["Sigmoid"]


class Candidates(NamedTuple):
    """In the frame's pixels. `scores` is by candidate and class, from 0 to 1."""

    centres: np.ndarray
    sizes: np.ndarray
    scores: np.ndarray

    @property
    def boxes(self) -> np.ndarray:
        """Rows of x, y, w, h."""
        return around(self.centres, self.sizes)

    def within(self, width: int, height: int, scale: np.ndarray | float = 1.0) -> "Candidates":
        """Scaled, and cut to a frame. What then has less than a pixel a side is left out."""
        low = np.maximum((self.centres - self.sizes / 2) * scale, 0)
        high = np.minimum((self.centres + self.sizes / 2) * scale, (width, height))
        shows = (high - low).min(axis=1) >= 1
        return Candidates(((low + high) / 2)[shows], (high - low)[shows], self.scores[shows])


def candidates(cells: np.ndarray, stride: int) -> Candidates:
    """`cells` is float (rows, columns, channels), and each is `stride` pixels wide."""
    rows, columns, channels = cells.shape
    cells = cells.reshape(-1, channels)
    warm = np.flatnonzero(cells[:, CENTRE] > _LEAST_LOGIT)
    places = np.stack([warm % columns, warm // columns], axis=1)[:, None] + _AROUND
    places = np.minimum(np.maximum(places, 0), (columns - 1, rows - 1))
    near = places[..., 1] * columns + places[..., 0]
    peaks = np.flatnonzero(cells[warm, CENTRE] >= cells[near, CENTRE].max(axis=1))
    peaks = peaks[np.argsort(-cells[warm[peaks], CENTRE], kind="stable")[:_MOST_CANDIDATES]]

    # The cells around a peak see the same object, and their weighted mean is better than its own.
    votes = cells[near[peaks]]
    heat = _sigmoid(votes[..., CENTRE])
    votes[..., OFFSET] += places[peaks] + 0.5
    strays = np.abs(votes[..., OFFSET] - votes[:, 4:5, OFFSET]).max(axis=2) > 0.75
    weights = np.where(strays, 0, heat**3)
    means = (weights[:, None] @ votes)[:, 0] / weights.sum(axis=1, keepdims=True)
    centres = stride * means[:, OFFSET].astype(float)
    sizes = stride * np.exp(np.minimum(means[:, SIZE], _LARGEST_LOG_SIZE), dtype=float)
    scores = np.minimum(heat[:, 4:5] / _SURE_CENTRE, 1) * _sigmoid(means[:, CLASSES])
    kept = survivors((np.abs(centres - centres[:, None]) < _OWN_SHARE / 2 * sizes[:, None]).all(2))
    return Candidates(centres[kept], sizes[kept], scores[kept])
