"""Varied frames of short labelled clips, for the classifier."""

from collections.abc import Iterator, Sequence

import numpy as np

from tectum.events.scene.params import FrameParams
from tectum.events.training.scene.painting import Brush, affine, paint
from tectum.events.training.scene.reels import Reel, frame_from

_SCALES = 0.75, 1.35
_SHIFT, _STRETCH, _ANGLE = 0.12, 0.1, 0.1
_HIDDEN_CHANCE, _HIDDEN_SIDES = 0.4, (0.15, 0.5)
# The shares of the object's clips, and of the background's, that are made into new background.
_TOPPLED_SHARE, _REMADE_SHARE = 0.3, 0.5


class Clips:
    """With `symmetric`, left and right, ON and OFF, and the way of time tell no class.

    A set's backgrounds are few of all that there are. So `background`, if given, gets more: its own
    clips at any angle, and the object's on their side or their head. Those have the object's grain,
    so that only its shape is left to know it by.
    """

    def __init__(
        self,
        reels: Sequence[Reel],
        params: FrameParams,
        seed: int,
        symmetric: bool,
        background: int | None,
    ) -> None:
        self._reels, self._params, self._symmetric = reels, params, symmetric
        self._random, self._background = np.random.default_rng(seed), background
        self._order = self._shuffled()

    def _shuffled(self) -> Iterator[int]:
        while True:
            yield from self._random.permutation(len(self._reels)).tolist()

    def batch(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        reels = [self._reels[next(self._order)] for _ in range(count)]
        frames = np.zeros((count, *self._params.frame_shape), np.int8)
        labels = np.array([reel.label for reel in reels])
        for at, (reel, frame) in enumerate(zip(reels, frames, strict=True)):
            is_bare = reel.label == self._background
            share = _REMADE_SHARE if is_bare else _TOPPLED_SHARE
            if self._background is not None and self._random.random() < share:
                self._turn(self._framed(reel), frame, is_bare)
                labels[at] = self._background
            else:
                self._vary(self._framed(reel), frame)
        return frames, labels

    def _framed(self, reel: Reel) -> np.ndarray:
        marks, front = reel.marks, self._params.front
        spare_us = max(int(marks["t_us"][-1]) - front.expiry_us, 0)
        start = np.searchsorted(marks["t_us"], self._random.integers(spare_us + 1))
        return frame_from(marks, int(start), front)

    def _turn(self, marks: np.ndarray, frame: np.ndarray, is_bare: bool) -> None:
        """It is cut to another clip's extent, so that its outline does not give it away."""
        params, random, own = self._params, self._random, _sides(marks)
        quarters = random.choice([0, 0, 0, 1, 2, 2, 3] if is_bare else [1, 2, 3])
        angle = quarters * np.pi / 2 + random.normal(0, 1.5 * _ANGLE)
        scales = np.exp(random.uniform(-0.4, 0.5) + random.normal(0, 2 * _STRETCH * is_bare, 2))
        scales[0] *= random.choice([-1, 1])
        turned = np.abs(affine(own, own, scales, angle)[:, :2]) @ own
        sides = np.minimum(
            _sides(self._reels[int(random.integers(len(self._reels)))].marks), turned
        )
        middle = sides / 2 + (turned - sides) * random.uniform(-0.5, 0.5, 2)
        inverts, reverses = (random.random(2) < 0.5).tolist()
        matrix = affine(own / 2, middle, scales, angle)
        brush = Brush(matrix, share=random.uniform(0.5, 1.2), inverts=inverts, reverses=reverses)
        paint(marks, brush, (params.slice_events, params.slice_us), random, frame)
        frame[int(sides[1]) :] = frame[:, int(sides[0]) :] = 0

    def _vary(self, marks: np.ndarray, frame: np.ndarray) -> None:
        params, random = self._params, self._random
        # Some sets crop each clip to its object, and so it is varied about its own extent.
        sides = _sides(marks)
        mirrors, inverts, reverses = (random.random(3) < 0.5 * self._symmetric).tolist()
        scales = np.exp(random.uniform(*np.log(_SCALES)) + random.normal(0, _STRETCH, 2))
        middle = sides * (scales / 2 + random.uniform(-_SHIFT, _SHIFT, 2))
        angle = random.normal(0, _ANGLE) * (random.random() < 0.5)
        matrix = affine(sides / 2, middle, scales * (-1 if mirrors else 1, 1), angle)
        brush = Brush(matrix, share=random.uniform(0.5, 1.2), inverts=inverts, reverses=reverses)
        paint(marks, brush, (params.slice_events, params.slice_us), random, frame)
        if random.random() < _HIDDEN_CHANCE:
            width, height = (sides * scales * random.uniform(*_HIDDEN_SIDES, 2)).astype(int)
            x, y = (sides * scales * random.uniform(0, 0.8, 2)).astype(int)
            frame[y : y + height, x : x + width] = 0


def _sides(marks: np.ndarray) -> np.ndarray:
    return np.array([marks["x"].max(), marks["y"].max()]) + 1.0
