"""From a whole-frame detector's map to candidates.

Each cell of the map says whether an object's centre lies in it, where, how large the object is, and
whether it is of each class. One that is of no class is a stranger.
"""

from typing import NamedTuple

import numpy as np

from tectum_firmware.tail.operators import POINTWISE

# The channels of a cell. Offsets count cells, and sizes are their logarithms.
CENTRE, OFFSET, SIZE, CLASSES = 0, slice(1, 3), slice(3, 5), slice(5, None)
# A centre's cell is seldom certain, even where its object is.
_LEAST_CENTRE, _SURE_CENTRE = 0.15, 0.7
_MOST_CANDIDATES = 100
_LARGEST_LOG_SIZE = 6
# A centre that lies within this share of a surer box is that object's too.
_OWN_SHARE = 0.7
_sigmoid = POINTWISE["Sigmoid"]


class Candidates(NamedTuple):
    """In the frame's pixels. `scores` is by candidate and class, from 0 to 1."""

    centres: np.ndarray
    sizes: np.ndarray
    scores: np.ndarray


def candidates(cells: np.ndarray, stride: int) -> Candidates:
    """`cells` is float (rows, columns, channels), and each is `stride` pixels wide."""
    centre = _sigmoid(cells[..., CENTRE])
    padded = np.pad(centre, 1)
    across = np.maximum(np.maximum(padded[:, :-2], padded[:, 2:]), padded[:, 1:-1])
    around = np.maximum(np.maximum(across[:-2], across[2:]), across[1:-1])
    rows, columns = np.nonzero((centre >= around) & (centre > _LEAST_CENTRE))
    surest = np.argsort(-centre[rows, columns], kind="stable")[:_MOST_CANDIDATES]
    rows, columns = rows[surest], columns[surest]
    peaks = cells[rows, columns]
    centres = stride * (np.column_stack([columns, rows]) + 0.5 + peaks[:, OFFSET])
    sizes = stride * np.exp(np.minimum(peaks[:, SIZE], _LARGEST_LOG_SIZE))
    sureness = np.minimum(centre[rows, columns] / _SURE_CENTRE, 1)
    scores = sureness[:, None] * _sigmoid(peaks[:, CLASSES])
    claims = (np.abs(centres - centres[:, None]) < _OWN_SHARE / 2 * sizes[:, None]).all(axis=2)
    kept = np.ones(len(peaks), bool)
    for surer in range(len(peaks)):
        kept[surer + 1 :] &= ~(kept[surer] & claims[surer, surer + 1 :])
    return Candidates(centres[kept], sizes[kept], scores[kept])
