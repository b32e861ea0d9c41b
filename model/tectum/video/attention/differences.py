"""Motion before a moving camera: differences from registered frames, accumulated."""

from collections.abc import Sequence

import cv2
import numpy as np

Neighbour = tuple[np.ndarray, np.ndarray]  # An image, and the homography to the reference.

_MIN_CONTRAST = 12
_FLOOD = 0.35  # With more foreground than this, the registration has failed.


def moving_pixels(
    reference: np.ndarray, past: Sequence[Neighbour], future: Sequence[Neighbour]
) -> np.ndarray:
    """The pixels of `reference` that move against the ground, as 0 and 1.

    Past and future are accumulated apart and the lesser counts. An object differs from both where
    it is, but from only one where it was or will be.
    """
    # A value within the range of the 3x3 pixels around is explained by a small misregistration.
    low, high = cv2.erode(reference, None), cv2.dilate(reference, None)
    sides = [_accumulated(reference, low, high, side) for side in (past, future) if side]
    if sides:
        foreground = (cv2.min(sides[0], sides[-1]) > _MIN_CONTRAST).view(np.uint8)
        if np.count_nonzero(foreground) < _FLOOD * foreground.size:
            return foreground
    return np.zeros(reference.shape[:2], np.uint8)


def _accumulated(
    reference: np.ndarray, low: np.ndarray, high: np.ndarray, neighbours: Sequence[Neighbour]
) -> np.ndarray:
    total = np.zeros(reference.shape[:2], np.uint8)
    weights = np.full((1, 3), 0.6 / len(neighbours), np.float32)
    for image, homography in neighbours:
        # Where the neighbour saw nothing, the reference shows through and differs by 0.
        warped = reference.copy()
        size = reference.shape[1::-1]
        cv2.warpPerspective(image, homography, size, warped, borderMode=cv2.BORDER_TRANSPARENT)
        outside = cv2.add(cv2.subtract(warped, high), cv2.subtract(low, warped))
        total = cv2.add(total, cv2.transform(outside, weights))
    return total
