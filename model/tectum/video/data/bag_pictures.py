"""Pictures in ROS bags: `sensor_msgs/Image` and `CompressedImage`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tectum.errors import TectumError
from tectum.files.bags import open_topic

_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
# By encoding: the type, the channels, and the way to BGR. OpenCV names a Bayer pattern by its
# second row, and ROS by its first.
_ENCODINGS: dict[str, tuple[str, int, int | None]] = {
    **dict.fromkeys(("mono8", "8uc1"), ("u1", 1, cv2.COLOR_GRAY2BGR)),
    **dict.fromkeys(("mono16", "16uc1"), ("u2", 1, cv2.COLOR_GRAY2BGR)),
    **dict.fromkeys(("bgr8", "8uc3"), ("u1", 3, None)),
    "rgb8": ("u1", 3, cv2.COLOR_RGB2BGR),
    "bgra8": ("u1", 4, cv2.COLOR_BGRA2BGR),
    "rgba8": ("u1", 4, cv2.COLOR_RGBA2BGR),
    "bayer_rggb8": ("u1", 1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr8": ("u1", 1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg8": ("u1", 1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg8": ("u1", 1, cv2.COLOR_BayerGB2BGR),
    **dict.fromkeys(("yuv422", "uyvy"), ("u1", 2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), ("u1", 2, cv2.COLOR_YUV2BGR_YUY2)),
}


def count_and_rate(path: Path) -> tuple[int, float | None]:
    with open_topic(path, _TYPES, "pictures") as (reader, connections):
        count, seconds = sum(each.msgcount for each in connections), reader.duration / 1e9
    return count, (count - 1) / seconds if count > 1 and seconds > 0 else None


def read_pictures(path: Path) -> Iterator[np.ndarray]:
    """BGR, of 8 or 16 bits."""
    with open_topic(path, _TYPES, "pictures") as (reader, connections):
        for connection, _, content in reader.messages(connections):
            yield _picture(reader.deserialize(content, connection.msgtype), path)


def _picture(message: Any, path: Path) -> np.ndarray:
    if hasattr(message, "format"):
        image = cv2.imdecode(message.data, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
        if image is None:
            raise TectumError(
                f"{path} has pictures in {message.format!r:.60}. Republish them as JPEG or raw."
            )
        return image
    if (encoding := message.encoding.lower()) not in _ENCODINGS:
        raise TectumError(
            f"{path} has pictures in {encoding:.40}. Republish them as bgr8 or mono16."
        )
    kind, channels, conversion = _ENCODINGS[encoding]
    rows = message.data.reshape(message.height, message.step).view(
        "<>"[bool(message.is_bigendian)] + kind
    )
    image = rows[:, : message.width * channels].reshape(message.height, -1, channels).astype(kind)
    return image if conversion is None else cv2.cvtColor(image, conversion)
