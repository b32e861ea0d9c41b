"""The camera's own motion: features, and a ground-plane homography by RANSAC."""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

_MIN_MATCHES = 12
_GRID = (12, 9)
_QUIET_SHARE, _SPREAD = 0.2, 0.7


class Step(NamedTuple):
    """How the scene moved from the frame before. `homography` is None if that is not known."""

    homography: np.ndarray | None
    flow: np.ndarray | None  # Of each matched point, in pixels.
    points: np.ndarray | None = None


class CornerMatcher:
    """Follows the best corner of each cell of a grid, by pyramidal Lucas-Kanade."""

    def __init__(self) -> None:
        self._before: np.ndarray | None = None

    def __call__(self, grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        before, self._before = self._before, grey
        points = np.empty((0, 2), np.float32) if before is None else _corners(before)
        if not len(points):
            return points, points
        moved, found, _ = cv2.calcOpticalFlowPyrLK(
            before, grey, points, None, winSize=(16, 16), maxLevel=3, criteria=(3, 10, 0.03)
        )
        return points[found.ravel() > 0], moved[found.ravel() > 0]


def _corners(grey: np.ndarray) -> np.ndarray:
    """One to a cell, so that a single textured object cannot outvote the ground."""
    strength = cv2.cornerMinEigenVal(cv2.pyrDown(grey), 3)[2:-2, 2:-2]
    columns, rows = _GRID
    height, width = strength.shape[0] // rows, strength.shape[1] // columns
    if not height * width:
        return np.empty((0, 2), np.float32)
    cells = strength[: rows * height, : columns * width].reshape(rows, height, columns, width)
    cells = cells.swapaxes(1, 2).reshape(rows * columns, -1)
    row, column = np.divmod(np.arange(len(cells)), columns)
    y, x = np.divmod(cells.argmax(axis=1), width)
    points = 2 * (np.column_stack([column * width + x, row * height + y]) + 2)
    return points[cells.max(axis=1) > 1e-5].astype(np.float32)


class SiftMatcher:
    """The paper's features: SIFT descriptors, matched by Euclidean distance."""

    def __init__(self) -> None:
        self._sift = cv2.SIFT_create(500, contrastThreshold=0.01)
        self._before: tuple = ((), None)

    def __call__(self, grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (old, old_descriptors), self._before = self._before, self._sift.detectAndCompute(grey, None)
        new, new_descriptors = self._before
        matches = []
        if len(old) and len(new):
            matches = cv2.BFMatcher(crossCheck=True).match(old_descriptors, new_descriptors)
        pairs = np.array([(old[m.queryIdx].pt, new[m.trainIdx].pt) for m in matches], np.float32)
        pairs = pairs.reshape(-1, 2, 2)
        return pairs[:, 0], pairs[:, 1]


MATCHERS: dict[str, type[CornerMatcher | SiftMatcher]] = {
    "corners": CornerMatcher,
    "sift": SiftMatcher,
}


def estimate_step(before: np.ndarray, after: np.ndarray) -> Step:
    """The homography that carries matched points `before` to `after`, if a sound one exists."""
    if len(before) < _MIN_MATCHES:
        return Step(None, None)
    homography, inliers = cv2.findHomography(before, after, cv2.RANSAC, 1.0, maxIters=200)
    if homography is None or inliers.sum() < max(_MIN_MATCHES, len(before) / 4):
        return Step(None, after - before, before)
    sound = 0.5 < np.linalg.det(homography[:2, :2]) < 2
    return Step(homography if sound else None, after - before, before)


class CameraJudge:
    """Tells a moving camera from a fixed one: by a steady shake, or by a slow drift."""

    SHAKE_PX = 0.15  # From one frame to the next.
    DRIFT_PX, DRIFT_S = 1.0, 2.0

    def __init__(self, fps: float) -> None:
        self._shakes: deque[float] = deque(maxlen=9)
        self._flows: deque[np.ndarray] = deque(maxlen=min(max(round(self.DRIFT_S * fps), 2), 240))
        self.moving = False

    def update(self, step: Step) -> None:
        if step.flow is None or step.points is None:
            return
        # Traffic may carry most of the points, but a camera carries them all. So the quietest
        # count, unless they lie together: on an object that the camera follows, or straight ahead.
        speeds = np.hypot(*step.flow.T)
        order = np.argsort(speeds)
        quiet = order[: max(round(_QUIET_SHARE * len(order)), _MIN_MATCHES // 2)]
        if step.points[quiet].std(axis=0).max() < _SPREAD * step.points.std(axis=0).max():
            quiet = order[: 2 * len(order) // 3]
        self._shakes.append(np.median(speeds[quiet]))
        is_alike = speeds <= 2 * speeds[quiet[-1]] + self.SHAKE_PX
        self._flows.append(np.median(step.flow[is_alike], axis=0))
        shake = sorted(self._shakes)[len(self._shakes) // 2] / self.SHAKE_PX
        drift = np.hypot(*np.sum(self._flows, axis=0)) / self.DRIFT_PX
        self.moving = bool(max(shake, drift) > (0.4 if self.moving else 1))
