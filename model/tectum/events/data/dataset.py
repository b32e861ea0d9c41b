"""Labelled event recordings, each of one class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tectum.errors import TectumError
from tectum.events.data.boxes import EventBoxes
from tectum.events.data.classes import Piece, pieces_of
from tectum.events.data.finding import find_recordings
from tectum.events.recording import Recording, open_recording
from tectum.events.stream import Sensor
from tectum.files.folders import natural_key
from tectum.files.splits import Purpose
from tectum.progress import say, track


@dataclass
class Dataset:
    """`labels[i]` is the index in `classes` of `recordings[i]`, and `boxes[i]` its boxes."""

    folder: Path
    classes: tuple[str, ...]
    recordings: list[Recording]
    labels: np.ndarray
    boxes: Sequence[EventBoxes | None]
    validation: Dataset | None = None

    @classmethod
    def of(cls, folder: Path, pieces: Sequence[Piece]) -> Dataset:
        if not pieces:
            raise TectumError(f"{folder} has no recording of any class. Check its labels.")
        recordings, names, boxes = zip(*pieces, strict=True)
        index_of = {name: at for at, name in enumerate(sorted(set(names), key=natural_key))}
        labels = np.array([index_of[name] for name in names])
        return cls(folder, tuple(index_of), list(recordings), labels, boxes)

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
    ) -> Dataset:
        """This set as input to a model, with labels that index the model's `classes`."""
        if unknown := [name for name in self.classes if name not in classes]:
            raise TectumError(
                f"{self.folder} has the class {unknown[0]!r}, which the model does not know. "
                f"Its classes are {', '.join(classes)}. --rename gives a class another name."
            )
        return replace(
            self,
            classes=tuple(classes),
            recordings=[recording.for_model(sensor, files_sensor) for recording in self.recordings],
            labels=np.array([classes.index(name) for name in self.classes])[self.labels],
        )


def open_dataset(
    folder: str | Path,
    purpose: Purpose,
    *,
    rename: Mapping[str, str] | None = None,
    known: Sequence[str] = (),
    **reading: Any,
) -> Dataset:
    """Find the recordings, and read their headers and labels. `reading` is for `open_recording`.

    `purpose` chooses among the parts, if the set has any. `known` are the classes of a model to
    test.
    """
    main, validation = find_recordings(Path(folder), purpose, partial(open_recording, **reading))
    dataset = Dataset.of(Path(folder), pieces_of(main, rename, known))
    held_out = pieces_of(validation, rename, dataset.classes) if validation else []
    if unknown := {piece.label for piece in held_out} - set(dataset.classes):
        say(f"Only the validation part has {', '.join(sorted(unknown))}. Leaving that out.")
    if held_out := [piece for piece in held_out if piece.label not in unknown]:
        dataset.validation = Dataset.of(Path(folder), held_out)
    return dataset
