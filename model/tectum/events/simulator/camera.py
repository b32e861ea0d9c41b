"""An event camera that looks straight down, and can be steered."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from tectum.events.simulator.pixels import Pixels
from tectum.events.simulator.scene import TEXELS_PER_M, Scene
from tectum.events.stream import Sensor, merge_events

SENSOR = Sensor(240, 180)
FOV_RAD = 1.0
FOCAL_PX = SENSOR.width / 2 / math.tan(FOV_RAD / 2)

# Faults belong to the sensor, so every recording has the same. Two of them are neighbours.
HOT_PIXELS = np.array([(31, 140), (32, 140), (201, 22), (118, 67)])
_STEP_PX = 0.7
_IMAGE_CENTRE = (np.array(SENSOR) - 1) / 2


class Pose(NamedTuple):
    """At yaw 0, right in the image is +x and down is +y."""

    x_m: float
    y_m: float
    height_m: float
    yaw_rad: float = 0.0


class Camera:
    """Its `Pixels` see frames that are rendered less than a pixel apart. A few of them are hot."""

    def __init__(self, scene: Scene, pose: Pose, seed: int = 0) -> None:
        self.scene = scene
        self.pose = pose
        self.t_us = 0
        self._pixels = Pixels(self._render(pose), seed)

    def move_to(self, pose: Pose, duration_us: int) -> np.ndarray:
        """Move in a straight line, and return the events on the way, in time order."""
        start, end = np.array(self.pose), np.array(pose)
        steps = 1 + int(_flow_px(self.pose, pose) / _STEP_PX)
        parts = [self._pixels.noise(self.t_us, duration_us, HOT_PIXELS)]
        for step in range(steps):
            frame = self._render(Pose(*start + (end - start) * (step + 1) / steps))
            parts.append(self._pixels.see(frame, self.t_us, duration_us, step, steps))
        self.pose = pose
        self.t_us += duration_us
        return merge_events(parts)

    def box(self) -> tuple[int, int, int, int] | None:
        """The part of the object that is in view, as x, y, w, h."""
        to_pixels = cv2.invertAffineTransform(_to_ground(self.pose))
        points = self.scene.points_m @ to_pixels[:, :2].T + to_pixels[:, 2]
        points = np.rint(points).astype(np.int32)
        points = points[((points >= 0) & (points < SENSOR)).all(axis=1)]
        if not len(points):
            return None
        x, y, w, h = cv2.boundingRect(points)
        return x, y, w, h

    def _render(self, pose: Pose) -> np.ndarray:
        to_texels = _to_ground(pose) * TEXELS_PER_M
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        ground = cv2.warpAffine(
            self.scene.ground, to_texels, SENSOR, flags=flags, borderMode=cv2.BORDER_WRAP
        )
        to_texels[:, 2] += len(self.scene.sprite) // 2
        sprite = cv2.warpAffine(self.scene.sprite, to_texels, SENSOR, flags=flags)
        return np.log(ground * (1 - sprite[..., 1]) + sprite[..., 0])


def _to_ground(pose: Pose) -> np.ndarray:
    """The affine map from pixels to metres."""
    cos, sin = math.cos(pose.yaw_rad), math.sin(pose.yaw_rad)
    linear = np.array([[cos, -sin], [sin, cos]]) * pose.height_m / FOCAL_PX
    return np.column_stack([linear, np.array(pose[:2]) - linear @ _IMAGE_CENTRE])


def _flow_px(start: Pose, end: Pose) -> float:
    """A bound on how far any point moves in the image."""
    height_m = min(start.height_m, end.height_m)
    shift = math.dist(start[:2], end[:2]) * FOCAL_PX / height_m
    zoom_and_turn = math.hypot(math.log(end.height_m / start.height_m), end.yaw_rad - start.yaw_rad)
    return shift + zoom_and_turn * math.hypot(*_IMAGE_CENTRE)
