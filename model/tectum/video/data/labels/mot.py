"""MOTChallenge's files, which count frames and pixels from 1, and VisDrone's, which look alike."""

from typing import Any

import numpy as np

from tectum.errors import TectumError
from tectum.files.tables import Table
from tectum.files.tables.dialect import Dialect
from tectum.video.data.labels.boxes import Boxes, Pardon
from tectum.video.data.labels.class_names import read_class_names
from tectum.video.data.labels.per_picture import VISDRONE_CLASSES
from tectum_firmware.overlap import upright

COLUMNS = ("frame", "id", "x", "y", "w", "h", "conf", "world_x", "world_y", "world_z")
_TRUTH_COLUMNS = (*COLUMNS[:7], "class", "visibility")
WIDTHS = range(7, len(COLUMNS) + 1)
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


# A detection that matches one of these is no mistake. MOT20 adds class 6.
_DISTRACTORS = (2, 7, 8, 12)


def read(dialect: Dialect, *, is_found: bool = False, is_visdrone: bool = False) -> Boxes:
    """Among boxes that were found, a confidence of 0 is only a low one."""
    path, has_classes = dialect.path, dialect.width == len(_TRUTH_COLUMNS)
    if dialect.width == 8:
        raise TectumError(
            f"{path} has 8 columns, and may be one picture's VisDrone labels or MOTChallenge's "
            "rows with a class. For VisDrone name its folder, and for MOTChallenge add a "
            "visibility of 1."
        )
    table = Table(dialect, _TRUTH_COLUMNS if has_classes else COLUMNS)
    frame, xywh, conf = table.integers("frame"), table.boxes(), table.numbers("conf")
    table.require(frame >= 1, "MOTChallenge counts frames from 1")
    ignore, pardon = (conf == 0) & (not is_found), np.full(len(table), Pardon.NONE)
    labels: Any = _CLASSES[0]
    if dialect.width == len(COLUMNS) and (is_visdrone or looks_like_visdrone(table)):
        category = table.integers("world_x")
        table.require(
            (category >= 0) & (category < len(VISDRONE_CLASSES)),
            "VisDrone's categories go from 0 to 11",
        )
        labels, pardon[:] = np.array(VISDRONE_CLASSES, object)[category], Pardon.INSIDE
        ignore |= np.isin(category, (0, 11))
    else:
        xywh[:, :2] = (xywh[:, :2] - 1).round(9)
    if has_classes:
        rule = "MOTChallenge's ninth column is a visibility up to 1, where UAVDT's is a class"
        table.require(table.numbers("visibility", 1) <= 1, rule)
        classes, listed = table.integers("class"), path.with_name("labels.txt")
        # Annotation tools export their own classes so, and mean a region by what they mark.
        names = dict(enumerate(read_class_names(listed) if listed.is_file() else _CLASSES, 1))
        labels = [
            names.get(abs(number), str(number)) for number in classes.tolist()
        ]  # -1 is unset.
        distractors = _DISTRACTORS + (6,) * ("MOT20" in str(path.absolute()))
        pardon[np.isin(classes, distractors)] = Pardon.MATCH
        pardon[:] = Pardon.INSIDE if listed.is_file() else pardon
    score = np.where(ignore & (conf == 0), 1, conf)
    return Boxes(frame - 1, xywh, labels, None, score, ignore, table.integers("id"), None, pardon)


def looks_like_visdrone(table: Table) -> bool:
    """Its last three columns are small counts. MOTChallenge's are -1, or a place in the world."""
    category, truncation, occlusion = (table.numbers(name, -1) for name in COLUMNS[7:])
    fits = (
        np.isin(category, range(12))
        & np.isin(truncation, (0, 1, 2))
        & np.isin(occlusion, (0, 1, 2))
    )
    return bool(fits.all() and category.any())


def rows(boxes: Boxes) -> dict[str, Any]:
    """The format has no class and no angle, so a turned box becomes the upright one around it."""
    xywh = np.add(upright(boxes.corners()), (1, 1, 0, 0)).round(9)
    # A confidence of 0 would mean "ignore".
    conf = np.where(boxes.ignore, 0, np.where(boxes.score == 0, 1e-9, boxes.score))
    unset = np.full((3, len(boxes)), -1)
    values = (boxes.frame + 1, boxes.track, *xywh.T, conf, *unset)
    return dict(zip(COLUMNS, values, strict=True))
