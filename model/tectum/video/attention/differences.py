"""Motion before a moving camera: differences from registered frames, accumulated."""

from collections.abc import Sequence

import cv2
import numpy as np

Neighbour = tuple[np.ndarray, np.ndarray]  # An image, and the homography to the reference.

_MIN_CONTRAST = 12
# The share of a pixel that fine pictures may be out of register, and the reach of a small object.
_FINE_SLACK, _SMALL_OBJECT = 0.3, np.ones((11, 11), np.uint8)
_FLOOD = 0.35  # With more foreground than this, the registration has failed.


def moving_pixels(
    reference: np.ndarray,
    past: Sequence[Neighbour],
    future: Sequence[Neighbour],
    is_fine: bool = False,
) -> np.ndarray:
    """The pixels of `reference` that move against the ground, as 0 and 1.

    Past and future are accumulated apart and the lesser counts. An object differs from both where
    it is, but from only one where it was or will be.

    A picture that `is_fine` is for small, slow objects.
    """
    # A value within the range of the 3x3 pixels around is explained by a small misregistration.
    low, high = cv2.erode(reference, None), cv2.dilate(reference, None)
    if is_fine:
        low, high = (
            cv2.addWeighted(x, _FINE_SLACK, reference, 1 - _FINE_SLACK, 0) for x in (low, high)
        )
    sides = [_accumulated(reference, low, high, side) for side in (past, future) if side]
    if sides:
        both = cv2.min(sides[0], sides[-1])
        if is_fine:
            # A plain, slow object has changed at its front, and will change at its back.
            nearby = cv2.min(*(cv2.dilate(sides[at], _SMALL_OBJECT) for at in (0, -1)))
            both = cv2.min(nearby, cv2.max(sides[0], sides[-1]))
        foreground = (both > _MIN_CONTRAST).view(np.uint8)
        if np.count_nonzero(foreground) < _FLOOD * foreground.size:
            return foreground
    return np.zeros(reference.shape[:2], np.uint8)


def _accumulated(
    reference: np.ndarray, low: np.ndarray, high: np.ndarray, neighbours: Sequence[Neighbour]
) -> np.ndarray:
    total = np.zeros(reference.shape[:2], np.uint8)
    channels = reference.size // total.size
    weights = np.full((1, channels), 1.8 / channels / len(neighbours), np.float32)
    for image, homography in neighbours:
        # Where the neighbour saw nothing, the reference shows through and differs by 0.
        warped = reference.copy()
        size = reference.shape[1::-1]
        cv2.warpPerspective(image, homography, size, warped, borderMode=cv2.BORDER_TRANSPARENT)
        outside = cv2.add(cv2.subtract(warped, high), cv2.subtract(low, warped))
        total = cv2.add(total, cv2.transform(outside, weights))
    return total
