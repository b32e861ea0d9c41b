"""Varied frames of short labelled clips, for the classifier."""

from collections.abc import Iterator, Sequence

import numpy as np

from tectum.events.scene.params import FrameParams
from tectum.events.training.scene.painting import Brush, affine, paint
from tectum.events.training.scene.reels import Reel, frame_from

_SCALES = 0.75, 1.35
_SHIFT, _STRETCH, _ANGLE = 0.12, 0.1, 0.1
_HIDDEN_CHANCE, _HIDDEN_SIDES = 0.4, (0.15, 0.5)


class Clips:
    """With `symmetric`, left and right, ON and OFF, and the way of time tell no class."""

    def __init__(self, reels: Sequence[Reel], params: FrameParams, seed: int, symmetric: bool):
        self._reels, self._params, self._symmetric = reels, params, symmetric
        self._random = np.random.default_rng(seed)
        self._order = self._shuffled()

    def _shuffled(self) -> Iterator[int]:
        while True:
            yield from self._random.permutation(len(self._reels)).tolist()

    def batch(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        reels = [self._reels[next(self._order)] for _ in range(count)]
        frames = np.zeros((count, *self._params.frame_shape), np.int8)
        for reel, frame in zip(reels, frames, strict=True):
            self._vary(reel.marks, frame)
        return frames, np.array([reel.label for reel in reels])

    def _vary(self, marks: np.ndarray, frame: np.ndarray) -> None:
        params, random = self._params, self._random
        spare_us = max(int(marks["t_us"][-1]) - params.front.expiry_us, 0)
        start = np.searchsorted(marks["t_us"], random.integers(spare_us + 1))
        marks = frame_from(marks, int(start), params.front)
        # Some sets crop each clip to its object, and so it is varied about its own extent.
        sides = np.array([marks["x"].max(), marks["y"].max()]) + 1.0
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
