"""From 16 bits to 8. A thermal camera uses a few hundred of its counts, all of one top byte."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

# A picture that spans more than this uses its bits as a photograph does.
_WIDE_COUNTS = 1 << 14
# Fewer counts than this are not spread over all of the greys, which would only show noise.
_NARROWEST_COUNTS = 128
# So rare an extreme is a dead pixel.
_OUTLIERS = 1e-4


class Contrast(NamedTuple):
    """How far below and above a picture's median its greys reach.

    A clip shares this, so that it does not flicker when something warm comes into view. The median
    is each picture's own, so that the sensor may drift.
    """

    below: float
    above: float

    @classmethod
    def of(cls, samples: Iterable[np.ndarray]) -> Contrast:
        shares = _OUTLIERS, 0.5, 1 - _OUTLIERS
        levels = [np.quantile(each, shares) for each in samples if each.dtype == np.uint16]
        below, above = np.diff(np.reshape(levels, (-1, 3))).max(axis=0, initial=0)
        margin = max(_NARROWEST_COUNTS - below - above, 0) / 2
        return cls(below + margin, above + margin)


def eight_bits(image: np.ndarray, contrast: Callable[[], Contrast] | None = None) -> np.ndarray:
    if image.dtype != np.uint16:
        return image
    below, above = contrast() if contrast else Contrast.of([image])
    median = float(np.median(image[::2, ::2]))
    if below + above > _WIDE_COUNTS or image.min() == image.max():
        return (image >> 8).astype(np.uint8)
    greys = (np.arange(1 << 16) - median + below) * (255 / (below + above))
    return np.rint(greys.clip(0, 255)).astype(np.uint8)[image]
