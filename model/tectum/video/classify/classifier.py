"""From candidates to objects: the network looks, moves each box, and looks again."""

import time
from collections.abc import Callable

import numpy as np

from tectum.video.attention.retina import ImagePyramid
from tectum.video.classify.chips import Framing
from tectum.video.classify.head import Head, Verdicts
from tectum_firmware.overlap import areas, clipped, ious, shares_inside, survivors

# From int8 chips to the network's outputs as floats, on any back end.
Forward = Callable[[np.ndarray], np.ndarray]

_WORTH_A_SECOND_LOOK = 0.05
_SAME_LOOK = 0.7
_INSIDE = 0.8
_SURE, _FITTING, _SIDE_BY_SIDE = 0.9, 0.65, 0.45
_VOTING, _SHARPNESS = 0.5, 4


class Classifier:
    """`chip_seconds` adds up the time spent on preparing chips, and `chips` counts them."""

    def __init__(self, forward: Forward, head: Head, framing: Framing) -> None:
        self._forward, self._head, self._framing = forward, head, framing
        self.chip_seconds = 0.0
        self.chips = 0

    def __call__(self, pyramid: ImagePyramid, candidates: np.ndarray) -> Verdicts:
        verdicts = self._look(pyramid, candidates)
        if not self._head.refines:
            return verdicts
        verdicts = _best_first(verdicts.take(verdicts.scores > _WORTH_A_SECOND_LOOK))
        distinct = survivors(ious(verdicts.boxes, verdicts.boxes) > _SAME_LOOK)
        return self._look(pyramid, verdicts.boxes[distinct])

    def _look(self, pyramid: ImagePyramid, boxes: np.ndarray) -> Verdicts:
        outputs = np.empty((0, self._head.outputs))
        if len(boxes):
            start = time.perf_counter()
            chips = self._framing.chips(pyramid, boxes)
            self.chip_seconds += time.perf_counter() - start
            self.chips += len(chips)
            outputs = self._forward(chips)
        verdicts = self._head.verdicts(outputs, boxes, self._framing)
        inside = clipped(verdicts.boxes, pyramid.width, pyramid.height)
        return verdicts._replace(boxes=inside).take(inside[:, 2:].min(axis=1) >= 1)


def one_for_each_object(verdicts: Verdicts, max_overlap: float) -> Verdicts:
    """The best of the boxes that overlap or lie inside each other."""
    verdicts = _best_first(verdicts)
    inside = shares_inside(verdicts.boxes, verdicts.boxes)
    # Something far smaller is another object in front: a person before a bus.
    area = areas(verdicts.boxes)
    labels = verdicts.probabilities.argmax(axis=1)
    nested = (inside > _INSIDE) & ((labels[:, None] == labels) | (4 * area[:, None] > area))
    overlaps = ious(verdicts.boxes, verdicts.boxes)
    # Two boxes that are both sure and fit well may overlap more: people who walk together.
    is_sure = (verdicts.scores > _SURE) & (verdicts.fits > _FITTING)
    most = np.where(is_sure[:, None] & is_sure, max(max_overlap, _SIDE_BY_SIDE), max_overlap)
    kept = survivors((overlaps > most) | nested | nested.T)
    # Each look at an object errs in its own way, so their mean is tighter than the best.
    weights = (overlaps[kept] > _VOTING) * (verdicts.scores * verdicts.fits**_SHARPNESS + 1e-9)
    boxes = weights @ verdicts.boxes / weights.sum(axis=1, keepdims=True)
    return verdicts.take(kept)._replace(boxes=boxes)


def _best_first(verdicts: Verdicts) -> Verdicts:
    return verdicts.take(np.argsort(-verdicts.scores * verdicts.fits, kind="stable"))
