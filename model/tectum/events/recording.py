"""A recording: an event file of any format, read in chunks."""

import re
from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from tectum.errors import TectumError
from tectum.events.formats import detect
from tectum.events.formats.arrays import ArrayLayout
from tectum.events.formats.columns import US_PER_UNIT
from tectum.events.formats.source import Hints, Source, checked_sensor
from tectum.events.stream import EVENT, MAX_SIDE, Sensor, join_events
from tectum.progress import say_once

_CHUNK_EVENTS = 1 << 18
ANY_SENSOR = Sensor(MAX_SIDE, MAX_SIDE)


@dataclass
class Recording:
    """`sensor` is None if neither the file nor the user gives it.

    `dropped` counts events outside the sensor, and `out_of_order` those that are earlier than the
    one before them, which keep their place and their time. Both are of the latest pass.
    """

    path: Path
    sensor: Sensor | None
    source: Source
    dropped: int = 0
    out_of_order: int = 0

    @property
    def format(self) -> str:
        return self.source.format

    def chunks(self) -> Generator[np.ndarray]:
        """The events in the file's order, as EVENT arrays, none of them empty."""
        self.dropped = self.out_of_order = 0
        bounds, last_us = self.sensor or ANY_SENSOR, None
        for decoded in self.source.decode(self.sensor):
            events = inside(decoded, self.source.sensor or bounds)
            self.dropped += len(decoded) - len(events)
            if len(events):
                t_us = events["t_us"]
                self.out_of_order += int(np.count_nonzero(t_us[1:] < t_us[:-1]))
                self.out_of_order += int(last_us is not None and t_us[0] < last_us)
                last_us = t_us[-1]
                yield events
        where = f"the {self.source.sensor or self.sensor or 'largest'} sensor"
        if last_us is None and self.dropped:
            raise TectumError(
                f"{self.path}: all {self.dropped} events lie outside {where}. "
                "Check that it is from this camera, and see --sensor and --columns."
            )
        if last_us is None:
            raise TectumError(f"{self.path} holds no events. Record or copy it again.")
        if self.dropped:
            say_once(f"{self.path}: dropped {self.dropped} event(s) with no place on {where}.")

    def read(self) -> np.ndarray:
        chunks = list(self.chunks())
        return chunks[0] if len(chunks) == 1 else join_events(chunks)

    def for_model(self, sensor: Sensor, files_sensor: Sensor | None = None) -> Recording:
        """This recording as input to a model of `sensor`, trained on files of `files_sensor`."""
        check_fit(self.path, self.sensor, sensor, files_sensor)
        return replace(self, sensor=Sensor(*sensor))


def check_fit(
    origin: object, own: Sensor | None, sensor: Sensor, files_sensor: Sensor | None
) -> None:
    """Refuse input from an `own` sensor that is neither a model's nor that of its files."""
    sensor = Sensor(*sensor)
    if own not in (None, sensor, files_sensor and Sensor(*files_sensor)):
        remedy = "Train a model on recordings of this camera"
        if own and _holds(sensor, own):
            remedy += f", or add --sensor {sensor} to use it as the top-left of that sensor"
        raise TectumError(
            f"{origin} is from a {own} sensor, and the model is for {sensor}. {remedy}."
        )


Events = str | Path | np.ndarray | Callable[[], np.ndarray] | Recording


def open_recording(
    path: str | Path,
    *,
    sensor: Sensor | str | None = None,
    columns: str | None = None,
    time_unit: str | None = None,
) -> Recording:
    """Read a file's header. The options are for files that don't say.

    `columns` is an order such as "xytp", and `time_unit` one of "s", "ms", "us" and "ns".
    `sensor` may be larger than the one that the file states.
    """
    path = Path(path)
    given = None if sensor is None else parse_sensor(sensor)
    source = detect.probe(path, hints_of(columns, time_unit))
    return Recording(path, sensor_in_force(path, given, source.sensor), source)


def sensor_in_force(origin: object, given: Sensor | None, stated: Sensor | None) -> Sensor | None:
    if given and stated and not _holds(given, stated):
        raise TectumError(
            f"{origin} is from a {stated} sensor, which --sensor {given} does not cover. "
            "Leave the option out."
        )
    return given or stated


def recording_of(
    events: Events,
    name: str = "The array",
    *,
    sensor: Sensor | str | None = None,
    **hints: str | None,
) -> Recording:
    """A file, or an array as `as_events` takes it, as a recording. Messages call an array `name`.

    A function in the place of the array is called on each pass. `hints` are `open_recording`'s.
    """
    if isinstance(events, Recording):
        return events
    if isinstance(events, str | PathLike):
        return open_recording(events, sensor=sensor, **hints)
    source = Source("array", None, partial(_in_memory, events, hints))
    return Recording(Path(name), None if sensor is None else parse_sensor(sensor), source)


def _in_memory(events: Any, hints: Mapping[str, Any], _: object) -> Iterator[np.ndarray]:
    whole = as_events(np.asarray(events() if callable(events) else events), **hints)
    return (whole[start : start + _CHUNK_EVENTS] for start in range(0, len(whole), _CHUNK_EVENTS))


def as_events(
    array: np.ndarray,
    sensor: Sensor | None = None,
    *,
    columns: str | None = None,
    time_unit: str | None = None,
) -> np.ndarray:
    """An EVENT array from a structured array of faery or tonic, or one of shape (events, 4).

    Events outside `sensor`, if it is given, are left out.
    """
    if array.dtype != EVENT:
        layout = ArrayLayout.of(array, hints_of(columns, time_unit), "The array")
        array = layout.events(array, 0, "The array")
    return inside(array, Sensor(*sensor)) if sensor else array


def parse_sensor(sensor: Sensor | str) -> Sensor:
    sides = re.split("[xX\N{MULTIPLICATION SIGN}]", sensor) if isinstance(sensor, str) else sensor
    if len(sides) != 2:
        raise TectumError(f"--sensor {sensor} is no size. Write it as in --sensor 240x180.")
    return checked_sensor(sides[0], sides[1], "--sensor")


def hints_of(columns: str | None, time_unit: str | None) -> Hints:
    order = None if columns is None else re.sub("[ ,]", "", columns.lower())
    if order is not None and sorted(order.replace("_", "")) != sorted("txyp"):
        raise TectumError(
            f"--columns {columns} must name each of t, x, y and p once, as in --columns xytp. "
            "Write _ for a column to skip."
        )
    if time_unit is not None and time_unit not in US_PER_UNIT:
        raise TectumError(f"--time-unit {time_unit} is not one of {', '.join(US_PER_UNIT)}.")
    return Hints(order, time_unit)


def _holds(outer: Sensor, inner: Sensor) -> bool:
    return outer.width >= inner.width and outer.height >= inner.height


def inside(events: np.ndarray, sensor: Sensor) -> np.ndarray:
    x, y = events["x"], events["y"]
    if not len(events) or (x.max() < sensor.width and y.max() < sensor.height):
        return events
    return events.compress((x < sensor.width) & (y < sensor.height))
