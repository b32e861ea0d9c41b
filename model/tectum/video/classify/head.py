"""What the network's outputs mean."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tectum.video.classify.chips import Framing
from tectum_firmware.overlap import around, centres
from tectum_firmware.scene.decoding import Candidates


class Verdicts(NamedTuple):
    """For each box, the probability of each class, and how well the box is thought to fit."""

    boxes: np.ndarray
    probabilities: np.ndarray  # Background has no column: it takes what is left.
    fits: np.ndarray

    @property
    def scores(self) -> np.ndarray:
        return self.probabilities.sum(axis=1)

    @property
    def candidates(self) -> Candidates:
        return Candidates(centres(self.boxes), self.boxes[:, 2:], self.probabilities)

    def take(self, rows: np.ndarray) -> Verdicts:
        return Verdicts(self.boxes[rows], self.probabilities[rows], self.fits[rows])


@dataclass(frozen=True)
class Head:
    """The outputs are `logits` class scores, and five more if the network `refines` boxes.

    Those are the shift of the centre and the log of the width and height, in units of the
    candidate's extent, and the logit of the overlap that the moved box has with the object.
    """

    logits: int
    background: int | None = 0  # Which logit it is.
    refines: bool = True

    @property
    def outputs(self) -> int:
        return self.logits + 5 * self.refines

    def probabilities(self, outputs: np.ndarray) -> np.ndarray:
        logits = outputs[:, : self.logits].astype(float)
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        weights /= weights.sum(axis=1, keepdims=True)
        return weights if self.background is None else np.delete(weights, self.background, axis=1)

    def verdicts(self, outputs: np.ndarray, boxes: np.ndarray, framing: Framing) -> Verdicts:
        if not self.refines:
            return Verdicts(boxes, self.probabilities(outputs), np.ones(len(boxes)))
        extents, offsets = framing.extents(boxes), np.clip(outputs[:, self.logits :], -10, 10)
        sides = extents * np.exp(np.clip(offsets[:, 2:4], -3, 1))
        moved = around(centres(boxes) + extents * offsets[:, :2], sides)
        return Verdicts(moved, self.probabilities(outputs), 1 / (1 + np.exp(-offsets[:, 4])))
