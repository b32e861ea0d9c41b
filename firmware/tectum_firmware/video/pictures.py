"""Frames as cameras and `ffmpeg` give them: bare bytes, in a stated size and form."""

import logging
from collections.abc import Iterator
from io import BufferedIOBase
from typing import NamedTuple, Protocol

import numpy as np

from tectum_firmware.errors import DeviceError

# By FFmpeg's names, with the bytes of two pixels.
PIXEL_FORMS = {
    "yuv420p": 3,
    "nv12": 3,
    "yuyv422": 4,
    "uyvy422": 4,
    "gray": 2,
    "rgb24": 6,
    "bgr24": 6,
}
_PLAIN_FORMS = ("gray", "rgb24", "bgr24")
_MOST_PIXELS = 2**26
# BT.601 with Y from 16 to 235, as cameras and FFmpeg have it unless they are told otherwise.
_TO_YUV = np.array([[0.257, 0.504, 0.098], [-0.148, -0.291, 0.439], [0.439, -0.368, -0.071]], "f4")
_BLACK = np.array([16, 128, 128], "f4")
_GREY_AS_Y = np.rint(16 + _TO_YUV[0].sum() * np.arange(256)).astype(np.uint8)


class Planes(NamedTuple):
    """Brightness, and the two colour differences at half its width and height."""

    y: np.ndarray
    u: np.ndarray
    v: np.ndarray


class Picture(Protocol):
    """A frame of `size`, which can be had at any even width and height."""

    @property
    def size(self) -> tuple[int, int]: ...

    def planes(self, width: int, height: int) -> Planes: ...

    def rgb(self, width: int, height: int) -> np.ndarray: ...

    def yuv_at(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The colours of some pixels, along a new last axis."""


class RawPicture:
    def __init__(self, data: np.ndarray, size: tuple[int, int], form: str) -> None:
        self._data, self.size, self._form = data, size, form

    def planes(self, width: int, height: int) -> Planes:
        halved = width // 2, height // 2
        if self._form == "gray":
            y = _GREY_AS_Y.take(_resized(self._data.reshape(self.size[::-1]), width, height))
            return Planes(y, *[np.full(halved[::-1], 128, np.uint8)] * 2)
        if self._form in _PLAIN_FORMS:
            y, u, v = as_yuv(self.rgb(width, height)).transpose(2, 0, 1)
        else:
            y, u, v = self._own_planes()
        return Planes(_resized(y, width, height), _resized(u, *halved), _resized(v, *halved))

    def rgb(self, width: int, height: int) -> np.ndarray:
        if self._form in _PLAIN_FORMS:
            return np.broadcast_to(_resized(self._own_rgb(), width, height), (height, width, 3))
        yuv = np.dstack([_resized(plane, width, height) for plane in self._own_planes()])
        return _as_bytes((yuv - _BLACK) @ np.linalg.inv(_TO_YUV).T)

    def yuv_at(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        if self._form in _PLAIN_FORMS:
            return as_yuv(np.broadcast_to(self._own_rgb()[y, x], (*x.shape, 3)))
        planes, halved = self._own_planes(), (y >> 1, x >> 1)
        return np.stack([planes.y[y, x], planes.u[halved], planes.v[halved]], axis=-1)

    def _own_rgb(self) -> np.ndarray:
        """Grey has one channel."""
        colours = self._data.reshape(*self.size[::-1], -1)
        return colours[..., ::-1] if self._form == "bgr24" else colours

    def _own_planes(self) -> Planes:
        data, (width, height) = self._data, self.size
        if self._form.endswith("422"):
            rows, first = data.reshape(height, -1), self._form.index("y")
            return Planes(rows[:, first::2], rows[::2, 1 - first :: 4], rows[::2, 3 - first :: 4])
        y, colours = data[: width * height].reshape(height, width), data[width * height :]
        if self._form == "nv12":
            return Planes(y, *colours.reshape(height // 2, -1, 2).transpose(2, 0, 1))
        return Planes(y, *colours.reshape(2, height // 2, -1))


def read_pictures(file: BufferedIOBase, size: tuple[int, int], form: str) -> Iterator[RawPicture]:
    """Until the file ends."""
    width, height = size
    is_halved = form not in _PLAIN_FORMS
    if min(size) < 2 or width * height > _MOST_PIXELS or (is_halved and (width | height) & 1):
        raise DeviceError(
            f"{form} frames can't be {width}x{height}. Give even sides, and at most 64 megapixels."
        )
    count = width * height * PIXEL_FORMS[form] // 2
    while len(data := file.read(count)) == count:
        yield RawPicture(np.frombuffer(data, np.uint8), size, form)
    if data:
        logging.getLogger(__name__).warning(
            "The input ends %d bytes into a frame of %d. Check --size and --pixels.",
            len(data),
            count,
        )


def as_yuv(rgb: np.ndarray) -> np.ndarray:
    return _as_bytes(rgb @ _TO_YUV.T + _BLACK)


def _as_bytes(values: np.ndarray) -> np.ndarray:
    return np.clip(values + 0.5, 0, 255).astype(np.uint8)


def _resized(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """The nearest pixels, of means that are fine enough not to alias."""
    while image.shape[0] >= 2 * height and image.shape[1] >= 2 * width:
        image = (block_sums(image) + 2 >> 2).astype(np.uint8)
    for axis, wanted in enumerate((height, width)):
        if (had := image.shape[axis]) != wanted:
            image = image.take((2 * np.arange(wanted) + 1) * had // (2 * wanted), axis)
    return image


def block_sums(image: np.ndarray) -> np.ndarray:
    """Of each 2x2 pixels, as int16."""
    rows = np.add(image[:-1:2], image[1::2], dtype=np.int16)
    return rows[:, :-1:2] + rows[:, 1::2]
