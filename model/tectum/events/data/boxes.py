"""Where the objects are in an event recording: `boxes.csv`, or Prophesee's or N-Caltech101's."""

import re
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError

import numpy as np

from tectum.errors import TectumError
from tectum.events.data.spans import class_names_near
from tectum.files.tables import read_table, write_table

_COLUMNS = ("t_us", "x", "y", "w", "h", "label")
ANNOTATION = re.compile(r"annotation_\d+\.bin")


@dataclass(frozen=True, eq=False)
class EventBoxes:
    """Rows in order of time. Those of one time hold until the next time that has rows.

    The first ones also hold before their time. A box of no size says that the object has left.
    """

    t_us: np.ndarray
    xywh: np.ndarray
    label: np.ndarray

    def __len__(self) -> int:
        return len(self.t_us)

    def __getitem__(self, rows: slice | np.ndarray) -> EventBoxes:
        return EventBoxes(self.t_us[rows], self.xywh[rows], self.label[rows])

    @property
    def is_shown(self) -> np.ndarray:
        return self.xywh[:, 2:].min(axis=1) > 0

    def in_force(self, t_us: int) -> EventBoxes:
        """The boxes that are shown at one time."""
        _, first, last = self._in_force(np.array(t_us), None)
        rows = self[int(first) : int(last) + 1]
        return rows[rows.is_shown]

    def at(self, t_us: np.ndarray, label: str | None = None) -> np.ndarray:
        """The last box in force at each time, as (times, 4). NaN where there is none."""
        rows, _, last = self._in_force(t_us, label)
        if not len(rows):
            return np.full((*np.shape(t_us), 4), np.nan)
        return np.where((rows[:, 2:] > 0).all(axis=1, keepdims=True), rows, np.nan)[last]

    def contains(
        self, t_us: np.ndarray, x: np.ndarray, y: np.ndarray, label: str | None = None
    ) -> np.ndarray:
        """Whether each point lies in any box in force at its time."""
        rows, first, last = self._in_force(t_us, label)
        inside = np.zeros(np.shape(t_us), bool)
        for back in range(np.max(last - first, initial=0) + 1 if len(rows) else 0):
            left, top, w, h = rows[np.maximum(last - back, first)].T
            inside |= (left <= x) & (x < left + w) & (top <= y) & (y < top + h)
        return inside

    def _in_force(
        self, t_us: np.ndarray, label: str | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The boxes of `label`, and the first and the last of them in force at each time."""
        chosen = slice(None) if label is None else self.label == label
        times = self.t_us[chosen]
        last = np.searchsorted(times, np.maximum(t_us, times[0] if len(times) else 0), "right") - 1
        first = np.searchsorted(times, times)[last] if len(times) else last
        return self.xywh[chosen], first, last


def read_boxes(path: str | Path) -> EventBoxes:
    path = Path(path)
    if ANNOTATION.fullmatch(path.name):
        return read_annotation(path, path.parent.name)
    if path.suffix.lower() == ".npy":
        return _read_prophesee(path)
    table = read_table(path, _COLUMNS)
    t_us = table.integers("t_us")
    order = np.argsort(t_us, kind="stable")
    return EventBoxes(t_us[order], table.boxes()[order], table.labels("label")[order])


def _read_prophesee(path: Path) -> EventBoxes:
    """It has no row for a time without objects. So a box ends when the next label is overdue."""
    try:
        rows = np.load(path)
        t_us = rows["ts" if "ts" in (rows.dtype.names or ()) else "t"].astype(np.int64)
        xywh, numbers = np.stack([rows[name] for name in "xywh"], 1), rows["class_id"].tolist()
    except (ValueError, IndexError, EOFError, TypeError, SyntaxError, TokenError) as error:
        raise TectumError(
            f"{path} is not an array of Prophesee's boxes, with t, x, y, w, h and class_id "
            f"({error})."
        ) from error
    if not np.isfinite(xywh).all():
        raise TectumError(f"{path} has a box that is not a number. Remove it.")
    names, times = class_names_near(path.parent), np.unique(t_us)
    labels, gaps = [names.get(str(number), str(number)) for number in numbers], times[:0]
    if len(times) > 2:
        overdue_us = int(1.5 * np.median(np.diff(times)))
        gaps = (times + overdue_us)[np.diff(times, append=times[-1] + 2 * overdue_us) > overdue_us]
        gaps = np.append(gaps, times[:1] - overdue_us)
    boxes = EventBoxes(
        np.append(t_us, gaps),
        np.vstack([xywh, np.zeros((len(gaps), 4))]),
        np.array(labels + [""] * len(gaps), object),
    )
    return boxes[np.argsort(boxes.t_us, kind="stable")]


def write_boxes(path: str | Path, boxes: EventBoxes) -> None:
    with write_table(path, _COLUMNS) as write:
        write(dict(zip(_COLUMNS, (boxes.t_us, *boxes.xywh.T, boxes.label), strict=True)))


def read_annotation(path: Path, label: str) -> EventBoxes:
    """An N-Caltech101 annotation: int16 rows and columns, then the corners as x, y pairs."""
    words = np.fromfile(path, "<i2", 10)
    if len(words) < 10 or words[0] * int(words[1]) < 8 or 2 not in words[:2]:
        raise TectumError(
            f"{path} does not start with the four corners of a box, as an N-Caltech101 annotation "
            "does. Unpack it again."
        )
    corners = words[2:].reshape(4, 2).astype(float)
    xywh = np.concatenate([corners.min(axis=0), np.ptp(corners, axis=0)])
    return EventBoxes(np.zeros(1, np.int64), xywh[None], np.array([label]))
