"""A simulated street, seen from a mast or from a drone, with exact boxes."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from tectum.files.video_writer import write_video
from tectum.video.data.labels import Boxes, write_boxes
from tectum_firmware.overlap import areas, clipped

FPS = 10.0
WIDTH, HEIGHT = 480, 360
_MARGIN = 80  # How far the world reaches beyond a fixed camera's view.
_WORLD = (WIDTH + 2 * _MARGIN, HEIGHT + 2 * _MARGIN)
_ROAD = (215, 305)
_PATHS = (150, 192, 335, 380)


@dataclass
class _Actor:
    label: str
    x: float
    y: float
    speed: float
    size: float
    colours: list[list[int]]

    def draw(self, world: np.ndarray, frame: int) -> tuple[float, ...]:
        """Paint the actor as it is in `frame`, and return its box."""
        x = (self.x + self.speed * frame) % _WORLD[0]
        main, second = self.colours

        def at(across: float, down: float) -> tuple[int, int]:
            return round(x + across * self.size), round(self.y + down * self.size)

        if self.label == "car":
            cv2.rectangle(world, at(-0.5, -0.04), at(0.5, 0.14), main, cv2.FILLED)
            cabin = [at(-0.33, -0.04), at(-0.2, -0.22), at(0.18, -0.22), at(0.32, -0.04)]
            cv2.fillConvexPoly(world, np.array(cabin), main, cv2.LINE_AA)
            cv2.rectangle(world, at(-0.18, -0.17), at(0.16, -0.06), (70, 55, 45), cv2.FILLED)
            for axle in (-0.3, 0.3):
                cv2.circle(world, at(axle, 0.13), round(0.09 * self.size), 0, -1, cv2.LINE_AA)
            return x - self.size / 2, self.y - 0.22 * self.size, self.size, 0.44 * self.size
        stride = 0.14 * np.sin(x / 5)
        for swing in (stride, -stride):
            cv2.line(world, at(0, 0.05), at(swing, 0.46), second, 3, cv2.LINE_AA)
            cv2.line(world, at(0, -0.24), at(1.1 * swing, 0.06), main, 2, cv2.LINE_AA)
        cv2.rectangle(world, at(-0.1, -0.28), at(0.1, 0.08), main, cv2.FILLED)
        cv2.circle(world, at(0, -0.39), round(0.1 * self.size), (120, 150, 205), -1, cv2.LINE_AA)
        return x - 0.18 * self.size, self.y - self.size / 2, 0.36 * self.size, self.size


def simulate(
    seed: int = 0, frames: int = 100, moving: bool = False
) -> Iterator[tuple[np.ndarray, Boxes]]:
    """BGR frames and their boxes. The seed decides the clutter, and who passes."""
    rng = np.random.default_rng(seed)
    ground, actors = _ground(rng), _actors(rng)
    labels = np.array([actor.label for actor in actors], object)
    for frame in range(frames):
        world = ground.copy()
        boxes = np.array([actor.draw(world, frame) for actor in actors])
        view = _view(frame if moving else 0)
        image = cv2.warpAffine(world, view, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT)
        light = 1 + 0.08 * np.sin(frame / 15)
        image = cv2.addWeighted(image, light, rng.integers(0, 5, image.shape, np.uint8), 1, -2)
        middles = (boxes[:, :2] + boxes[:, 2:] / 2) @ view[:, :2].T + view[:, 2]
        boxes[:, :2] = middles - boxes[:, 2:] / 2
        seen = clipped(boxes, WIDTH, HEIGHT)
        shares = areas(seen) / areas(boxes)
        truth = Boxes(frame, seen.round(1), labels, ignore=shares < 0.5)
        yield image, truth[shares > 0.05]


def write_scene(folder: str | Path, seed: int = 0, frames: int = 100, moving: bool = False) -> None:
    """Write video.mp4 and boxes.csv, as `video train` reads them."""
    with write_video(Path(folder, "video.mp4"), FPS) as film:
        with write_boxes(Path(folder, "boxes.csv"), extras=("ignore",)) as write:
            for image, boxes in simulate(seed, frames, moving):
                film(image)
                write(boxes)


def _view(frame: int) -> np.ndarray:
    """From the world to the camera, which drifts and rolls."""
    view = cv2.getRotationMatrix2D((_WORLD[0] / 2, _WORLD[1] / 2), 3 * np.sin(frame / 17), 1)
    view[:, 2] += 45 * np.sin([frame / 13, frame / 21]) - _MARGIN
    return view


def _ground(rng: np.random.Generator) -> np.ndarray:
    ground = np.full((*_WORLD[::-1], 3), (80, 135, 100), np.uint8)
    for _ in range(30):
        x, y = rng.integers(_WORLD).tolist()
        shade = rng.integers(40, 200, 3).tolist()
        if abs(y - _WORLD[1] / 2) > 135:
            cv2.rectangle(ground, (x, y - 15, *rng.integers(15, 60, 2).tolist()), shade, -1)
        else:
            cv2.circle(ground, (x, y), int(rng.integers(4, 14)), (40, shade[0] // 2 + 50, 50), -1)
    ground[slice(*_ROAD)] = 125
    for x in range(0, _WORLD[0], 50):
        cv2.rectangle(ground, (x, sum(_ROAD) // 2, 22, 3), (235, 235, 235), cv2.FILLED)
    for grain, strength in ((40, 9), (4, 6)):
        noise = rng.normal(0, strength, (_WORLD[1] // grain, _WORLD[0] // grain))
        ground = np.clip(ground + cv2.resize(noise, _WORLD)[..., None], 0, 255).astype(np.uint8)
    return ground


def _actors(rng: np.random.Generator) -> list[_Actor]:
    actors = []
    lanes = [("car", y, 8.0, 58) for y in (_ROAD[0] + 22, _ROAD[1] - 22)]
    lanes += [("person", y, 2.5, 34) for y in _PATHS]
    for number, (label, y, speed, size) in enumerate(lanes):
        start, speed = rng.uniform(0, _WORLD[0]), speed * rng.uniform(0.7, 1.3) * (-1) ** number
        for x in (start, start + rng.uniform(0.15, 0.5) * _WORLD[0]):
            colours = [rng.permutation(np.append(rng.integers(256, size=2), 20)) for _ in range(2)]
            scale = rng.uniform(0.85, 1.15)
            actors.append(_Actor(label, x, y, speed, size * scale, np.array(colours).tolist()))
    return actors
