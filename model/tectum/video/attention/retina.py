"""What comes before both pathways: an anti-aliased pyramid, and light adaptation."""

import math

import cv2
import numpy as np


class ImagePyramid:
    """A BGR frame and its halvings, each made when first needed."""

    def __init__(self, image: np.ndarray) -> None:
        self.height, self.width = image.shape[:2]
        self.side = math.sqrt(self.width * self.height)
        self.depth = min(self.width, self.height).bit_length() - 1
        self._levels = [image]

    def level(self, number: int) -> np.ndarray:
        """The image whose pixels are the means of 2**number by 2**number of the frame's."""
        while len(self._levels) <= number:
            height, width = (side // 2 for side in self._levels[-1].shape[:2])
            even = self._levels[-1][: 2 * height, : 2 * width]
            self._levels.append(cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA))
        return self._levels[number]

    def shrunk(self, side: float) -> np.ndarray:
        """The frame at about `side` squared pixels, in sizes that the FFT is fast on."""
        step = max(self.side / side, 1)
        sides = self.width, self.height
        return self.resized(*(cv2.getOptimalDFTSize(max(round(n / step), 8)) for n in sides))

    def resized(self, width: int, height: int) -> np.ndarray:
        """From the level that neither aliases nor blurs."""
        step = max(self.side / math.sqrt(width * height), 1)
        level = self.level(min(int(math.log2(step) + 0.15), self.depth))
        return level if level.shape[:2] == (height, width) else cv2.resize(level, (width, height))

    def to_frame(self, boxes: np.ndarray, shrunk: np.ndarray) -> np.ndarray:
        """Boxes in a shrunk image's pixels, in the frame's."""
        return boxes * ((self.width / shrunk.shape[1], self.height / shrunk.shape[0]) * 2)


class LightAdaptation:
    """One gain a frame, which cancels changes of exposure and lifts dark scenes.

    The gain is the median ratio of a slowly following thumbnail to the frame's own, so a large
    bright object that enters does not darken the rest.
    """

    DARKEST = 80.0  # A darker scene is lifted to this mean.
    MAX_GAIN = 6.0
    FOLLOW = 0.05

    def __init__(self) -> None:
        self._level: np.ndarray | None = None

    def __call__(self, image: np.ndarray) -> np.ndarray:
        thumbnail = cv2.resize(image, (32, 24)).mean(axis=2) + 1
        resting = np.clip(self.DARKEST / thumbnail.mean(), 1, self.MAX_GAIN)
        if self._level is None:
            self._level = thumbnail * resting
        gain = np.clip(np.median(self._level / thumbnail), 0.5, self.MAX_GAIN)
        # Without a pull towards the resting gain, the level would wander.
        self._level += self.FOLLOW * (thumbnail * (0.9 * gain + 0.1 * resting) - self._level)
        return cv2.convertScaleAbs(image, alpha=float(gain))
