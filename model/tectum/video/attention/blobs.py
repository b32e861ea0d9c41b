"""From moving pixels to candidates: blobs, and the objects that a blob may hide."""

import cv2
import numpy as np

from tectum.integers import divide_up
from tectum.video.attention.regions import find_regions
from tectum_firmware.overlap import shares_inside, sizes

_MAX_PARTS = 5
_LARGEST_SPECK, _MOST_SPECKS, _SPECK_SHARE = 24, 200, 0.5


def find_blobs(foreground: np.ndarray, loose: bool) -> np.ndarray:
    """Boxes of a map of 0 and 1, heaviest first. `loose` bridges wider gaps.

    Differences of frames need that: they mark only the edges of a plain object.
    """
    side = 7 if loose else 3
    density = cv2.boxFilter(foreground, cv2.CV_32F, (side, side))
    found = find_regions(density, floor=0.2 if loose else 0.4, share=0)
    return found.boxes[np.argsort(-found.masses, kind="stable")]


def find_specks(specks: np.ndarray, blobs: np.ndarray) -> np.ndarray:
    """Boxes of the small movers in a map of 0 and 1 that no larger one of `blobs` holds."""
    density = cv2.boxFilter(specks, cv2.CV_32F, (5, 5))
    found = find_regions(density, floor=0.1, share=_SPECK_SHARE)
    boxes = found.boxes[np.argsort(-found.peaks - found.masses / 100, kind="stable")]
    boxes = boxes[sizes(boxes) <= _LARGEST_SPECK][:_MOST_SPECKS]
    return boxes[~(shares_inside(boxes, blobs) > 0.6).any(axis=1)]


def blob_parts(foreground: np.ndarray, blobs: np.ndarray, slimmest: float) -> np.ndarray:
    """Further hypotheses: objects side by side in a wide blob, or one behind another.

    `slimmest` is the width over height of the slimmest class.
    """
    parts = []
    for x, y, w, h in blobs.astype(int).tolist():
        columns = min(round(w / h / slimmest + 0.2), _MAX_PARTS)
        cuts = []
        if columns > 1:
            cuts = [(x + w * n // columns, y, divide_up(w, columns), h) for n in range(columns)]
        if h > w:
            short = 2 * h // 3
            cuts += [(x, y, w, short), (x, y + h - short, w, short)]
        for left, top, width, height in cuts:
            u, v, s, t = cv2.boundingRect(foreground[top : top + height, left : left + width])
            if s:
                parts.append((left + u, top + v, s, t))
    return np.array(parts, float).reshape(-1, 4)
