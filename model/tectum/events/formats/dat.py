"""Prophesee's DAT files, in which N-CARS is published."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from tectum.errors import TectumError
from tectum.events.formats.prophesee import Header, read_header
from tectum.events.formats.source import Hints, Source, WrappingClock, records
from tectum.events.stream import Sensor, make_events

_RECORD = np.dtype([("stamp", "<u4"), ("word", "<u4")])
_PIXEL_EVENT_TYPES = (0x00, 0x0C)


def probe(path: Path, hints: Hints) -> Source:
    header = read_header(path)
    if (version := header.fields.get("version", "2")) != "2":
        raise TectumError(
            f"{path} is DAT version {version:.20}, and Tectum reads version 2. "
            "Export the events as CSV."
        )
    with path.open("rb") as file:
        file.seek(header.size)
        kind = file.read(2)
    if len(kind) < 2:
        raise TectumError(f"{path} ends at byte {header.size}, before any event. Copy it again.")
    if kind[0] not in _PIXEL_EVENT_TYPES or kind[1] != _RECORD.itemsize:
        raise TectumError(
            f"{path}, byte {header.size}: records of type {kind[0]} and {kind[1]} bytes are not "
            "DAT pixel events. Use the recording's _td.dat or _cd.dat file."
        )
    return Source("Prophesee DAT", header.sensor, partial(_decode, path, header))


def header_for(sensor: Sensor | None) -> bytes:
    """What comes before the records of `encode`."""
    size = f"% Width {sensor.width}\n% Height {sensor.height}\n" if sensor else ""
    text = f"% Data file containing CD events\n% Version 2\n{size}"
    return text.encode() + bytes([_PIXEL_EVENT_TYPES[1], _RECORD.itemsize])


def encode(t_us: np.ndarray, events: np.ndarray) -> bytes:
    """`events` at the times `t_us`, which wrap at 32 bits."""
    x, y, p = (events[name].astype(np.uint32) for name in "xyp")
    return np.rec.fromarrays([t_us.astype(np.uint32), x | y << 14 | p << 28], _RECORD).tobytes()


def _decode(path: Path, header: Header, sensor: Sensor | None) -> Iterator[np.ndarray]:
    clock = WrappingClock(path)
    for block in records(path, header.size + 2, _RECORD):
        word = block["word"].copy()
        t_us = clock.extend(block["stamp"]) + header.t0_us
        yield make_events(t_us, word & 0x3FFF, word >> 14 & 0x3FFF, word >> 28 & 1)
