"""Frames with their objects drawn in."""

from collections.abc import Sequence

import cv2
import numpy as np

from tectum.video.classify.linking import Objects

# Okabe and Ito's colours, which stay apart for colour-blind readers, as BGR.
_COLOURS = ((0, 159, 230), (233, 180, 86), (66, 228, 240), (115, 158, 0), (167, 121, 204))
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def annotated(image: np.ndarray, objects: Objects, classes: Sequence[str]) -> np.ndarray:
    picture = image.copy()
    side = (picture.size / 3) ** 0.5
    weight, scale = max(round(side / 420), 1), max(side / 1700, 0.32)
    for box, label, score, track in zip(*objects, strict=True):
        x, y, w, h = box.round().astype(int).tolist()
        name = f"{classes[label]} #{track}" if track > 0 else classes[label]
        colour, text = _COLOURS[label % len(_COLOURS)], f"{name} {score:.2f}"
        cv2.rectangle(picture, (x, y, w, h), colour, weight)
        (width, height), _ = cv2.getTextSize(text, _FONT, scale, 1)
        left, top = min(x, picture.shape[1] - width - 2), max(y - height - 3, 0)
        cv2.rectangle(picture, (left, top, width + 2, height + 3), colour, cv2.FILLED)
        cv2.putText(picture, text, (left + 1, top + height), _FONT, scale, 0, 1, cv2.LINE_AA)
    return picture
