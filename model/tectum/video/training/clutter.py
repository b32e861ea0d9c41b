"""Made-up things that stand still: poles, lamps, signs and fences.

A user's clips show few scenes. Without these, whatever is new in the next one passes for an object.
"""

import cv2
import numpy as np

from tectum_firmware.overlap import intersections

# Shapes are drawn in sixteenths of a pixel.
_SHIFT = 4


def add_clutter(image: np.ndarray, taken: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`image` with one thing more. Only a thin part of it may cross the boxes that are `taken`."""
    side = len(image)
    size = np.exp(rng.uniform(np.log(4), np.log(side / 2)))
    middle = rng.uniform(0, side, 2)
    if intersections(np.array([[*middle - size, 2 * size, 2 * size]]), taken).any():
        return image
    drawn, ground = image.copy(), np.array(cv2.mean(image)[:3])
    shades = rng.uniform(0, 255, (5, 1)) + rng.normal(0, 12, (5, 3))
    colours = (ground + rng.uniform(0.25, 1) * (shades - ground)).tolist()
    # Whatever stands has a pole, or several, that reach the ground.
    down = np.array([rng.normal(0, 0.1), 1]) if rng.random() < 0.8 else rng.normal(0, 1, 2)
    apart, weight = rng.uniform(2, 14), int(1 + size * rng.uniform(0, 0.15))
    for number in range(rng.choice([1, 1, 1, 2, 6])):
        top = np.add(middle, (number * apart, 0))
        ends = _fixed_point(np.array([top, top + 2 * side * down]))
        cv2.polylines(drawn, [ends], False, colours[0], weight, cv2.LINE_AA, _SHIFT)
    drawn = cv2.addWeighted(drawn, share := rng.uniform(0.25, 1), image, 1 - share, 0)
    for colour in colours[1 : rng.integers(2, 6)]:
        if rng.random() < 0.5:
            corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * rng.uniform(0.1, 0.6, 2)
        else:
            corners = rng.uniform(-0.6, 0.6, (rng.integers(3, 7), 2))
        points = middle + size * (corners + rng.normal(0, 0.2, 2))
        cv2.fillPoly(drawn, [_fixed_point(points)], colour, cv2.LINE_AA, _SHIFT)
    # Only what was drawn is softened, as a lens would.
    change = cv2.GaussianBlur(
        cv2.subtract(drawn, image, dtype=cv2.CV_16S), (5, 5), rng.uniform(0.5, 1.2)
    )
    return cv2.add(image, change, dtype=cv2.CV_8U)


def _fixed_point(points: np.ndarray) -> np.ndarray:
    return (points * 2**_SHIFT).astype(np.int32)
