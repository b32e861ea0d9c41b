"""Events in ROS bags: the arrays of `dvs_msgs`, and the packets of `event_camera_msgs`."""

import struct
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tectum.errors import TectumError
from tectum.events.formats.source import Hints, Source, checked_sensor
from tectum.events.stream import Sensor, make_events
from tectum.files.bags import PACKETS, open_topic

# Three drivers' names for one layout: a header, the height, the width, and events of x, y, ts,
# polarity.
_ARRAYS = tuple(
    f"{name}/msg/EventArray" for name in ("dvs_msgs", "prophesee_event_msgs", "dv_ros_msgs")
)
_ENCODINGS = ("evt3", "mono", "libcaer")
_FIELDS = {"names": ["x", "y", "s", "ns", "p"], "formats": ["<u2", "<u2", "<u4", "<u4", "u1"]}
_ROS1_EVENT = np.dtype(_FIELDS)  # type: ignore[call-overload]
# CDR aligns each field alone. So x and y follow the event before at once, and the time is padded.
_ROS2_EVENT = np.dtype(_FIELDS | {"offsets": [0, 2, 6, 10, 14], "itemsize": 16})  # type: ignore[call-overload]


def probe(path: Path, hints: Hints) -> Source:
    with open_topic(path, _ARRAYS + PACKETS, "events") as (reader, connections):
        connection, _, content = next(reader.messages(connections))
        if connection.msgtype in _ARRAYS:
            size = _array(bytes(content), reader.is2)[0]
        else:
            packet = reader.deserialize(content, connection.msgtype)
            size = packet.width, packet.height
            if packet.encoding not in _ENCODINGS or packet.is_bigendian:
                raise TectumError(
                    f"{path} has events encoded as {'big-endian ' * packet.is_bigendian}"
                    f"{packet.encoding:.40}, and Tectum reads {', '.join(_ENCODINGS)}. "
                    "Republish them as dvs_msgs, with event_camera_tools."
                )
    sensor = checked_sensor(*size, path) if any(size) else None
    return Source("ROS bag", sensor, partial(_decode, path))


def _decode(path: Path, sensor: Sensor | None) -> Iterator[np.ndarray]:
    with open_topic(path, _ARRAYS + PACKETS, "events") as (reader, connections):
        contents = (content for *_, content in reader.messages(connections))
        if (kind := connections[0].msgtype) in _ARRAYS:
            yield from (_array(bytes(content), reader.is2)[1] for content in contents)
        else:
            yield from _unpacked(reader.deserialize(content, kind) for content in contents)


def _array(content: bytes, is_ros2: bool) -> tuple[tuple[int, int], np.ndarray]:
    """Read in place, since `rosbags` would make two Python objects of each event."""
    if is_ros2 and content[:2] != b"\0\1":
        raise ValueError("a message is not little-endian CDR")
    # Twelve bytes come before the frame's name: CDR's mark or ROS 1's count, and the stamp.
    start = 16 + struct.unpack_from("<I", content, 12)[0]
    start += -start % 4 * is_ros2
    height, width, count = struct.unpack_from("<3I", content, start)
    body = content[start + 12 :]
    if is_ros2:  # Only the first event needs no padding before its time. This gives it some.
        body = body[:4] + bytes(2) + body[4:] + bytes(2)
    rows = np.frombuffer(body, _ROS2_EVENT if is_ros2 else _ROS1_EVENT, count)
    t_us = rows["s"].astype(np.int64) * 1_000_000 + (rows["ns"] + 500) // 1000
    return (width, height), make_events(t_us, rows["x"], rows["y"], rows["p"] > 0)


def _unpacked(packets: Iterator[Any]) -> Iterator[np.ndarray]:
    from tectum.events.formats.evt import Evt3Decoder  # Numba is slow to import

    evt3 = Evt3Decoder()
    for packet in packets:
        if packet.encoding == "evt3":
            yield evt3(packet.events.view("<u2"))
            continue
        low, high = packet.events.view("<u4").reshape(-1, 2).T.astype(np.int64)
        if packet.encoding == "mono":
            t_ns, x, y, p = low, high & 0xFFFF, high >> 16 & 0x7FFF, high >> 31
        else:  # libcaer's clock has 31 bits, and may wrap within a packet.
            wraps = np.cumsum(np.diff(high, prepend=0) < -(1 << 30))
            t_ns, x, y, p = (
                1000 * (high + (wraps << 31)),
                low >> 17,
                low >> 2 & 0x7FFF,
                low >> 1 & 1,
            )
        yield make_events((packet.time_base + t_ns + 500) // 1000, x, y, p)
