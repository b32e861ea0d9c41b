"""Tectum's own `boxes.csv`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tectum.files.folders import natural_key
from tectum.files.tables import Table
from tectum.video.data.labels.boxes import Boxes

COLUMNS = ("frame", "x", "y", "w", "h", "label", "score")
EXTRAS = ("angle", "ignore", "track")


def read(table: Table) -> Boxes:
    images = None
    if "image" in table and "frame" not in table:
        names = table.texts("image")
        table.require(names != "", "image is empty")
        is_sum = np.array([name.lower().rstrip(":") in ("total", "sum") for name in names], bool)
        table.require(~is_sum, "a row of totals is no box")
        images = sorted(set(names), key=natural_key)
        index_of = {name: index for index, name in enumerate(images)}
        frame = np.array([index_of[name] for name in names], np.int64)
    else:
        frame = table.integers("frame")
        table.require(frame >= 0, "frames count from 0")
    return Boxes(
        frame,
        table.boxes(),
        table.labels("label"),
        table.numbers("angle", 0),
        table.numbers("score", 1),
        table.flags("ignore"),
        table.integers("track", -1),
        images,
    )


def columns(images: Sequence[str] | None) -> tuple[str, ...]:
    return "frame" if images is None else "image", *COLUMNS[1:]


def rows(boxes: Boxes, images: Sequence[str] | None) -> dict[str, Any]:
    columns = {name: getattr(boxes, name) for name in ("frame", "label", "score", *EXTRAS)}
    if images is not None:
        columns["image"] = np.array([images[index] for index in boxes.frame], object)
    return columns | dict(zip("xywh", boxes.xywh.T, strict=True))
