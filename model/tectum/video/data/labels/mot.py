"""MOTChallenge's `gt.txt` and result files, which count frames and pixels from 1."""

from pathlib import Path
from typing import Any

import numpy as np

from tectum.files.tables import Table
from tectum.files.tables.dialect import Dialect
from tectum.overlap import upright
from tectum.video.data.labels.boxes import Boxes
from tectum.video.data.labels.class_names import read_class_names

COLUMNS = ("frame", "id", "x", "y", "w", "h", "conf", "world_x", "world_y", "world_z")
_TRUTH_COLUMNS = (*COLUMNS[:7], "class", "visibility")
WIDTHS = (len(_TRUTH_COLUMNS), len(COLUMNS))
# The classes of MOT16 and later, from 1.
_CLASSES = (
    "person",
    "person on vehicle",
    "car",
    "bicycle",
    "motorbike",
    "non-motorised vehicle",
    "static person",
    "distractor",
    "occluder",
    "occluder on the ground",
    "full occluder",
    "reflection",
    "crowd",
)


def read(dialect: Dialect) -> Boxes:
    has_classes = dialect.width == len(_TRUTH_COLUMNS)
    table = Table(dialect, _TRUTH_COLUMNS if has_classes else COLUMNS)
    frame, xywh, conf = table.integers("frame"), table.boxes(), table.numbers("conf")
    table.require(frame >= 1, "MOTChallenge counts frames from 1")
    xywh[:, :2] = (xywh[:, :2] - 1).round(9)
    labels = _labels(table.integers("class"), dialect.path) if has_classes else _CLASSES[0]
    score = np.where(conf == 0, 1, conf)
    return Boxes(frame - 1, xywh, labels, None, score, conf == 0, table.integers("id"))


def _labels(classes: np.ndarray, path: Path) -> list[str]:
    listed = path.with_name("labels.txt")  # Annotation tools export their own classes so.
    names = dict(enumerate(read_class_names(listed) if listed.is_file() else _CLASSES, 1))
    return [names.get(abs(number), str(number)) for number in classes.tolist()]  # -1 is unset.


def rows(boxes: Boxes) -> dict[str, Any]:
    """The format has no class and no angle, so a turned box becomes the upright one around it."""
    xywh = np.add(upright(boxes.corners()), (1, 1, 0, 0)).round(9)
    # A confidence of 0 would mean "ignore".
    conf = np.where(boxes.ignore, 0, np.where(boxes.score == 0, 1e-9, boxes.score))
    unset = np.full((3, len(boxes)), -1)
    values = (boxes.frame + 1, boxes.track, *xywh.T, conf, *unset)
    return dict(zip(COLUMNS, values, strict=True))
