"""YOLO labels: a text file a picture, in fractions of the picture's size."""

import re
from pathlib import Path

import numpy as np

from tectum.errors import TectumError
from tectum.files.folders import entries
from tectum.files.tables.cells import is_number
from tectum.files.tables.dialect import COMMENT
from tectum.video.data.images import image_files, image_size
from tectum.video.data.labels.boxes import Boxes, enclose
from tectum.video.data.labels.class_names import read_class_names

_NAME_FILES = ("classes.txt", "*.names", "data*.yaml", "data*.yml")
# Tools let a box stick out of its picture a little. Pixels would be far larger.
_MAX_FRACTION = 2


def pictures_folder(folder: Path) -> Path | None:
    """Where the pictures of a folder of labels are: in it, or with `images` for `labels`."""
    stems = {path.stem for path in entries(folder)[1] if path.suffix.lower() == ".txt"}
    parts, places = folder.absolute().parts, [folder]
    places += [
        Path(*parts[:index], "images", *parts[index + 1 :])
        for index in reversed(range(len(parts)))
        if parts[index] == "labels"
    ]
    for place in places if stems else ():
        if place.is_dir() and any(path.stem in stems for path in image_files(place)):
            return place
    return None


def read(folder: Path) -> Boxes:
    pictures = pictures_folder(folder)
    if pictures is None:
        raise TectumError(
            f"{folder} has no YOLO labels with pictures of the same names, in it or in an images "
            "folder beside it. Name a file of boxes, or such a folder."
        )
    files, names = image_files(pictures), _class_names(folder)
    texts = {path.stem: path for path in entries(folder)[1] if path.suffix.lower() == ".txt"}
    parts = [
        box
        for index, picture in enumerate(files)
        if picture.stem in texts
        for box in _boxes(texts[picture.stem], index, image_size(picture), names)
    ]
    return Boxes.concatenate(parts).for_images([path.name for path in files])


def _class_names(folder: Path) -> list[str] | None:
    for place in (folder, *folder.absolute().parents[:2]):
        for pattern in _NAME_FILES:
            for path in sorted(place.glob(pattern)):
                if not path.name.startswith("."):
                    return read_class_names(path)
    return None


def _boxes(path: Path, frame: int, size: tuple[int, int], names: list[str] | None) -> list[Boxes]:
    lines = enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1)
    return [
        _box(line.split(), f"{path}, line {number}", frame, size, names)
        for number, line in lines
        if line.strip() and not re.match(COMMENT, line)
    ]


def _box(
    cells: list[str], place: str, frame: int, size: tuple[int, int], names: list[str] | None
) -> Boxes:
    """A class, then a centre and a size, or the points of an outline, then perhaps a score."""
    if wrong := [cell for cell in cells if not is_number(cell)]:
        raise TectumError(
            f"{place}: a value is {wrong[0][:40]!r}, but must be a number. Correct the row."
        )
    kind, *values = (float(cell.replace(",", ".")) for cell in cells)
    score = values.pop() if len(values) % 2 else 1
    points = np.reshape(values, (-1, 2))
    is_box = len(points) == 2
    if len(points) < 2 or np.abs(points).max() > _MAX_FRACTION or (is_box and points[1].min() < 0):
        raise TectumError(
            f"{place}: a YOLO label is a class, then a centre and a size as fractions of the "
            "picture. Correct the row."
        )
    if not kind.is_integer() or kind < 0 or (names and kind >= len(names)):
        raise TectumError(f"{place}: there is no class {kind:g}. Correct it, or the class names.")
    points, angle = points * size, np.zeros(1)
    if is_box:
        xywh = np.concatenate([points[0] - points[1] / 2, points[1]])
    elif len(points) == 4:
        xywh, angle = enclose(points[None])
    else:
        xywh = np.concatenate([points.min(axis=0), np.ptp(points, axis=0)])
    label = names[int(kind)] if names else str(int(kind))
    return Boxes(frame, xywh.round(6), label, angle, score)
