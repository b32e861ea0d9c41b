"""The CSV files of DARPA's Neovision2 data: four corners a box."""

from typing import Any

import numpy as np

from tectum.files.tables import Table
from tectum.video.data.labels.boxes import Boxes, enclose

CORNERS = tuple(f"BoundingBox_{axis}{corner}" for corner in range(1, 5) for axis in "XY")
COLUMNS = (
    "Frame",
    *CORNERS,
    "ObjectType",
    "Occlusion",
    "Ambiguous",
    "Confidence",
    "SiteInfo",
    "Version",
)
_IGNORED_REGION = "DCR"


def read(table: Table) -> Boxes:
    frame, label = table.integers("Frame"), table.labels("ObjectType", "")
    table.require(frame >= 0, "frames count from 0")
    corners = np.stack([table.pixels(name) for name in CORNERS], axis=1)
    xywh, angle = enclose(corners.reshape(-1, 4, 2))
    ignore = label == _IGNORED_REGION
    label[ignore] = ""
    return Boxes(frame, xywh, label, angle, table.numbers("Confidence", 1), ignore)


def rows(boxes: Boxes) -> dict[str, Any]:
    kind = np.where(boxes.ignore, _IGNORED_REGION, boxes.label)
    no, blank, version = (np.full(len(boxes), text) for text in ("FALSE", "", "1.4"))
    corners = boxes.corners().reshape(-1, 8).round(9).T
    values = (boxes.frame, *corners, kind, no, no, boxes.score, blank, version)
    return dict(zip(COLUMNS, values, strict=True))
