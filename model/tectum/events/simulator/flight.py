"""A wandering flight over one scene, with the object's true box all the way."""

from typing import NamedTuple

import numpy as np

from tectum.events.simulator.camera import FOCAL_PX, Camera, Pose
from tectum.events.simulator.scene import CLASSES, Scene
from tectum.events.stream import EVENT

_BOX_EVERY_US = 10_000
_HEIGHTS_M = (2.8, 5.0)
# The object circles the middle of the image, so that guessing the middle does not find it.
_ORBIT_PX = np.array([72, 46])
_ORBIT_RAD_PER_S = (1.1, 1.9)


class Flight(NamedTuple):
    """`boxes` has rows of t_us, x, y, w, h."""

    events: np.ndarray
    boxes: np.ndarray


def fly(label: str, seed: int, seconds: float) -> Flight:
    """Fly over `Scene(label, seed)` at about 1 to 2 m/s, climbing, sinking and turning."""
    scene = Scene(label, seed)
    random = np.random.default_rng([seed, CLASSES.index(label), 1])
    t_us = np.arange(0, round(seconds * 1e6) + 1, _BOX_EVERY_US)

    def phase(slowest: float, fastest: float) -> np.ndarray:
        rate = random.choice([-1, 1]) * random.uniform(slowest, fastest)
        return random.uniform(0, 2 * np.pi) + rate * t_us / 1e6

    orbit = phase(*_ORBIT_RAD_PER_S)
    height_m = np.interp(np.sin(phase(0.3, 0.6)), (-1, 1), _HEIGHTS_M)
    yaw_rad = phase(0, 0.25)
    offset_px = _ORBIT_PX[0] * np.cos(orbit) + 1j * _ORBIT_PX[1] * np.sin(orbit)
    offset_px *= 0.9 + 0.15 * np.sin(phase(2, 4))
    place_m = -offset_px * np.exp(1j * yaw_rad) * height_m / FOCAL_PX
    poses = [Pose(*row) for row in zip(place_m.real, place_m.imag, height_m, yaw_rad, strict=True)]

    camera = Camera(scene, poses[0], int(random.integers(2**32)))
    events, boxes = [], []
    for pose in poses:
        events.append(camera.move_to(pose, _BOX_EVERY_US if events else 0))
        if box := camera.box():
            boxes.append((camera.t_us, *box))
    return Flight(np.concatenate(events, dtype=EVENT), np.array(boxes, np.int64).reshape(-1, 5))
