"""The motion pathway: for each frame, the pixels that move and how the camera moved."""

from collections import deque
from dataclasses import dataclass
from typing import Generic, TypeVar

import cv2
import numpy as np

from tectum.video.attention.codebook import Codebook
from tectum.video.attention.differences import Neighbour, moving_pixels
from tectum.video.attention.registration import MATCHERS, CameraJudge, estimate_step
from tectum.video.settings import Viewing

T = TypeVar("T")
# A frame is compared with those this long and three times this long before and after it, for
# fast objects and for slow ones. That is the paper's window with N = 5.
_SPACING_S = 0.1


@dataclass
class MotionFrame(Generic[T]):
    """One frame in the window. `homography` carries the frame before it onto this one."""

    cargo: T
    image: np.ndarray
    homography: np.ndarray | None
    camera_moves: bool = False
    foreground: np.ndarray | None = None


class MotionPathway(Generic[T]):
    """Takes shrunk frames of one size, and answers each when the window has passed it."""

    def __init__(self, fps: float, viewing: Viewing) -> None:
        self._camera = viewing.camera
        self._finds_pixels = "motion" in viewing.pathways
        self._spacing = min(max(round(fps * _SPACING_S), 1), 4)
        reach = 0 if viewing.camera == "fixed" else self._spacing * 3
        self._ahead = viewing.frames_ahead(reach, fps)
        self._past: deque[MotionFrame[None]] = deque(maxlen=reach)
        self._waiting: deque[MotionFrame[T]] = deque()
        self._match = MATCHERS[viewing.features]()
        self._judge = CameraJudge(fps)
        self._codebook = Codebook(fps)

    def push(self, image: np.ndarray, cargo: T) -> list[MotionFrame[T]]:
        homography = None
        if self._camera != "fixed":
            step = estimate_step(*self._match(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)))
            self._judge.update(step)
            homography = step.homography
        self._waiting.append(MotionFrame(cargo, image, homography))
        return [self._answer()] if len(self._waiting) > self._ahead else []

    def flush(self) -> list[MotionFrame[T]]:
        return [self._answer() for _ in range(len(self._waiting))]

    def _answer(self) -> MotionFrame[T]:
        now = self._waiting.popleft()
        now.camera_moves = self._camera == "moving" or self._judge.moving
        if self._finds_pixels and now.camera_moves:
            self._codebook.reset()
            earlier, later = self._earlier(now), self._later()
            if self._ahead < self._spacing:
                # With no later frame, two earlier ones tell where an object is from where it was.
                earlier, later = earlier[:1], earlier[1:]
            now.foreground = moving_pixels(now.image, earlier, later)
        elif self._finds_pixels:
            now.foreground = self._codebook(now.image)
        self._past.appendleft(MotionFrame(None, now.image, now.homography))
        return now

    def _earlier(self, now: MotionFrame[T]) -> list[Neighbour]:
        registered, chain, step = [], np.eye(3), now.homography
        for moment in self._past:
            if step is None:
                break
            chain, step = chain @ step, moment.homography
            registered.append((moment.image, chain))
        return registered[self._spacing - 1 :: 2 * self._spacing]

    def _later(self) -> list[Neighbour]:
        registered, chain = [], np.eye(3)
        for moment in self._waiting:
            if moment.homography is None:
                break
            chain = chain @ np.linalg.inv(moment.homography)
            registered.append((moment.image, chain))
        return registered[self._spacing - 1 :: 2 * self._spacing]
