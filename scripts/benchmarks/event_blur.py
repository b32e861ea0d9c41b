"""PCA-RECT's section 3.4, simulated: events against a frame ConvNet as speed and blur rise."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
import torch
from matplotlib.figure import Figure as Plot

import tectum
from benchmarks.harness import Figure, work_folder
from tectum.events.simulator import CLASSES, FOCAL_PX, Camera, Pose, Scene
from tectum.events.simulator.flight import HIGH_M
from tectum.events.stream import join_events
from tectum.files.plots import save_plot
from tectum.video.descent import descending
from tectum.video.scene.networks import Classifier
from tectum_cli.demo import demo_model

SPEEDS_PX_PER_S = (100, 200, 400, 800, 1600, 3200)
EXPOSURE_S = 0.01

# The scenes that the demo's event model is trained on, and others.
_TRAINING_SEEDS, _TEST_SEEDS = range(40), range(4000, 4025)
_SHOTS_A_SCENE = 8
_MOST_OFFSET_PX = np.array([70, 45])
_FRAME = 120, 90
_STEPS, _BATCH = 500, 32
_EVENTS, _STEP_PX = 12_500, 2


class _Shot(NamedTuple):
    """A camera that moves along `direction`, a unit vector."""

    scene: Scene
    pose: Pose
    direction: np.ndarray


class _FrameCamera(Camera):
    def brightness(self) -> np.ndarray:
        return np.exp(self._render(self.pose))


def measure() -> Iterator[Figure]:
    random = np.random.default_rng(0)
    training, tests = (
        _shots(_TRAINING_SEEDS, _SHOTS_A_SCENE, random),
        _shots(_TEST_SEEDS, 1, random),
    )
    true, curves = _labels(tests), {}
    model = tectum.load(demo_model())
    curves["PCA-RECT on events"] = [
        np.mean([model.predict([_events(shot, speed)]) == [shot.scene.label] for shot in tests])
        for speed in SPEEDS_PX_PER_S
    ]
    frames = [np.array([_frame(shot, speed) for shot in tests]) for speed in SPEEDS_PX_PER_S]
    for name, fastest in ("sharp frames", 0), ("blurred frames too", max(SPEEDS_PX_PER_S)):
        seen = np.array([_frame(shot, fastest * random.random() ** 2) for shot in training])
        answers = _answers(seen, _labels(training), frames, random)
        curves[f"ConvNet, trained on {name}"] = [np.mean(each == true) for each in answers]
    _plot(curves)
    for name, curve in curves.items():
        for speed, accuracy in zip(SPEEDS_PX_PER_S, curve, strict=True):
            yield Figure(f"{name}, {speed:,} pixels a second", 100 * accuracy, "%")


def _shots(seeds: range, each: int, random: np.random.Generator) -> list[_Shot]:
    shots = []
    for scene in (Scene(label, seed) for label in CLASSES for seed in seeds):
        for _ in range(each):
            height_m, (yaw, bearing) = random.uniform(*HIGH_M), random.uniform(0, 2 * np.pi, 2)
            offset_px = complex(*random.uniform(-1, 1, 2) * _MOST_OFFSET_PX)
            place_m = offset_px * np.exp(1j * yaw) * height_m / FOCAL_PX
            pose = Pose(place_m.real, place_m.imag, height_m, yaw)
            shots.append(_Shot(scene, pose, np.array([np.cos(bearing), np.sin(bearing)])))
    return shots


def _labels(shots: list[_Shot]) -> np.ndarray:
    return np.array([CLASSES.index(shot.scene.label) for shot in shots])


def _events(shot: _Shot, speed_px_per_s: float) -> np.ndarray:
    """Enough to fill the model's windows."""
    camera, parts = Camera(shot.scene, shot.pose), list[np.ndarray]()
    step_m = complex(*shot.direction) * np.exp(1j * shot.pose.yaw_rad)
    step_m *= _STEP_PX * shot.pose.height_m / FOCAL_PX
    while sum(map(len, parts)) < _EVENTS:
        x_m, y_m, *rest = camera.pose
        pose = Pose(x_m + step_m.real, y_m + step_m.imag, *rest)
        parts.append(camera.move_to(pose, round(1e6 * _STEP_PX / speed_px_per_s)))
    return join_events(parts)


def _frame(shot: _Shot, speed_px_per_s: float) -> np.ndarray:
    """The ground is flat, so an exposure is the mean of the sharp image along a line."""
    length_px = speed_px_per_s * EXPOSURE_S
    half = int(length_px / 2) + 1
    line = np.zeros((2 * half + 1, 2 * half + 1), np.float32)
    x, y = np.rint(half + np.outer(shot.direction, np.linspace(-0.5, 0.5, 100) * length_px))
    np.add.at(line, (y.astype(int), x.astype(int)), 1 / len(x))
    exposed = cv2.filter2D(_FrameCamera(shot.scene, shot.pose).brightness(), -1, line)
    grey = 255 * cv2.resize(exposed, _FRAME, interpolation=cv2.INTER_AREA)
    return grey.clip(0, 255).astype(np.uint8)[..., None]


def _answers(
    frames: np.ndarray, labels: np.ndarray, tests: list[np.ndarray], random: np.random.Generator
) -> list[np.ndarray]:
    """Those of a float network that has learnt `frames`, mirrored and flipped."""
    torch.manual_seed(0)
    network = Classifier((*_FRAME[::-1], 1), len(CLASSES))
    with descending(network, _STEPS, 1 / 255) as descent:
        for _ in range(_STEPS):
            chosen = random.integers(0, len(frames), _BATCH)
            axes = tuple(axis for axis in (1, 2) if random.random() < 0.5)
            logits = descent.forward(np.flip(frames[chosen], axes).copy())
            descent.step(torch.nn.functional.cross_entropy(logits, descent.tensor(labels[chosen])))
        network.eval()
        return [descent.forward(each).argmax(1).cpu().numpy() for each in tests]


def _plot(curves: dict[str, list[np.float64]]) -> None:
    plot = Plot(figsize=(7, 3.8), layout="constrained")
    panel = plot.subplots()
    for name, curve in curves.items():
        panel.semilogx(SPEEDS_PX_PER_S, 100 * np.array(curve), "o-", label=name)
    ticks = [f"{speed:,}\n{speed * EXPOSURE_S:.0f}" for speed in SPEEDS_PX_PER_S]
    panel.set_xticks(SPEEDS_PX_PER_S, ticks)
    panel.minorticks_off()
    panel.set(
        title=f"Simulated: four classes, {len(CLASSES) * len(_TEST_SEEDS)} unseen scenes",
        xlabel=f"speed in pixels a second, and pixels of blur in {1000 * EXPOSURE_S:.0f} ms",
        ylabel="accuracy, %",
        ylim=(0, 104),
    )
    panel.grid(alpha=0.3)
    panel.legend(loc="lower left")
    save_plot(plot, work_folder() / "event-blur.png")
