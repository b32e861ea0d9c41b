"""COCO's JSON annotations, and its list of results."""

import json
import math
from pathlib import Path
from typing import Any

from tectum.errors import TectumError
from tectum.files.folders import natural_key
from tectum.files.tables.reading import MAX_PIXELS, check_size
from tectum.video.data.labels.boxes import Boxes, Row

# COCO's own training annotations take 450 MB.
_MAX_BYTES = 1 << 30
_BULKY = ("segmentation", "keypoints")


class NoBoxes(TectumError):
    """The file is COCO's, and holds captions or only a list of pictures."""


def read(path: Path, truth: Path | None = None) -> Boxes:
    """Crowds become regions to ignore. A bare list of results takes its ids from the `truth`."""
    content = _load(path)
    if isinstance(content, list):
        listed = _load(truth) if truth and truth.suffix.lower() == ".json" else None
        if not isinstance(listed, dict):
            raise NoBoxes(
                f"{path} is a bare list, as COCO's results are, and so only has the ids of "
                "pictures. Score it against the COCO file that names them."
            )
        content = listed | {"annotations": content}
    place, rows = "the top level", []
    try:
        # HIT-UAV has `annotation` and `filename`.
        annotations = list(content["annotations" if "annotation" not in content else "annotation"])
        if annotations and not any("bbox" in entry for entry in annotations):
            raise NoBoxes(f"{path} has annotations without boxes. Name COCO's `instances` file.")
        place = "categories"
        classes = {str(entry["id"]): str(entry["name"]) for entry in content["categories"]}
        place = "images"
        files = {
            str(entry["id"]): str(entry.get("filename") or entry["file_name"])
            for entry in content["images"]
        }
        images = sorted(set(files.values()), key=natural_key)
        index_of = {name: index for index, name in enumerate(images)}
        for number, entry in enumerate(annotations):
            place = f"annotations[{number}]"
            if len(box := [float(value) for value in entry["bbox"]]) == 5:
                raise ValueError(
                    "its bbox has an angle, of which COCO states no unit. Use VOC's or DOTA's form"
                )
            x, y, w, h = box
            score = float(entry.get("score", 1))
            if min(w, h) < 0 or not math.fsum(map(abs, (x, y, w, h, score))) < MAX_PIXELS:
                raise ValueError(f"the bbox {box} with the score {score}")
            ignore = bool(int(entry.get("iscrowd") or entry.get("ignore") or 0))
            frame = index_of[files[str(entry["image_id"])]]
            rows.append(Row(frame, box, classes[str(entry["category_id"])], 0, score, ignore))
    except (KeyError, TypeError, ValueError, OverflowError, AttributeError) as error:
        problem = f"{error} is not defined" if isinstance(error, KeyError) else error
        raise TectumError(
            f"{path}, {place}: {problem}. COCO labels need images, categories and annotations, "
            "each annotation with an image_id, a category_id and a bbox of x, y, w, h."
        ) from error
    return Boxes.of_rows(rows, images)


def _load(path: Path) -> Any:
    """Outlines are dropped as they are parsed, since they take most of the memory."""
    check_size(path, _MAX_BYTES)
    try:
        return json.loads(path.read_bytes(), object_hook=_without_outlines)
    except (ValueError, RecursionError) as error:
        raise TectumError(f"{path} is not JSON, or is cut short ({error}).") from error


def _without_outlines(entry: dict[str, Any]) -> dict[str, Any]:
    for name in _BULKY:
        entry.pop(name, None)
    return entry
