"""AEDAT 4, as iniVation's DV writes it: compressed FlatBuffers packets.

faery reads it too, but trusts the file's offsets and lengths, and stops at an event off the sensor.
"""

import struct
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa

from tectum.errors import TectumError
from tectum.events.formats import source
from tectum.events.formats.source import (
    MAX_HEADER_BYTES,
    MAX_PACKET_BYTES,
    Hints,
    Source,
    checked_sensor,
    damaged,
    say_cut,
)
from tectum.events.stream import EVENT, Sensor
from tectum.progress import say_once
from tectum.threads import THREADS, map_ahead

_SIGNATURE_BYTES = len(b"#!AER-DAT4.0\r\n")
_CODECS = {0: None, 1: "lz4", 2: "lz4", 3: "zstd", 4: "zstd"}
_PACKET = struct.Struct("<iI")  # Stream, size.
_PREFIX = struct.Struct("<I4x4s")  # A FlatBuffer's size, and its identifier.
_PACKED_EVENT_BYTES = 4  # Roughly.
_FAULTS = (struct.error, ValueError, LookupError, OSError, ElementTree.ParseError)


class _Packets(NamedTuple):
    """`end` is where the index starts, or negative if the recorder never wrote one."""

    start: int
    end: int
    codec: str | None
    streams: frozenset[int]
    events_stream: int


def probe(path: Path, hints: Hints) -> Source:
    with path.open("rb") as file:
        file.seek(_SIGNATURE_BYTES)
        header = file.read(min(int.from_bytes(file.read(4), "little"), MAX_HEADER_BYTES))
        start = file.tell()
    try:
        codec = _CODECS[_scalar(header, 0, "<i", 0)]
        end = _scalar(header, 1, "<q", -1)
        description = ElementTree.fromstring(bytes(_vector(header, 2, 1)))
        streams = {
            int(node.attrib["name"]): node
            for node in description.iterfind("node[@name='outInfo']/node")
        }
    except _FAULTS as error:
        raise damaged(path, _SIGNATURE_BYTES, "its header can't be read") from error
    cameras = sorted(
        number
        for number, node in streams.items()
        if node.findtext("attr[@key='typeIdentifier']") == "EVTS"
    )
    if not cameras:
        raise TectumError(f"{path} has no stream of events. Record the camera's events output.")
    if len(cameras) > 1:
        say_once(f"{path} has {len(cameras)} streams of events. Using the first.")
    width, height = (
        streams[cameras[0]].findtext(f"node[@name='info']/attr[@key='size{axis}']") for axis in "XY"
    )
    sensor = checked_sensor(width, height, f"The header of {path}") if width and height else None
    packets = _Packets(start, end, codec, frozenset(streams), cameras[0])
    return Source("AEDAT 4", sensor, partial(_decode, path, packets))


def _decode(path: Path, packets: _Packets, sensor: Sensor | None) -> Iterator[np.ndarray]:
    return map_ahead(partial(_events, path, packets.codec), _runs(path, packets), THREADS)


def _runs(path: Path, packets: _Packets) -> Iterator[tuple[int, bytearray]]:
    """Packets can be tiny, so they are joined. Each run comes with the byte at which it starts."""
    start, run = packets.start, bytearray()
    for end, packet in _event_packets(path, packets):
        run += packet
        if len(run) >= source.BLOCK_RECORDS * _PACKED_EVENT_BYTES:
            yield start, run
            start, run = end, bytearray()
    yield start, run


def _event_packets(path: Path, packets: _Packets) -> Iterator[tuple[int, bytes]]:
    """Each one's end, and its content."""
    offset, size = packets.start, path.stat().st_size
    end = size if packets.end < 0 else packets.end
    with path.open("rb") as file:
        file.seek(offset)
        while offset != end:
            head, body = file.read(_PACKET.size), offset + _PACKET.size
            if len(head) == _PACKET.size:
                stream, length = _PACKET.unpack(head)
                is_too_long = length > MAX_PACKET_BYTES or 0 <= packets.end < body + length
                if stream not in packets.streams or is_too_long:
                    raise damaged(path, offset, "no packet starts there")
            if len(head) < _PACKET.size or body + length > size:
                say_cut(path, f"byte {offset}, in mid-packet")
                return
            offset = body + length
            if stream == packets.events_stream:
                yield offset, file.read(length)
            else:
                file.seek(offset)


def _events(path: Path, codec: str | None, run: tuple[int, bytearray]) -> np.ndarray:
    """A packet's events have the layout of EVENT. A negative x or y reads as off the sensor."""
    start, packed = run
    records, at = bytearray(), 0
    try:
        buffers = memoryview(_unpack(packed, codec) if codec and packed else packed)
        while at < len(buffers):
            size, name = _PREFIX.unpack_from(buffers, at)
            if name != b"EVTS":
                raise ValueError
            records += _vector(buffers[at + 4 : at + 4 + size], 0, EVENT.itemsize)
            at += 4 + size
    except _FAULTS as error:
        raise damaged(path, start, "a packet there or soon after can't be unpacked") from error
    events = np.frombuffer(records, EVENT)
    events["p"] = events["p"] != 0
    return events


def _unpack(packed: bytearray, codec: str) -> bytearray:
    """In both codecs, frames that follow each other unpack as one."""
    content = bytearray()
    with pa.CompressedInputStream(pa.BufferReader(packed), codec) as stream:
        while part := stream.read(1 << 20):
            content += part
            if len(content) > MAX_PACKET_BYTES:
                raise ValueError
    return content


def _field(buffer: bytes | memoryview, index: int) -> int | None:
    """Where a field of a FlatBuffer's root table is, unless it is left at its default."""
    (table,) = struct.unpack_from("<I", buffer)
    fields = table - struct.unpack_from("<i", buffer, table)[0]
    if 4 + 2 * index >= struct.unpack_from("<H", buffer, fields)[0]:
        return None
    (offset,) = struct.unpack_from("<H", buffer, fields + 4 + 2 * index)
    return table + offset if offset else None


def _scalar(buffer: bytes | memoryview, index: int, layout: str, default: int) -> int:
    place = _field(buffer, index)
    return default if place is None else struct.unpack_from(layout, buffer, place)[0]


def _vector(buffer: bytes | memoryview, index: int, item_bytes: int) -> memoryview:
    if (place := _field(buffer, index)) is None:
        return memoryview(b"")
    start = place + struct.unpack_from("<I", buffer, place)[0] + 4
    end = start + struct.unpack_from("<I", buffer, start - 4)[0] * item_bytes
    if end > len(buffer):
        raise ValueError
    return memoryview(buffer)[start:end]
