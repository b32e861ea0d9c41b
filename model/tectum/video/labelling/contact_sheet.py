"""One picture of many frames with their boxes, for a person to check."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from tectum.video.classify.linking import Objects
from tectum.video.data.labels import Boxes
from tectum.video.outputs.drawing import annotated

PICTURES, _COLUMNS, _CELL = 20, 4, (560, 420)


def thumbnail(image: np.ndarray) -> tuple[np.ndarray, float]:
    """`image` in the corner of a cell of the sheet, and its scale."""
    scale = min(np.divide(_CELL, image.shape[1::-1]))
    size = np.clip(np.multiply(image.shape[1::-1], scale).astype(int), 1, _CELL)
    small = cv2.resize(image, size.tolist(), interpolation=cv2.INTER_AREA)
    return np.pad(small, ((0, _CELL[1] - size[1]), (0, _CELL[0] - size[0]), (0, 0))), scale


def cell(
    small: tuple[np.ndarray, float], title: str, boxes: Boxes, classes: Sequence[str]
) -> np.ndarray:
    """Boxes that training will ignore are thin and grey."""
    (image, scale), kept = small, boxes[~boxes.ignore]
    for box in (boxes.xywh[boxes.ignore] * scale).round().astype(int).tolist():
        cv2.rectangle(image, box, (190, 190, 190))
    labels = np.array([classes.index(name) for name in kept.label], int)
    image = annotated(image, Objects(kept.xywh * scale, labels, kept.score, kept.track), classes)
    for colour, weight in ((0, 0, 0), 3), ((255, 255, 255), 1):
        cv2.putText(image, title, (4, _CELL[1] - 6), cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, weight)
    return image


def write_sheet(path: Path, cells: Sequence[np.ndarray]) -> None:
    columns = min(len(cells), _COLUMNS)
    cells = [*cells, *[np.zeros_like(cells[0])] * (-len(cells) % columns)]
    rows = [np.hstack(cells[at : at + columns]) for at in range(0, len(cells), columns)]
    path.write_bytes(cv2.imencode(".jpg", np.vstack(rows))[1].tobytes())
