"""What an object looks like, so that the tracker can tell two that cross."""

import numpy as np

from tectum_firmware.scene.decoding import Candidates
from tectum_firmware.scene.tracker import LOOK_BANDS, LOOK_VALUES
from tectum_firmware.video.pictures import Picture

# Where a box is sampled, as shares of its size from its centre. Its rim is mostly ground.
_ACROSS, _DOWN = np.linspace(-0.15, 0.15, 3), np.linspace(-0.35, 0.4, 3 * LOOK_BANDS)
_PLACES = np.array([(x, y) for y in _DOWN for x in _ACROSS])
# Colour differences are small beside those of brightness, and light changes them less.
_WEIGHTS = np.array([1.0, 3, 3]) * LOOK_BANDS / len(_PLACES)


def looks_of(picture: Picture, found: Candidates) -> np.ndarray:
    """A row of `LOOK_VALUES` for each candidate, which must lie within the picture."""
    points = (found.centres[:, None] + found.sizes[:, None] * _PLACES).astype(np.intp)
    colours = picture.yuv_at(points[..., 0], points[..., 1])
    bands = colours.reshape(-1, LOOK_BANDS, len(_PLACES) // LOOK_BANDS, 3).sum(axis=2)
    return (bands * _WEIGHTS).reshape(-1, LOOK_VALUES)
