"""Fresh chips for every step of training: objects, near misses, candidates and mistakes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tectum.video.attention.retina import ImagePyramid
from tectum.video.classify.chips import Framing, normalise, sample
from tectum.video.settings import DetectorSettings
from tectum.video.training.augment import FIXED, FLYING, STILL, degrade, poses
from tectum.video.training.cutouts import cut_out, paste
from tectum.video.training.examples import Example
from tectum.video.training.targets import targets
from tectum_firmware.overlap import around, centres, sizes

_MIN_CHIP_PX = 4


class Lesson(NamedTuple):
    chips: np.ndarray
    labels: np.ndarray
    offsets: np.ndarray


class Sampler:
    def __init__(
        self, examples: Sequence[Example], settings: DetectorSettings, framing: Framing, seed: int
    ) -> None:
        self._examples, self._settings, self._framing = examples, settings, framing
        self._rng = np.random.default_rng(seed)
        self._cutouts = cut_out(examples, self._rng)
        # Short clips and rare classes get more than their share, but not an equal one.
        self._clips = clips = np.array([example.clip for example in examples])
        self._frame_shares = _shares(np.bincount(clips)[clips] ** -0.5)
        counts = np.bincount(np.concatenate([example.labels for example in examples]))
        self._class_weights = np.maximum(counts, 1) ** -0.5

    def lesson(self, count: int, spent: Lesson | None = None) -> Lesson:
        """`count` chips from many frames, shuffled. A `spent` lesson's memory is used again."""
        side, rng = self._framing.side, self._rng
        whole = spent or Lesson(
            np.empty((count, side, side, 3), np.int8),
            np.empty(count, np.int64),
            np.empty((count, 4), np.float32),
        )
        free = rng.permutation(count)
        while len(free):
            chosen = rng.choice(len(self._examples), p=self._frame_shares)
            part = self._from_frame(self._examples[chosen])
            rows, free = np.split(free, [len(part.labels)])
            for column, values in zip(whole, part, strict=True):
                column[rows] = values[: len(rows)]
        return whole

    def _from_frame(self, example: Example) -> Lesson:
        rng, image = self._rng, example.image()
        variety = STILL if example.still else FLYING if example.camera_moves else FIXED
        truth, labels = example.boxes, example.labels
        for chosen in rng.permutation(len(self._cutouts))[: variety.pasted]:
            cutout = self._cutouts[chosen]
            if (box := paste(image, cutout, truth, variety, rng)) is not None:
                truth, labels = np.vstack([truth, box]), np.append(labels, cutout.label)
        boxes = self._boxes(example, truth, labels, image.shape[1::-1])
        turned = poses(rng, len(boxes), variety)
        wanted = targets(boxes, turned, truth, labels, example.unsure)
        useful = wanted.useful
        steps = self._framing.steps(boxes[useful]) @ turned[useful]
        cuts = sample(ImagePyramid(image), centres(boxes[useful]), steps, self._framing.side)
        degrade(rng, cuts, variety.wild_colours)
        return Lesson(normalise(cuts), wanted.labels[useful], wanted.offsets[useful])

    def _boxes(
        self, example: Example, truth: np.ndarray, labels: np.ndarray, frame: Sequence[int]
    ) -> np.ndarray:
        rng, weights = self._rng, self._class_weights[labels]
        weights[len(example.boxes) :] /= 2  # A pasted object's surroundings are not its own.
        low, high = np.log([self._settings.min_size, self._settings.max_size])
        sides = np.exp(rng.uniform(low, high, (4, 1))).repeat(2, axis=1) * example.side
        mistakes = example.mistakes
        if example.fixed_camera:  # What deceives in one frame is there in the others too.
            others = rng.choice(np.flatnonzero(self._clips == example.clip), 4)
            mistakes = np.vstack([mistakes, *(self._examples[n].mistakes for n in others)])
        boxes = np.vstack(
            [
                self._near(truth, 10, shift=0.06, octaves=0.15, weights=weights),
                self._near(truth, 14, shift=0.22, octaves=0.45, weights=weights),
                self._near(truth, 6, shift=0.4, octaves=1.3, weights=weights),
                self._near(example.candidates, 16, shift=0.1, octaves=0.3),
                self._near(mistakes, min(3 * len(mistakes), 14), 0.06, 0.15),
                around(rng.random((4, 2)) * frame, sides),
            ]
        )
        return boxes[sizes(boxes) >= _MIN_CHIP_PX]

    def _near(
        self,
        boxes: np.ndarray,
        count: int,
        shift: float,
        octaves: float,
        weights: np.ndarray | None = None,
    ) -> np.ndarray:
        """`count` boxes, each one of `boxes` moved and scaled at random."""
        if not len(boxes):
            return boxes
        rng = self._rng
        boxes = rng.choice(boxes, count, p=None if weights is None else _shares(weights))
        moved = centres(boxes) + rng.normal(0, shift, (count, 2)) * sizes(boxes)[:, None]
        return around(moved, boxes[:, 2:] * 2 ** rng.normal(0, octaves, (count, 1)))


def _shares(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum()
