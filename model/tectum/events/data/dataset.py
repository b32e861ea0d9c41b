"""Labelled event recordings: a folder with a folder per class."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np

from tectum.errors import TectumError
from tectum.events.data.boxes import EventBoxes, is_box_file, pair_boxes, read_boxes
from tectum.events.formats.detect import SUFFIXES, TEXT_SUFFIXES, suffix_of
from tectum.events.formats.source import NoEvents
from tectum.events.recording import Recording, open_recording
from tectum.events.stream import Sensor
from tectum.files.folders import entries, walk
from tectum.progress import say, track

_PART = re.compile(r"(?:.*[-_ ])?(train|test)(?:ing)?(?:[-_ ]?set)?", re.IGNORECASE)
_PROSE = re.compile(r"read_?me|licen[cs]e|notes?$", re.IGNORECASE)


@dataclass
class Dataset:
    """`labels[i]` is the index in `classes` of `recordings[i]`, and `box_files[i]` its boxes."""

    folder: Path
    classes: tuple[str, ...]
    recordings: list[Recording]
    labels: np.ndarray
    box_files: Sequence[Path | EventBoxes | None]

    @property
    def files_sensor(self) -> Sensor | None:
        """The size that the files state, if they state one."""
        stated = {recording.source.sensor for recording in self.recordings} - {None}
        return stated.pop() if len(stated) == 1 else None

    def sensor(self) -> Sensor:
        """The given or stated size, or else the extent of all events, which takes a pass."""
        known = {r.sensor: r.path for r in self.recordings if r.sensor}
        if len(known) > 1:
            (one, one_path), (other, other_path), *_ = known.items()
            raise TectumError(
                f"{one_path} is from a {one} sensor, and {other_path} from a {other} one. "
                "Use recordings of one camera, or give a --sensor that covers both."
            )
        sensor = next(iter(known), None) or self._extent()
        for recording in self.recordings:
            recording.sensor = sensor
        return sensor

    def _extent(self) -> Sensor:
        x_max = y_max = 0
        for recording in track(self.recordings, "Finding the sensor size", len(self.recordings)):
            for events in recording.chunks():
                x_max, y_max = max(x_max, events["x"].max()), max(y_max, events["y"].max())
        sensor = Sensor(int(x_max) + 1, int(y_max) + 1)
        say(f"The files give no sensor size. Using their extent, {sensor}; --sensor sets another.")
        return sensor

    def for_model(
        self, classes: Sequence[str], sensor: Sensor, files_sensor: Sensor | None = None
    ) -> "Dataset":
        """This set as input to a model, with labels that index the model's `classes`."""
        if unknown := [name for name in self.classes if name not in classes]:
            raise TectumError(
                f"{self.folder} has the class {unknown[0]!r}, which the model does not know. "
                f"Its classes are {', '.join(classes)}."
            )
        return replace(
            self,
            classes=tuple(classes),
            recordings=[recording.for_model(sensor, files_sensor) for recording in self.recordings],
            labels=np.array([classes.index(name) for name in self.classes])[self.labels],
        )

    def boxes(self, index: int) -> EventBoxes | None:
        boxes = self.box_files[index]
        return read_boxes(boxes) if isinstance(boxes, Path) else boxes


def open_dataset(
    folder: str | Path,
    part: Literal["train", "test"],
    *,
    sensor: Sensor | str | None = None,
    columns: str | None = None,
    time_unit: str | None = None,
) -> Dataset:
    """Find the recordings and read their headers. The options are those of `open_recording`.

    `part` chooses between the halves of a published set, if `folder` holds both.
    """
    root, class_folders = _class_folders(Path(folder), part)
    if root != Path(folder):
        say(f"Using {root} as the {'training' if part == 'train' else 'test'} data.")
    opener = partial(open_recording, sensor=sensor, columns=columns, time_unit=time_unit)
    names = [_class_name(class_folder) for class_folder in class_folders]
    classes = tuple(dict.fromkeys(names))
    found = [_recordings(class_folder, opener) for class_folder in class_folders]
    recordings, box_files = zip(*chain.from_iterable(found), strict=True)
    labels = np.repeat([classes.index(name) for name in names], [len(own) for own in found])
    return Dataset(root, classes, list(recordings), labels, list(box_files))


def data_files(folder: Path) -> Iterator[Path]:
    """The recordings and the boxes of every part of a data set."""
    paths = (path for place, files in walk(folder) if place != folder for path in files)
    return (path for path in paths if _may_be_recording(path) or is_box_file(path))


def _class_name(folder: Path) -> str:
    """macOS stores accents as separate characters, so two folders may have the same name."""
    shown = os.fsencode(folder.name).decode(errors="backslashreplace")
    if shown != folder.name:
        raise TectumError(
            f"The name of the class folder {folder.with_name(shown)} is not UTF-8. Rename it."
        )
    return unicodedata.normalize("NFC", folder.name)


def _class_folders(root: Path, part: str) -> tuple[Path, list[Path]]:
    folders = [f for f in entries(root)[0] if not f.name.lower().endswith("annotations")]
    if not folders:
        raise TectumError(
            f"{root} has no class folders. Put the recordings of each class in a folder of that "
            "name, and give the folder that holds those."
        )
    # A class may be called "train" too, but then it holds recordings.
    halves = {
        named[1].lower(): folder
        for folder in folders
        if (named := _PART.fullmatch(folder.name)) and _holds_only_folders(folder)
    }
    if len(halves) == 2:
        return _class_folders(halves[part], part)
    # Unpacking an archive often adds a level.
    if len(folders) == 1 and _holds_only_folders(folders[0]) and not folders[0].is_symlink():
        return _class_folders(folders[0], part)
    return root, folders


def _holds_only_folders(folder: Path) -> bool:
    folders, files = entries(folder)
    return bool(folders) and not any(map(_may_be_recording, files))


def _may_be_recording(path: Path) -> bool:
    suffix = suffix_of(path)
    is_prose = suffix in TEXT_SUFFIXES and _PROSE.match(path.stem)
    return suffix in SUFFIXES and not is_prose and not is_box_file(path)


def _recordings(
    folder: Path, opener: Callable[[Path], Recording]
) -> list[tuple[Recording, Path | None]]:
    """Each with its file of boxes, if it has one."""
    recordings, box_files, strays = [], [], {}
    for _, files in walk(folder):
        here = []
        for path in filter(_may_be_recording, files):
            try:
                here.append(opener(path))
            except NoEvents as error:
                strays[path] = error
        recordings += here
        box_files += pair_boxes([recording.path for recording in here], files)
    # Other text is a stray among binary recordings, but a damaged recording among its own kind.
    kinds = {recording.path.suffix for recording in recordings} if strays else set()
    for path, problem in strays.items():
        if suffix_of(path) not in TEXT_SUFFIXES or path.suffix in kinds or not recordings:
            raise problem
        say(f"Skipping {path}, which holds no events.")
    if not recordings:
        raise TectumError(
            f"The class folder {folder} is empty of recordings ({', '.join(SUFFIXES)}). "
            "Add some, or remove it."
        )
    return list(zip(recordings, box_files, strict=True))
