"""Labels with a text file for each picture: YOLO, DOTA, VisDrone and KITTI. The rows tell."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from tectum.errors import TectumError
from tectum.files.tables.cells import is_number
from tectum.files.tables.dialect import COMMENT
from tectum.files.tables.reading import check_size
from tectum.files.text import read_text
from tectum.video.data.labels import yolo
from tectum.video.data.labels.boxes import Boxes, Row, around_points, between_corners

# By category. 0 is a region to ignore, and so is 11 in VisDrone's own scores.
VISDRONE_CLASSES = (
    *("", "pedestrian", "people", "bicycle", "car", "van", "truck", "tricycle"),
    *("awning-tricycle", "bus", "motor", "others"),
)
_SKIPPED = re.compile(rf"{COMMENT}|imagesource:|gsd:|[\s,;]*$")


def read(
    folder: Path, pictures: Sequence[Path], texts: Sequence[Path | None], settings: Path | None
) -> Boxes:
    """`texts` has each picture's file, if it has one. `settings` is their `data.yaml`."""
    rows, reader = [], None
    for frame, (picture, path) in enumerate(zip(pictures, texts, strict=True)):
        for number, line in enumerate(_lines(path) if path else (), 1):
            if _SKIPPED.match(line):
                continue
            # Commas part the cells, unless spaces do. Then they mark decimals.
            line = line.strip(" \t,;").replace('"', "")
            has_commas = "," in line and all("," in word[-1:] for word in line.split()[:-1])
            cells = line.replace("," if has_commas and ";" not in line else ";", " ").split()
            reader = reader or _reader_for(cells) or yolo.Reader(folder, settings)
            try:
                rows.append(reader(frame, cells, picture))
            except (ValueError, IndexError, OverflowError) as error:
                raise TectumError(f"{path}, line {number}: {error}. Correct the row.") from error
    if isinstance(reader, yolo.Reader):
        reader.check_meaning()
    boxes = Boxes.of_rows(rows, [picture.name for picture in pictures])
    return replace(boxes, xywh=boxes.xywh.round(6))


def _lines(path: Path) -> list[str]:
    check_size(path)
    return read_text(path).splitlines()


def _reader_for(cells: Sequence[str]) -> Callable[[int, list[str], Path], Row] | None:
    are_numbers = list(map(is_number, cells))
    if len(cells) > 8 and all(are_numbers[:8]) and not are_numbers[8]:
        return _dota
    if len(cells) in (15, 16) and not are_numbers[0] and all(are_numbers[1:]):
        return _kitti
    # YOLO's rows of eight would be fractions.
    if len(cells) == 8 and all(are_numbers) and max(yolo.numbers(cells[1:4])) > yolo.MAX_FRACTION:
        return _visdrone
    return None


def _dota(frame: int, cells: list[str], _: Path) -> Row:
    """Four corners, a class, and 1 if it is difficult or 2 if it is cut off."""
    if len(cells) < 9 or is_number(cells[8]):
        raise ValueError("a DOTA label is four corners, then a class")
    *words, difficulty = cells[8:] if is_number(cells[-1]) else (*cells[8:], "0")
    box, angle = around_points(yolo.numbers(cells[:8]), may_turn=True)
    return Row(frame, box, " ".join(words), angle, ignore=float(difficulty) > 0)


def _kitti(frame: int, cells: list[str], _: Path) -> Row:
    values, ignore = yolo.numbers(cells[1:]), cells[0] == "DontCare"
    if len(values) not in (14, 15):
        raise ValueError("a KITTI label is a class, then 14 numbers")
    return Row(
        frame, between_corners(*values[3:7]), cells[0] * (not ignore), 0, (*values, 1)[14], ignore
    )


def _visdrone(frame: int, cells: list[str], _: Path) -> Row:
    values = yolo.numbers(cells)
    if len(values) != 8 or values[5] not in range(len(VISDRONE_CLASSES)):
        raise ValueError("a VisDrone label is x, y, w, h, a score, a category to 11, and two more")
    x, y, w, h, score, category = values[:6]
    ignore = not score or category in (0, 11)
    box = between_corners(x, y, x + w, y + h)
    return Row(frame, box, VISDRONE_CLASSES[int(category)], 0, score or 1, ignore)
