"""Hard examples: where the network goes wrong on the detector's own candidates."""

from collections.abc import Sequence

import numpy as np

from tectum.video.attention.retina import ImagePyramid
from tectum.video.classify.classifier import Classifier, one_for_each_object
from tectum.video.training.examples import Example
from tectum_firmware.overlap import ious, shares_inside

ALARM = 0.15
_PROBABLY_REAL = 0.55
_KEPT = 24


def mine(
    examples: Sequence[Example], classify: Classifier, chips: int, rng: np.random.Generator
) -> None:
    """Note false alarms and missed objects, in random frames until `chips` have been looked at."""
    until = classify.chips + chips
    latest: dict[int, np.ndarray] = {}
    for chosen in rng.permutation(len(examples)):
        if classify.chips >= until:
            return
        example = examples[chosen]
        earlier = latest.get(example.clip, np.empty((0, 4)))
        pyramid = ImagePyramid(example.image())
        found = classify(pyramid, np.vstack([example.candidates, example.boxes, earlier]))
        # Linking feeds boxes back, so they climb to whatever deceives the network most.
        found = classify(pyramid, found.boxes[found.scores > ALARM])
        found = one_for_each_object(found.take(found.scores > ALARM), 0.4)
        false = note_mistakes(example, found.boxes, found.scores)
        if example.fixed_camera:
            latest[example.clip] = false


def note_mistakes(example: Example, boxes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Note what was missed in `example`, and which of the found `boxes` are false. Return those."""
    matches = ious(boxes, example.boxes) > 0.4
    false = ~matches.any(axis=1)
    if example.partial:
        # Apart from every box, what is this convincing is more likely an unboxed object.
        apart = ~shares_inside(boxes, example.boxes).any(axis=1)
        real = apart & (scores > _PROBABLY_REAL)
        example.unsure = np.vstack([example.unsure, boxes[real]])
        false &= ~real
    missed = example.boxes[~matches[scores > 0.5].any(axis=0)]
    example.mistakes = np.vstack([missed, boxes[false], example.mistakes])[:_KEPT]
    return boxes[false]
