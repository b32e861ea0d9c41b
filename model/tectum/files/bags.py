"""ROS 1 bags, ROS 2 bags and MCAP files, for events and for pictures. `rosbags` opens them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tectum.errors import TectumError, needing_extra
from tectum.progress import say_once

SUFFIXES = (".bag", ".db3", ".mcap")
# Older ROS 2 bags hold no definitions. These are the fields of the packets of event_camera_msgs.
_PACKET = """std_msgs/Header header
uint32 height
uint32 width
uint64 seq
uint64 time_base
string encoding
bool is_bigendian
uint8[] events"""
PACKETS = ("event_camera_msgs/msg/EventPacket", "event_array_msgs/msg/EventArray")


def is_bag(path: Path) -> bool:
    return (path / "metadata.yaml").is_file() if path.is_dir() else path.suffix.lower() in SUFFIXES


@contextmanager
def open_topic(path: Path, types: Sequence[str], things: str) -> Iterator[tuple[Any, list[Any]]]:
    """A `rosbags` reader, and the connections of the first topic that has one of `types`."""
    with needing_extra("ros", f"{path}, a ROS bag,"):
        from rosbags.highlevel import AnyReader
        from rosbags.typesys import Stores, get_types_from_msg, get_typestore
    known = get_typestore(Stores.ROS2_HUMBLE)
    for name in PACKETS:
        known.register(get_types_from_msg(_PACKET, name))
    try:
        with AnyReader([path], default_typestore=known) as reader:
            found = [each for each in reader.connections if each.msgtype in types and each.msgcount]
            if not (topics := sorted({each.topic for each in found})):
                held = ", ".join(sorted({f"{c.topic} ({c.msgtype})" for c in reader.connections}))
                raise TectumError(
                    f"{path} has no {things}, as {' or '.join(types)}. It has: {held:.400}."
                )
            if len(topics) > 1:
                say_once(f"{path} has {things} in {', '.join(topics)}. Using the first.")
            yield reader, [each for each in found if each.topic == topics[0]]
    except TectumError, PermissionError:
        raise
    except Exception as error:  # Each storage and compression has errors of its own.
        raise TectumError(
            f"{path} is no ROS bag, or is damaged ({error}). If its recording was cut off, repair "
            "it with `rosbag reindex`, `ros2 bag reindex` or `mcap recover`."
        ) from error
