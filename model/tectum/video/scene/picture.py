"""A BGR frame as the firmware's finders take it, resized by OpenCV."""

import cv2
import numpy as np

from tectum.video.attention.retina import ImagePyramid
from tectum_firmware.video.pictures import Planes, as_yuv


class HostPicture:
    def __init__(self, pyramid: ImagePyramid) -> None:
        self._pyramid, self.size = pyramid, (pyramid.width, pyramid.height)

    def planes(self, width: int, height: int) -> Planes:
        return planes_of(self._pyramid.resized(width, height))

    def rgb(self, width: int, height: int) -> np.ndarray:
        return cv2.cvtColor(self._pyramid.resized(width, height), cv2.COLOR_BGR2RGB)

    def yuv_at(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return as_yuv(self._pyramid.level(0)[y, x, ::-1])


def planes_of(image: np.ndarray) -> Planes:
    """Of a BGR image with even sides."""
    height, width = image.shape[:2]
    rows = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
    return Planes(rows[:height], *rows[height:].reshape(2, height // 2, width // 2))
