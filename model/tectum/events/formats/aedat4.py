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
    say_once,
)
from tectum.events.stream import EVENT, Sensor

_SIGNATURE_BYTES = len(b"#!AER-DAT4.0\r\n")
_CODECS = {0: None, 1: "lz4", 2: "lz4", 3: "zstd", 4: "zstd"}
_PACKET = struct.Struct("<iI")  # Stream, size.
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
    """A packet's events have the layout of EVENT. A negative x or y reads as off the sensor."""
    pending = bytearray()
    for content in _event_packets(path, packets):
        pending += content
        if len(pending) >= source.BLOCK_RECORDS * EVENT.itemsize:
            yield _events(pending)
            pending = bytearray()
    yield _events(pending)


def _events(content: bytearray) -> np.ndarray:
    events = np.frombuffer(content, EVENT)
    events["p"] = events["p"] != 0
    return events


def _event_packets(path: Path, packets: _Packets) -> Iterator[memoryview]:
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
            if stream == packets.events_stream:
                try:
                    content = _unpack(file.read(length), packets.codec)
                    if content[4:8] != b"EVTS":
                        raise ValueError
                    yield _vector(content, 0, EVENT.itemsize)
                except _FAULTS as error:
                    raise damaged(path, offset, "the packet there can't be unpacked") from error
            else:
                file.seek(body + length)
            offset = body + length


def _unpack(packet: bytes, codec: str | None) -> bytes:
    """A packet's FlatBuffer, without the size in front of it."""
    if codec is None:
        return packet[4:]
    with pa.CompressedInputStream(pa.BufferReader(packet), codec) as stream:
        size = int.from_bytes(stream.read(4), "little")
        if size > MAX_PACKET_BYTES:
            raise ValueError
        return stream.read(size)


def _field(buffer: bytes, index: int) -> int | None:
    """Where a field of a FlatBuffer's root table is, unless it is left at its default."""
    (table,) = struct.unpack_from("<I", buffer)
    fields = table - struct.unpack_from("<i", buffer, table)[0]
    if 4 + 2 * index >= struct.unpack_from("<H", buffer, fields)[0]:
        return None
    (offset,) = struct.unpack_from("<H", buffer, fields + 4 + 2 * index)
    return table + offset if offset else None


def _scalar(buffer: bytes, index: int, layout: str, default: int) -> int:
    place = _field(buffer, index)
    return default if place is None else struct.unpack_from(layout, buffer, place)[0]


def _vector(buffer: bytes, index: int, item_bytes: int) -> memoryview:
    if (place := _field(buffer, index)) is None:
        return memoryview(b"")
    start = place + struct.unpack_from("<I", buffer, place)[0] + 4
    end = start + struct.unpack_from("<I", buffer, start - 4)[0] * item_bytes
    if end > len(buffer):
        raise ValueError
    return memoryview(buffer)[start:end]
