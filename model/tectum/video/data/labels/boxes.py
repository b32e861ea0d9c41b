"""One table of boxes, for labels and for results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from tectum.files.tables.reading import MAX_PIXELS

_TYPES = {
    "frame": np.int64,
    "xywh": float,
    "label": object,
    "angle": float,
    "score": float,
    "ignore": bool,
    "track": np.int64,
    "pardon": np.int8,
}
_DEFAULTS = {"angle": 0.0, "score": 1.0, "ignore": False, "track": -1, "pardon": 0}


class Pardon(IntEnum):
    """Which false detections a box to ignore excuses. Training stays away from all such boxes."""

    INSIDE = 0  # Any that overlaps it, or lies mostly in it.
    MATCH = 1  # The one that matches it, as MOTChallenge's distractors do.
    NONE = 2


class Row(NamedTuple):
    """One box, as a reader makes it."""

    frame: int
    xywh: Sequence[float]
    label: str
    angle: float = 0.0
    score: float = 1.0
    ignore: bool = False
    track: int = -1


@dataclass(eq=False, init=False)
class Boxes:
    """A row a box. `frame` counts from 0, and indexes `images` if rows are keyed by file name.

    `xywh` is the top-left corner and the size in pixels, before the box turns about its centre
    by `angle`, in degrees clockwise on the screen. A `label` of "" gives no class.
    """

    frame: np.ndarray
    xywh: np.ndarray
    label: np.ndarray
    angle: np.ndarray
    score: np.ndarray
    ignore: np.ndarray
    track: np.ndarray
    pardon: np.ndarray
    images: tuple[str, ...] | None

    def __init__(
        self,
        frame: Any,
        xywh: Any,
        label: Any,
        angle: Any = None,
        score: Any = None,
        ignore: Any = None,
        track: Any = None,
        images: Sequence[str] | None = None,
        pardon: Any = None,
    ) -> None:
        """Each column but `xywh` may be one value for all rows."""
        self.xywh = np.asarray(xywh, float).reshape(-1, 4)
        self.images = None if images is None else tuple(images)
        given = zip(_TYPES, (frame, xywh, label, angle, score, ignore, track, pardon), strict=True)
        for name, values in given:
            if name != "xywh":
                column = np.empty(len(self.xywh), _TYPES[name])
                column[:] = _DEFAULTS[name] if values is None else values
                setattr(self, name, column)

    @classmethod
    def empty(cls) -> Boxes:
        return cls([], [], [])

    @classmethod
    def of_rows(cls, rows: Sequence[Row], images: Sequence[str] | None) -> Boxes:
        frame, xywh, label, angle, score, ignore, track = (
            zip(*rows, strict=True) if rows else [()] * 7
        )
        return cls(frame, xywh, label, angle, score, ignore, track, images)

    @classmethod
    def concatenate(cls, parts: Sequence[Boxes]) -> Boxes:
        """Rows of tables that share their frames or images."""
        images = next((part.images for part in parts if part.images is not None), None)
        columns = zip(*(part._columns() for part in (cls.empty(), *parts)), strict=True)
        return cls(**dict(zip(_TYPES, map(np.concatenate, columns), strict=True)), images=images)

    def _columns(self) -> list[np.ndarray]:
        return [getattr(self, name) for name in _TYPES]

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: Any) -> Boxes:
        """`rows` is a slice, a mask or an array of numbers."""
        part = object.__new__(Boxes)  # The columns need no checks, and scoring takes many parts.
        vars(part).update({name: getattr(self, name)[rows] for name in _TYPES}, images=self.images)
        return part

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Boxes) and all(
            map(np.array_equal, self._comparable(), other._comparable(), strict=True)
        )

    def _comparable(self) -> list[np.ndarray]:
        keys = self.frame if self.images is None else np.array(self.images, object)[self.frame]
        return [keys, *self._columns()[1:-1]]

    def corners(self) -> np.ndarray:
        """(N, 4, 2), clockwise from the corner that is top-left before the turn."""
        size = self.xywh[:, None, 2:]
        offsets = size * np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
        from_centre = offsets - size / 2
        turned = _turn(from_centre, np.radians(self.angle)[:, None])
        return self.xywh[:, None, :2] + offsets + (turned - from_centre)

    def by_frame(self) -> dict[int, Boxes]:
        """The boxes of each frame that has any, in order of frame."""
        return {frame: self[rows] for frame, rows in rows_by_value(self.frame).items()}

    def for_images(self, names: Sequence[str], places: Sequence[int] | np.ndarray) -> Boxes:
        """The boxes of image `i` as those of `names[places[i]]`. -1 leaves them out."""
        frame = np.asarray(places, np.int64)[self.frame]
        return replace(self, frame=frame, images=tuple(names))[frame >= 0]

    def renamed(self, rename: Mapping[str, str]) -> Boxes:
        """A class that gets no name becomes background."""
        new = {name: rename.get(name, name) for name in set(self.label)}
        labels = np.array([new[name] for name in self.label], object)
        return replace(self, label=labels)[(labels != "") | (self.label == "")]


def between_corners(left: float, top: float, right: float, bottom: float) -> Sequence[float]:
    """Raises a ValueError, for the reader to say where."""
    if not (
        left <= right and top <= bottom and max(map(abs, (left, top, right, bottom))) < MAX_PIXELS
    ):
        raise ValueError(f"a box can't reach from {left:g}, {top:g} to {right:g}, {bottom:g}")
    return left, top, right - left, bottom - top


def around_points(values: Sequence[float], *, may_turn: bool) -> tuple[Sequence[float], float]:
    """The box and the angle of an outline, given as x, y, x, y and so on. Only four points turn."""
    xs, ys = values[::2], values[1::2]
    upright = between_corners(min(xs), min(ys), max(xs), max(ys))
    if not np.isfinite(values).all():
        raise ValueError("a point is no number")
    if not may_turn or len(xs) != 4 or len(set(xs)) == len(set(ys)) == 2:
        return upright, 0.0
    xywh, angle = enclose(np.reshape(values, (1, 4, 2)))
    return xywh[0], angle[0]


def rows_by_value(column: np.ndarray) -> dict[int, np.ndarray]:
    """The rows that hold each value, in order of value."""
    order = np.argsort(column, kind="stable")
    values, starts = np.unique(column[order], return_index=True)
    return dict(zip(values.tolist(), np.split(order, starts)[1:], strict=True))


def enclose(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`xywh` and `angle` of the smallest box around each four points, given in any order."""
    # The smallest box has a side along two of the points. Of equals, an upright one is taken,
    # and then one along the first two points, which undoes `Boxes.corners`.
    sides = np.stack([corners[:, b] - corners[:, a] for a, b in combinations(range(4), 2)], axis=1)
    angles = np.pad(np.arctan2(sides[..., 1], sides[..., 0]), ((0, 0), (1, 0)))
    unturned = _turn(corners[:, None], -angles[..., None])
    low, size = unturned.min(axis=2), np.ptp(unturned, axis=2)
    areas = size.prod(axis=2)
    is_least = areas <= areas.min(axis=1, keepdims=True) * (1 + 1e-6)
    best = np.arange(len(corners)), is_least.argmax(axis=1)
    centre = _turn(low[best] + size[best] / 2, angles[best])
    xywh = np.concatenate([centre - size[best] / 2, size[best]], axis=1)
    return xywh.round(6), np.degrees(angles[best]).round(6)


def _turn(points: np.ndarray, radians: np.ndarray) -> np.ndarray:
    x, y, cos, sin = points[..., 0], points[..., 1], np.cos(radians), np.sin(radians)
    return np.stack([x * cos - y * sin, x * sin + y * cos], axis=-1)
