"""One table of boxes, for labels and for results."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import PureWindowsPath
from typing import Any

import numpy as np

from tectum.errors import TectumError

_TYPES = {
    "frame": np.int64,
    "xywh": float,
    "label": object,
    "angle": float,
    "score": float,
    "ignore": bool,
    "track": np.int64,
}
_DEFAULTS = {"angle": 0.0, "score": 1.0, "ignore": False, "track": -1}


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
    ) -> None:
        """Each column but `xywh` may be one value for all rows."""
        self.xywh = np.asarray(xywh, float).reshape(-1, 4)
        self.images = None if images is None else tuple(images)
        given = zip(_TYPES, (frame, xywh, label, angle, score, ignore, track), strict=True)
        for name, values in given:
            if name != "xywh":
                column = np.empty(len(self.xywh), _TYPES[name])
                column[:] = _DEFAULTS[name] if values is None else values
                setattr(self, name, column)

    @classmethod
    def empty(cls) -> "Boxes":
        return cls([], [], [])

    @classmethod
    def concatenate(cls, parts: Sequence["Boxes"]) -> "Boxes":
        """Rows of tables that share their frames or images."""
        images = next((part.images for part in parts if part.images is not None), None)
        columns = zip(*(part._columns() for part in (cls.empty(), *parts)), strict=True)
        return cls(**dict(zip(_TYPES, map(np.concatenate, columns), strict=True)), images=images)

    def _columns(self) -> list[np.ndarray]:
        return [getattr(self, name) for name in _TYPES]

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: Any) -> "Boxes":
        """`rows` is a slice, a mask or an array of numbers."""
        part = object.__new__(Boxes)  # The columns need no checks, and scoring takes many parts.
        vars(part).update({name: getattr(self, name)[rows] for name in _TYPES}, images=self.images)
        return part

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Boxes) and all(
            map(np.array_equal, self._comparable(), other._comparable())
        )

    def _comparable(self) -> list[np.ndarray]:
        keys = self.frame if self.images is None else np.array(self.images, object)[self.frame]
        return [keys, *self._columns()[1:]]

    def corners(self) -> np.ndarray:
        """(N, 4, 2), clockwise from the corner that is top-left before the turn."""
        size = self.xywh[:, None, 2:]
        offsets = size * np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
        from_centre = offsets - size / 2
        turned = _turn(from_centre, np.radians(self.angle)[:, None])
        return self.xywh[:, None, :2] + offsets + (turned - from_centre)

    def by_frame(self) -> dict[int, "Boxes"]:
        """The boxes of each frame that has any, in order of frame."""
        return {frame: self[rows] for frame, rows in rows_by_value(self.frame).items()}

    def for_images(self, names: Sequence[str]) -> "Boxes":
        """The same boxes, with `frame` as an index into `names`. Folders in a name are optional."""
        if self.images is None:
            return Boxes(**{name: getattr(self, name) for name in _TYPES}, images=names)
        index_of = {PureWindowsPath(_plain(name)).name: index for index, name in enumerate(names)}
        index_of |= {_plain(name): index for index, name in enumerate(names)}
        renumbered = np.zeros(len(self.images), np.int64)
        for used in np.unique(self.frame):
            name = _plain(self.images[used])
            found = index_of.get(name, index_of.get(PureWindowsPath(name).name))
            if found is None:
                raise TectumError(
                    f"There are boxes for {name!r}, but no such picture. "
                    "Correct the name, or remove its boxes."
                )
            renumbered[used] = found
        columns = {name: getattr(self, name) for name in _TYPES}
        return Boxes(**columns | {"frame": renumbered[self.frame]}, images=names)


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


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name)
