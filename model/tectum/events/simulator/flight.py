"""A wandering flight over one scene, with the object's true box all the way."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tectum.events.data.boxes import EventBoxes, write_boxes
from tectum.events.simulator.camera import FOCAL_PX, Camera, Pose
from tectum.events.simulator.scene import CLASSES, LABELS, Scene
from tectum.events.stream import join_events
from tectum.files.output_folder import OutputFolder
from tectum.progress import track

_BOX_EVERY_US = 10_000
HIGH_M, LOW_M = (2.8, 5.0), (1.3, 2.8)
# The object circles the middle of the image, so that guessing the middle does not find it.
_ORBIT_PX = np.array([72, 46])
_ORBIT_RAD_PER_S = (1.1, 1.9)


class Flight(NamedTuple):
    events: np.ndarray
    boxes: EventBoxes

    def save(self, path: Path) -> None:
        """Write the events to `path`, a .npy file, and the boxes beside it."""
        write_boxes(path.with_suffix(".boxes.csv"), self.boxes)
        np.save(path, self.events)


def fly(label: str, seed: int, seconds: float, heights_m: tuple[float, float] = HIGH_M) -> Flight:
    """Fly over `Scene(label, seed)` in circles, climbing, sinking and turning."""
    scene = Scene(label, seed)
    random = np.random.default_rng([seed, LABELS.index(label), 1])
    t_us = np.arange(0, round(seconds * 1e6) + 1, _BOX_EVERY_US)

    def phase(slowest: float, fastest: float) -> np.ndarray:
        rate = random.choice([-1, 1]) * random.uniform(slowest, fastest)
        return random.uniform(0, 2 * np.pi) + rate * t_us / 1e6

    orbit = phase(*_ORBIT_RAD_PER_S)
    height_m = np.interp(np.sin(phase(0.3, 0.6)), (-1, 1), heights_m)
    yaw_rad = phase(0, 0.25)
    offset_px = _ORBIT_PX[0] * np.cos(orbit) + 1j * _ORBIT_PX[1] * np.sin(orbit)
    offset_px *= 0.9 + 0.15 * np.sin(phase(2, 4))
    place_m = -offset_px * np.exp(1j * yaw_rad) * height_m / FOCAL_PX
    poses = [Pose(*row) for row in zip(place_m.real, place_m.imag, height_m, yaw_rad, strict=True)]

    camera = Camera(scene, poses[0], int(random.integers(2**32)))
    events: list[np.ndarray] = []
    boxes = []
    for pose in poses:
        events.append(camera.move_to(pose, _BOX_EVERY_US if events else 0))
        boxes.append(camera.box() or (0, 0, 0, 0))
    labels = np.full(len(t_us), label)
    return Flight(join_events(events), EventBoxes(t_us, np.array(boxes, float), labels))


def write_flights(
    folder: str | Path, seeds: Iterable[int], seconds: float = 1.0, *, low_too: bool = False
) -> None:
    """A labelled set with a flight for each class and seed. With `low_too`, every fourth is low."""
    with OutputFolder(folder, "simulator").filled(keep_earlier=True) as staged:
        for seed in track(list(seeds), "Simulating flights"):
            heights_m = LOW_M if low_too and seed % 4 == 3 else HIGH_M
            for label in CLASSES:
                fly(label, seed, seconds, heights_m).save(staged / label / f"flight_{seed}.npy")
