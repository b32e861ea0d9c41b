"""The motion pathway: for each frame, the pixels that move and how the camera moved."""

from collections import deque
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from tectum.video.attention.codebook import Codebook
from tectum.video.attention.differences import Neighbour, moving_pixels
from tectum.video.attention.registration import MATCHERS, CameraJudge, estimate_step
from tectum.video.settings import Viewing

# A frame is compared with those this long and three times this long before and after it, for
# fast objects and for slow ones. That is the paper's window with N = 5.
_SPACING_S = 0.1


@dataclass
class MotionFrame[T]:
    """One frame in the window. `homography` carries the frame before it onto this one.

    `fine` is the frame in grey with more pixels, and `specks` are those of them that move.
    """

    cargo: T
    image: np.ndarray
    homography: np.ndarray | None
    fine: np.ndarray | None = None
    camera_moves: bool = False
    foreground: np.ndarray | None = None
    specks: np.ndarray | None = None


# A neighbouring frame, and the homography from it to the one that is answered.
_Registered = tuple[MotionFrame[Any], np.ndarray]


class MotionPathway[T]:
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

    def push(
        self, image: np.ndarray, cargo: T, fine: np.ndarray | None = None
    ) -> list[MotionFrame[T]]:
        homography = None
        if self._camera != "fixed":
            step = estimate_step(*self._match(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)))
            self._judge.update(step)
            homography = step.homography
        self._waiting.append(MotionFrame(cargo, image, homography, fine))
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
            before, after = ([(x.image, chain) for x, chain in side] for side in (earlier, later))
            now.foreground = moving_pixels(now.image, before, after)
            if now.fine is not None:
                before, after = ([_finer(*each) for each in side] for side in (earlier, later))
                now.specks = moving_pixels(now.fine, before, after, is_fine=True)
        elif self._finds_pixels:
            now.foreground = self._codebook(now.image)
        self._past.appendleft(MotionFrame(None, now.image, now.homography, now.fine))
        return now

    def _earlier(self, now: MotionFrame[T]) -> list[_Registered]:
        registered, chain, step = [], np.eye(3), now.homography
        for moment in self._past:
            if step is None:
                break
            chain, step = chain @ step, moment.homography
            registered.append((moment, chain))
        return registered[self._spacing - 1 :: 2 * self._spacing]

    def _later(self) -> list[_Registered]:
        registered, chain = [], np.eye(3)
        for moment in self._waiting:
            if moment.homography is None:
                break
            chain = chain @ np.linalg.inv(moment.homography)
            registered.append((moment, chain))
        return registered[self._spacing - 1 :: 2 * self._spacing]


def _finer(moment: MotionFrame[Any], homography: np.ndarray) -> Neighbour:
    assert moment.fine is not None
    scale = np.append(np.divide(moment.fine.shape[1::-1], moment.image.shape[1::-1]), 1)
    return moment.fine, homography * scale[:, None] / scale
