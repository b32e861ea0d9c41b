"""Where the objects are in an event recording: `boxes.csv`, or an N-Caltech101 annotation."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tectum.errors import TectumError
from tectum.files.tables import read_table, write_table
from tectum.files.tables.dialect import is_gzipped

_COLUMNS = ("t_us", "x", "y", "w", "h", "label")
_ANNOTATION = re.compile(r"annotation_\d+\.bin")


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


def is_box_file(path: Path) -> bool:
    return _labelled_name(path) is not None or bool(_ANNOTATION.fullmatch(path.name.lower()))


def _labelled_name(path: Path) -> str | None:
    """The NAME of NAME.boxes.csv, and "" for boxes.csv."""
    named = re.fullmatch(r"(?:(.+)\.)?boxes\.csv(?:\.gz)?", _plain(path.name))
    return named and (named[1] or "")


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def pair_boxes(recordings: Sequence[Path], files: Sequence[Path]) -> list[Path | None]:
    """The file of boxes of each of a folder's recordings, among the folder's `files`.

    Where it is not clear which recording a table labels, it is refused.
    """
    tables = {name: path for path in files if (name := _labelled_name(path)) is not None}
    paired = [_own_table(recording, tables) or _annotation(recording) for recording in recordings]
    unboxed = [index for index, path in enumerate(paired) if path is None]
    if "" in tables and len(unboxed) > 1:
        one, other = (recordings[index] for index in unboxed[:2])
        raise TectumError(
            f"{tables['']} could label {one.name} or {other.name}. Give each recording boxes of "
            f"its own, named as in {one.stem}.boxes.csv."
        )
    if unboxed and (strays := set(tables.values()) - {*paired, tables.get("")}):
        raise TectumError(
            f"{min(strays)} is named after no recording, and {recordings[unboxed[0]].name} has no "
            "boxes. Rename the boxes, or remove them."
        )
    return [path or tables.get("") for path in paired]


def _own_table(recording: Path, tables: dict[str, Path]) -> Path | None:
    """For a.csv.gz, NAME may be a.csv.gz, a.csv or a."""
    names = [recording.name, recording.stem]
    names += [Path(recording.stem).stem] * is_gzipped(recording)
    return next((tables[name] for name in map(_plain, names) if name in tables), None)


def _annotation(recording: Path) -> Path | None:
    """Caltech101/CLASS/image_0001.bin has Caltech101_annotations/CLASS/annotation_0001.bin."""
    if not (number := re.fullmatch(r"image_(\d+)", recording.stem)):
        return None
    folder = recording.absolute().parent
    places = folder, folder.parent.parent / "Caltech101_annotations" / folder.name
    paths = (place / f"annotation_{number[1]}.bin" for place in places)
    return next((path for path in paths if path.is_file()), None)


def read_boxes(path: str | Path) -> EventBoxes:
    path = Path(path)
    if _ANNOTATION.fullmatch(path.name):
        return read_annotation(path, path.parent.name)
    table = read_table(path, _COLUMNS)
    t_us = table.integers("t_us")
    order = np.argsort(t_us, kind="stable")
    return EventBoxes(t_us[order], table.boxes()[order], table.labels("label")[order])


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
