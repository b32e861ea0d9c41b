"""YOLO labels: a class, and then fractions of the picture's size. Also its `data.yaml`."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from tectum.errors import TectumError
from tectum.files.splits import Part, part_of
from tectum.files.tables.cells import is_number
from tectum.video.data.images import image_size
from tectum.video.data.labels.boxes import Row, around_points
from tectum.video.data.labels.class_names import read_class_names, read_yaml

# Tools let a box stick out of its picture a little. Pixels would be far larger.
MAX_FRACTION = 2
_LISTS_OF_NAMES = ("classes.txt", "*.names")
_SETTINGS = ("data*.yaml", "data*.yml", "*.yaml", "*.yml")
_RULE = "a YOLO label is a class, then a centre and a size as fractions of the picture"


def numbers(cells: Sequence[str]) -> list[float]:
    try:
        values = [float(cell.replace(",", ".")) for cell in cells]
    except ValueError:
        values = [math.nan]
    if not math.isfinite(sum(values)) or "_" in "".join(cells):  # Python reads 1_0 as a number.
        wrong = next((cell for cell in cells if not is_number(cell)), max(cells, key=len))
        raise ValueError(f"a value is {wrong[:40]!r}, but must be a number")
    return values


def is_settings(path: Path) -> bool:
    """Whether it is a YOLO data set's YAML file, and no other."""
    if path.suffix not in (".yaml", ".yml") or path.name[0] == "." or not path.is_file():
        return False
    with path.open("rb") as file:
        text = file.read(1 << 20).replace(b"\0", b"")
    return path.stem.startswith("data") or b"names:" in text


def split_places(path: Path) -> Iterator[tuple[Path, Part]]:
    """The folders of pictures and the lists of them that a YAML file names, with their parts."""
    settings, here = read_yaml(path), path.parent
    for key, value in settings.items():
        for entry in (value if isinstance(value, list) else [value]) if part_of(str(key)) else ():
            if not entry or not isinstance(entry, str) or entry in ("null", "~"):
                continue
            steps = Path(entry.replace("\\", "/")).parts
            # `path` is often that of another machine, and Roboflow writes a `../` too many.
            ways = [here / str(settings.get("path", "")) / Path(*steps)]
            ways += [here / Path(*steps[start:]) for start in (*range(1, len(steps)), 0)]
            ways.insert(1, here / Path(*(step for step in steps if step != "..")))
            if found := next(filter(Path.exists, ways), None):
                yield found, part_of(key) or "train"
            elif part_of(key) == "train":
                raise TectumError(
                    f"{path} says that the training pictures are in {entry}, which is not "
                    "there. Correct it."
                )


class Reader:
    """Reads the rows of one folder: boxes, turned boxes, outlines, and boxes with key points."""

    def __init__(self, folder: Path, stated: Path | None = None) -> None:
        """The names come from the `stated` YAML file, or else from the nearest that has any."""
        self._folder, self._size = folder, (0, 0)
        self._picture: Path | None = None
        places = folder, *folder.absolute().parents[:3]
        patterns = (*_LISTS_OF_NAMES, *_SETTINGS)
        near = [
            path for place in places for pattern in patterns for path in sorted(place.glob(pattern))
        ]
        near = [
            path
            for path in near
            if path.name[0] != "." and (path.suffix not in (".yaml", ".yml") or is_settings(path))
        ]
        near = [stated] if stated else near
        self._names = read_class_names(near[0]) if near else None
        settings = next((read_yaml(path) for path in near if is_settings(path)), {})
        self._has_points, self._is_stated = "kpt_shape" in settings, "task" in settings
        # Of the rows that were read as outlines: their lengths, and whether all could be key
        # points.
        self._lengths, self._may_be_points = set[int](), True

    def __call__(self, frame: int, cells: list[str], picture: Path) -> Row:
        kind, *values = numbers(cells)
        if not kind.is_integer() or kind < 0 or (self._names and kind >= len(self._names)):
            raise ValueError(f"there is no class {kind:g} among the names")
        # No fraction is 2, and a key point that can be seen has that as its third value.
        thirds = set(values[6::3]) if len(values) % 3 == 1 and len(values) > 9 else {3.0}
        if self._has_points or (thirds <= {0, 1, 2} and (2 in thirds or not self._is_stated)):
            values = values[:4]
        score = values.pop() if len(values) % 2 else 1
        if len(values) < 4 or max(map(abs, values)) > MAX_FRACTION:
            raise ValueError(_RULE)
        if self._picture is not picture:
            self._picture, self._size = picture, image_size(picture)
        pixels = [value * self._size[axis % 2] for axis, value in enumerate(values)]
        if len(values) > 4:
            self._note_outline(values)
            box, angle = around_points(pixels, may_turn=True)
        elif min(values[2:]) < 0:
            raise ValueError(_RULE)
        else:
            x, y, w, h = pixels
            box, angle = (x - w / 2, y - h / 2, w, h), 0.0
        label = self._names[int(kind)] if self._names else str(int(kind))
        return Row(frame, box, label, angle, score)

    def _note_outline(self, values: list[float]) -> None:
        self._lengths.add(len(values))
        for centre, size, points in (
            (values[0], values[2], values[4::2]),
            (values[1], values[3], values[5::2]),
        ):
            seen = [point for point in points if point] or [centre]
            is_inside = max(abs(point - centre) for point in seen) <= size / 2
            self._may_be_points &= is_inside and max(seen) - min(seen) > size / 3

    def check_meaning(self) -> None:
        """Refuse outlines that look just like boxes, each filled by as many key points."""
        if (
            self._may_be_points
            and len(self._lengths) == 1
            and max(self._lengths) > 8
            and not self._is_stated
        ):
            raise TectumError(
                f"The rows in {self._folder} may be outlines, or boxes followed by key points. "
                "Say which in data.yaml: `task: segment`, or `kpt_shape: "
                f"[{max(self._lengths) // 2 - 2}, 2]`."
            )
