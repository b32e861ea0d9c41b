"""The Event Stream format (`.es`), version 2, of DVS and ATIS cameras.

faery reads it too, but stops at an event off the sensor, and does not tell of a cut file.
"""

import struct
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numba import njit

from tectum.errors import TectumError
from tectum.events.formats import source
from tectum.events.formats.source import OFF_SENSOR, Hints, Source, checked_sensor, damaged, say_cut
from tectum.events.stream import EVENT, Sensor

# Signature, major version, the rest of the version, type, width, height.
_HEADER = struct.Struct("<12xB2xBHH")
_TYPES = {0: "generic", 1: "DVS", 2: "ATIS", 3: "display", 4: "colour"}
_EVENT_BYTES = 5


def probe(path: Path, hints: Hints) -> Source:
    with path.open("rb") as file:
        header = file.read(_HEADER.size)
    if len(header) < _HEADER.size:
        raise damaged(path, len(header), "it ends inside its header")
    version, number, width, height = _HEADER.unpack(header)
    kind = _TYPES.get(number, number)
    if version != 2 or kind not in ("DVS", "ATIS"):
        raise TectumError(
            f"{path} is an Event Stream of version {version} and type {kind}, and Tectum reads "
            "version 2 of the types DVS and ATIS. Export the events as CSV."
        )
    stated = checked_sensor(width, height, f"The header of {path}")
    return Source("Event Stream", stated, partial(_decode, path, kind == "ATIS", stated.height))


def _decode(path: Path, is_atis: bool, height: int, sensor: Sensor | None) -> Iterator[np.ndarray]:
    t_us, spare = 0, b""
    with path.open("rb") as file:
        file.seek(_HEADER.size)
        while block := file.read(source.BLOCK_RECORDS * _EVENT_BYTES):
            content = spare + block
            events = np.zeros(len(content) // _EVENT_BYTES, EVENT)
            count, used, t_us = _parse(
                np.frombuffer(content, np.uint8).astype(np.int16), events, is_atis, height, t_us
            )
            spare = content[used:]
            yield events[:count]
        if spare:
            say_cut(path, f"byte {file.tell() - len(spare)}, in mid-record")


@njit(cache=True, nogil=True)
def _parse(
    content: np.ndarray, events: np.ndarray, is_atis: bool, height: int, t_us: int
) -> tuple[int, int, int]:
    """Fill `events`. Returns their count, the bytes used, and the time."""
    count = at = 0
    while at < len(content):
        first = content[at]
        if first >= (0xFC if is_atis else 0xFE):  # A byte on its own, which only adds time.
            t_us += 63 * (first & 3) if is_atis else 127 * (first & 1)
            at += 1
            continue
        if at + _EVENT_BYTES > len(content):
            break
        t_us += first >> 2 if is_atis else first >> 1
        if not (is_atis and first & 1):  # An ATIS also sends grey levels.
            row = content[at + 3] | content[at + 4] << 8
            event = events[count]
            event.t_us, event.p = t_us, (first >> 1 if is_atis else first) & 1
            event.x = content[at + 1] | content[at + 2] << 8
            event.y = height - 1 - row if row < height else OFF_SENSOR  # Rows count upwards.
            count += 1
        at += _EVENT_BYTES
    return count, at, t_us
