"""AEDAT 3.1, as cAER writes it and as the DVS128 Gesture set is published."""

import re
import struct
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from tectum.errors import TectumError
from tectum.events.formats import source
from tectum.events.formats.aedat2 import chip_sensor
from tectum.events.formats.source import Hints, Source, damaged, say_cut
from tectum.events.stream import Sensor, make_events
from tectum.progress import say_once

# Type, source, event size, offset of the time, time overflows, capacity, events, valid events.
_PACKET = struct.Struct("<2h6i")
_POLARITY_PACKET = 1
_RECORD = np.dtype([("word", "<u4"), ("stamp", "<i4")])


def probe(path: Path, hints: Hints) -> Source:
    header = b""
    with path.open("rb") as file:
        while not header.rstrip().endswith(b"#!END-HEADER"):
            line = file.readline(1 << 16)
            if not line.startswith(b"#") or len(header) > 1 << 16:
                raise damaged(path, len(header), "the header stops without #!END-HEADER")
            header += line
    text = header.decode("latin-1")
    if (stated := re.search(r"#Format: *(\S+)", text)) and stated[1] != "RAW":
        raise TectumError(
            f"{path} is AEDAT 3.1 in the compressed format {stated[1]:.60}, and Tectum reads RAW. "
            "Convert it with DV."
        )
    sensor = chip_sensor(" ".join(re.findall(r"#-?Source.*", text)))
    return Source("AEDAT 3.1", sensor, partial(_decode, path, len(header)))


def _decode(path: Path, offset: int, sensor: Sensor | None) -> Iterator[np.ndarray]:
    """Packets can be tiny, so those of one overflow count are decoded together."""
    pending, pending_overflows = bytearray(), 0
    for overflows, content in _polarity_records(path, offset):
        is_full = len(pending) >= source.BLOCK_RECORDS * _RECORD.itemsize
        if is_full or overflows != pending_overflows:
            yield _events(pending, pending_overflows)
            pending, pending_overflows = bytearray(), overflows
        pending += content
    yield _events(pending, pending_overflows)


def _polarity_records(path: Path, offset: int) -> Iterator[tuple[int, bytes]]:
    """The first camera's records, each run of them with its count of time overflows."""
    end, camera = path.stat().st_size, None
    with path.open("rb") as file:
        while offset + _PACKET.size <= end:
            file.seek(offset)
            kind, origin, size, _, overflows, capacity, number, valid = _PACKET.unpack(
                file.read(_PACKET.size)
            )
            is_polarity = kind == _POLARITY_PACKET
            is_sound = 0 <= valid <= number <= capacity and min(kind, overflows) >= 0 and size > 0
            if not is_sound or (is_polarity and size != _RECORD.itemsize):
                raise damaged(path, offset, "no packet starts there")
            if is_polarity and camera not in (None, origin):
                say_once(f"{path} has several cameras. Using the first, source {camera}.")
            elif is_polarity:
                camera, left = origin, min(number, (end - file.tell()) // size)
                for start in range(0, left, source.BLOCK_RECORDS):
                    yield overflows, file.read(min(left - start, source.BLOCK_RECORDS) * size)
            offset += _PACKET.size + capacity * size
    if offset != end:
        say_cut(path, f"byte {end}, in mid-packet")


def _events(content: bytearray, overflows: int) -> np.ndarray:
    block = np.frombuffer(content, _RECORD)
    word, t_us = block["word"].copy(), block["stamp"].astype(np.int64) + (overflows << 31)
    if not (is_valid := word & 1 == 1).all():
        word, t_us = word[is_valid], t_us[is_valid]
    return make_events(t_us, word >> 17, word >> 2 & 0x7FFF, word >> 1 & 1)
