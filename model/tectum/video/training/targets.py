"""What the network should answer for a chip."""

from typing import NamedTuple

import numpy as np

from tectum_firmware.overlap import centres, ious, shares_inside, sizes

NO_CLASS = -1
# How far a box may be from an object, in shift and in octaves of size, and still be of its class.
_REACH, _OCTAVES = 0.4, 0.75
_BACKGROUND_BEYOND = 1.5  # Times that far.


class Targets(NamedTuple):
    """`labels` is NO_CLASS between object and background; such a chip still teaches its box."""

    labels: np.ndarray
    offsets: np.ndarray  # As `Head` describes them; NaN where there is no object.

    @property
    def useful(self) -> np.ndarray:
        return (self.labels != NO_CLASS) | ~np.isnan(self.offsets[:, 0])


def targets(
    boxes: np.ndarray, poses: np.ndarray, truth: np.ndarray, labels: np.ndarray, unsure: np.ndarray
) -> Targets:
    """For square chips of `boxes`, each turned by its matrix in `poses`."""
    answer = Targets(np.zeros(len(boxes), np.int64), np.full((len(boxes), 4), np.nan, np.float32))
    doubtful = (ious(boxes, unsure) > 0.15) | (shares_inside(boxes, unsure) > 0.7)
    answer.labels[doubtful.any(axis=1)] = NO_CLASS
    if not len(truth):
        return answer
    size = sizes(boxes)
    shifts = (centres(truth) - centres(boxes)[:, None]) / size[:, None, None]
    octaves = np.log2(sizes(truth) / size[:, None])
    distances = np.hypot(np.linalg.norm(shifts, axis=2) / _REACH, octaves / _OCTAVES)
    nearest, distance = distances.argmin(axis=1), distances.min(axis=1)
    near = distance < _BACKGROUND_BEYOND
    answer.labels[near] = np.where(distance < 1, labels[nearest], NO_CLASS)[near]
    to_chip = np.linalg.inv(poses)
    shift = np.einsum("nij,nj->ni", to_chip, shifts[np.arange(len(boxes)), nearest])
    # A turned box is taken to hold an ellipse.
    squares = np.einsum("nij,nj->ni", np.square(to_chip), np.square(truth[nearest, 2:]))
    answer.offsets[near] = np.hstack([shift, np.log(np.sqrt(squares) / size[:, None])])[near]
    return answer
