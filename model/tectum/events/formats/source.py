"""What a format tells about a file, and the parts that several decoders share."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tectum.errors import TectumError
from tectum.events.stream import MAX_SIDE, Sensor
from tectum.progress import say_once

MAX_HEADER_BYTES = 16 << 20
MAX_PACKET_BYTES = 256 << 20
# Records decoded at a time: few enough that their temporaries stay in the processor's cache.
BLOCK_RECORDS = 1 << 16
# A coordinate that no sensor has. Decoders use it for addresses that do not fit an event.
OFF_SENSOR = 0xFFFF


class Hints(NamedTuple):
    """What the user says about files that don't say it themselves."""

    columns: str | None = None
    time_unit: str | None = None


class Source(NamedTuple):
    """A file whose header has been read.

    `decode` takes the sensor in force and yields EVENT arrays, which may hold events outside it.
    """

    format: str
    sensor: Sensor | None
    decode: Callable[[Sensor | None], Iterator[np.ndarray]]


class NoEvents(TectumError):
    """The file holds nothing that looks like events."""


def checked_sensor(width: int | str, height: int | str, origin: object) -> Sensor:
    sides = [str(side).strip() for side in (width, height)]
    if not all(side.isdecimal() and len(side) < 9 and 0 < int(side) <= MAX_SIDE for side in sides):
        raise TectumError(
            f"{origin} gives a sensor of {sides[0]:.20}x{sides[1]:.20}. "
            f"Each side must be 1 to {MAX_SIDE} pixels."
        )
    return Sensor(int(sides[0]), int(sides[1]))


def damaged(path: Path, byte: int, problem: object) -> TectumError:
    return TectumError(f"{path} is damaged at byte {byte}: {problem}. Copy it again.")


def say_cut(path: Path, place: str) -> None:
    say_once(f"{path} is cut short at {place}. The whole events before that are used.")


def records(path: Path, offset: int, record: np.dtype) -> Iterator[np.ndarray]:
    """The fixed-size records from `offset` to the end of the file, in blocks."""
    with path.open("rb") as file:
        file.seek(offset)
        while block := file.read(BLOCK_RECORDS * record.itemsize):
            whole, spare = divmod(len(block), record.itemsize)
            if whole:
                yield np.frombuffer(block, record, whole)
            if spare:
                say_cut(path, f"byte {file.tell() - spare}, in mid-record")


class WrappingClock:
    """Extends unsigned 32-bit times to 64 bits. Only a step of over half the range is a wrap."""

    _HALF = 1 << 31
    _LEAP_US = 1 << 24

    def __init__(self, path: Path) -> None:
        self._path = path
        self._count = 0
        self._last: int | None = None
        self._wraps = 0

    def extend(self, stamps: np.ndarray) -> np.ndarray:
        t_us = stamps.astype(np.int64)
        if not len(t_us):
            return t_us
        last = int(t_us[0]) if self._last is None else self._last
        self._last = int(t_us[-1])
        self._count += len(t_us)
        if max(last, int(t_us.max())) - min(last, int(t_us.min())) <= self._LEAP_US:
            return t_us + (self._wraps << 32) if self._wraps > 0 else t_us
        # A late event from before a wrap steps back over it, and the next one forward again.
        steps = np.diff(t_us, prepend=last)
        is_leap_back = (steps >= -self._HALF) & (steps < -self._LEAP_US)
        if np.count_nonzero(is_leap_back) > max(8, len(steps) // 8):
            raise TectumError(
                f"{self._path} is damaged, or not what its header says: near event "
                f"{self._count - len(steps) + is_leap_back.argmax()}, its times turn to noise."
            )
        wraps = self._wraps + np.cumsum((steps < -self._HALF).astype(int) - (steps > self._HALF))
        self._wraps = int(wraps[-1])
        return t_us + (np.maximum(wraps, 0) << 32)


def is_disordered(times: np.ndarray) -> bool:
    """Whether `times` fall too often to be a camera's. Random numbers fall every other step."""
    return int(np.count_nonzero(times[1:] < times[:-1])) > max(2, len(times) // 4)
