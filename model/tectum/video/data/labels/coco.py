"""COCO's JSON annotations."""

import json
from pathlib import Path

import numpy as np

from tectum.errors import TectumError
from tectum.files.folders import natural_key
from tectum.files.tables.reading import MAX_PIXELS, check_size
from tectum.video.data.labels.boxes import Boxes

# COCO's own training annotations take 450 MB.
_MAX_BYTES = 1 << 30


def read(path: Path) -> Boxes:
    """Crowds become regions to ignore."""
    check_size(path, _MAX_BYTES)
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise TectumError(f"{path} is not JSON, or is cut short ({error}).") from error
    place, rows = "the top level", []
    try:
        annotations = list(content["annotations"])
        place = "categories"
        classes = {entry["id"]: str(entry["name"]) for entry in content["categories"]}
        place = "images"
        files = {entry["id"]: str(entry["file_name"]) for entry in content["images"]}
        images = sorted(set(files.values()), key=natural_key)
        index_of = {name: index for index, name in enumerate(images)}
        for number, entry in enumerate(annotations):
            place = f"annotations[{number}]"
            x, y, w, h = box = [float(value) for value in entry["bbox"]]
            score = float(entry.get("score", 1))
            if min(w, h) < 0 or not abs(x) + abs(y) + w + h + abs(score) < MAX_PIXELS:
                raise ValueError(f"the bbox {box} with the score {score}")
            ignore = bool(int(entry.get("iscrowd") or entry.get("ignore") or 0))
            frame = index_of[files[entry["image_id"]]]
            rows.append((frame, box, classes[entry["category_id"]], score, ignore))
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        problem = f"{error} is not defined" if isinstance(error, KeyError) else error
        raise TectumError(
            f"{path}, {place}: {problem}. COCO labels need images, categories and annotations, "
            "each annotation with an image_id, a category_id and a bbox of x, y, w, h."
        ) from error
    frames, boxes, labels, scores, ignored = zip(*rows, strict=True) if rows else [np.zeros(0)] * 5
    return Boxes(frames, boxes, labels, None, scores, ignored, None, images)
