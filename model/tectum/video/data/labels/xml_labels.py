"""Labels in XML: Pascal VOC's file for each picture, and CVAT's for a whole task."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from tectum.errors import TectumError
from tectum.files.tables.cells import FLAGS
from tectum.files.tables.reading import check_size
from tectum.video.data.labels.boxes import Boxes, Row, around_points, between_corners

_MAX_BYTES = 512 << 20
_CVAT_SHAPES = ("box", "ellipse", "polygon", "mask")


def read(path: Path) -> Boxes:
    """One file of either kind."""
    with _parsing(path) as elements:
        root = next(elements)[1]
        if root.tag == "annotations":
            return _cvat(elements, root)
    return read_voc([path])


def read_voc(files: Sequence[Path]) -> Boxes:
    """A picture has the name of its file, as in VOC's own code. `filename` is often out of date."""
    rows: list[Row] = []
    for frame, path in enumerate(files):
        with _parsing(path):
            root = ElementTree.fromstring(path.read_bytes())
            if root.tag != "annotation":
                raise ValueError(f"<{root.tag}> starts neither Pascal VOC's labels nor CVAT's")
            rows += (_voc_object(frame, each) for each in root.findall("object"))
    return Boxes.of_rows(rows, [path.stem for path in files])


@contextmanager
def _parsing(path: Path) -> Iterator[Iterator[tuple[str, Element]]]:
    check_size(path, _MAX_BYTES)

    def elements() -> Iterator[tuple[str, Element]]:
        with path.open("rb") as file:
            yield from ElementTree.iterparse(file, ("start", "end"))

    try:
        yield elements()
    except (ElementTree.ParseError, LookupError, ValueError, OverflowError) as error:
        problem = f"a shape lacks {error}" if isinstance(error, KeyError) else error
        raise TectumError(f"{path}: {problem}. Correct it, and save it as XML in UTF-8.") from error


def _voc_object(frame: int, element: Element) -> Row:
    """Corners are pixels that count from 1, and both belong to the box."""
    label, difficult = (element.findtext(name, "").strip() for name in ("name", "difficult"))
    ignore = bool(FLAGS.get(difficult.lower(), difficult == "1"))
    if (turned := element.find("robndbox")) is not None:  # roLabelImg's, in radians clockwise
        x, y, w, h, angle = _numbers(
            {each.tag: each.text or "" for each in turned}, "cx cy w h angle"
        )
        box = between_corners(x - w / 2, y - h / 2, x + w / 2, y + h / 2)
        return Row(frame, box, label, math.degrees(angle), 1, ignore)
    upright = element.find("bndbox")
    corners = {each.tag: each.text or "" for each in (() if upright is None else upright)}
    left, top, right, bottom = _numbers(corners, "xmin ymin xmax ymax")
    return Row(frame, between_corners(left - 1, top - 1, right, bottom), label, 0, 1, ignore)


def _numbers(texts: dict[str, str], names: str) -> list[float]:
    numbers = [float(texts[name]) for name in names.split()]
    if not all(map(math.isfinite, numbers)):
        raise ValueError(f"{names} must be numbers")
    return numbers


def _cvat(elements: Iterator[tuple[str, Element]], root: Element) -> Boxes:
    """An `image` has its shapes, and a `track` its shape in each frame. A subset is a folder."""
    rows, images, tasks = list[Row](), list[str](), set[str]()
    for event, element in elements:
        if event != "end" or element.tag not in ("image", "track"):
            continue
        shapes = [
            each for each in element if each.tag in _CVAT_SHAPES and each.get("outside") != "1"
        ]
        if element.tag == "image":
            rows += (_cvat_shape(each, len(images), each.attrib["label"], -1) for each in shapes)
            images.append("/".join(filter(None, (element.get("subset"), element.attrib["name"]))))
        else:
            label, track = element.attrib["label"], int(element.get("id", -1))
            rows += (_cvat_shape(each, int(each.attrib["frame"]), label, track) for each in shapes)
            tasks.add(element.get("task_id", ""))
        root.clear()  # So the memory does not grow with the file.
    if len(tasks) + bool(images) > 1:
        raise ValueError(
            "it has the tracks of several videos, or pictures too. Export each task alone"
        )
    return Boxes.of_rows(rows, None if tasks else images)


def _cvat_shape(shape: Element, frame: int, label: str, track: int) -> Row:
    texts = {"rotation": "0"} | shape.attrib
    if frame < 0:
        raise ValueError("frames count from 0")
    if shape.tag == "box":
        box = between_corners(*_numbers(texts, "xtl ytl xbr ybr"))
    elif shape.tag == "ellipse":
        x, y, rx, ry = _numbers(texts, "cx cy rx ry")
        box = between_corners(x - rx, y - ry, x + rx, y + ry)
    elif shape.tag == "mask":
        x, y, w, h = _numbers(texts, "left top width height")
        box = between_corners(x, y, x + w, y + h)
    else:
        points = [float(value) for value in texts["points"].replace(";", ",").split(",")]
        box = around_points(points, may_turn=False)[0]
    return Row(frame, box, label.strip(), _numbers(texts, "rotation")[0], track=track)
