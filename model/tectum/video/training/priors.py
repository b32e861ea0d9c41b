"""The detector's settings, read off the training boxes."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from tectum.integers import divide_up
from tectum.video.settings import Colour, DetectorSettings
from tectum.video.training.examples import Example
from tectum_firmware.overlap import around, centres, sizes

_SMALL_OBJECT_PX = 10  # Motion is looked for at a size where small objects are this long.
_WORK_SIDES = (332, 720)
_BLACK = (0.0, 0.0, 0.0)
_COLOUR_FRAMES = 100


def choose_settings(examples: Sequence[Example]) -> DetectorSettings:
    boxes = np.vstack([example.boxes for example in examples])
    labels = np.concatenate([example.labels for example in examples])
    relative = np.concatenate([sizes(example.boxes) / example.side for example in examples])
    breadths = relative * boxes[:, 2:].min(axis=1) / sizes(boxes)
    aspects = boxes[:, 2] / boxes[:, 3]
    small, smallest, largest = np.percentile(relative, [10, 2, 99.5])
    crowd = np.percentile([len(example.boxes) for example in examples], 95)
    usual = DetectorSettings()
    return DetectorSettings(
        work_side=int(np.clip(_SMALL_OBJECT_PX / small, *_WORK_SIDES)),
        min_size=float(0.6 * smallest),
        max_size=float(5 * largest),
        max_aspect=float(max(usual.max_aspect, 2 * np.percentile([aspects, 1 / aspects], 99))),
        min_sliver=float(0.9 * np.percentile(breadths, 0.5)),
        slimmest=float(min(np.median(aspects[labels == label]) for label in set(labels))),
        target_colours=(_BLACK, *_telling_colour(examples)),
        budget=int(max(usual.budget, 4 * crowd)),
        still_budget=int(max(usual.still_budget, 6 * crowd)),
    )


def widened(settings: DetectorSettings, earlier: DetectorSettings) -> DetectorSettings:
    """A fine-tuned model still looks for the sizes that it knew."""
    return replace(
        settings,
        min_size=min(settings.min_size, earlier.min_size),
        max_size=max(settings.max_size, earlier.max_size),
        work_side=max(settings.work_side, earlier.work_side),
    )


def motion_weight(examples: Sequence[Example]) -> float:
    """Where most boxed objects are parked, standing still says nothing against one."""
    objects = sum(len(example.boxes) for example in examples)
    moving = sum(example.movers for example in examples) / objects
    return float(np.interp(moving, (0.2, 0.5), (0, 1)))


def _telling_colour(examples: Sequence[Example]) -> list[Colour]:
    """The colour besides black that best tells objects from their scenes, if one does."""
    scenes, objects = np.zeros(64), np.zeros(64)
    for example in examples[:: divide_up(len(examples), _COLOUR_FRAMES)]:
        image = example.image()
        scenes += _colour_shares(image)
        cores = around(centres(example.boxes), np.maximum(example.boxes[:, 2:] / 2, 1))
        for x, y, w, h in cores.astype(int):
            objects += _colour_shares(image[y : y + h, x : x + w]) / len(cores)
    scenes, objects = scenes / scenes.sum() + 1e-3, objects / max(objects.sum(), 1) + 1e-3
    evidence = objects * np.log(objects / scenes)
    colours = (np.column_stack(np.unravel_index(np.arange(64), (4, 4, 4))) + 0.5) / 4
    evidence[colours.max(axis=1) < 0.5] = 0
    return [tuple(colours[evidence.argmax()].tolist())] if evidence.max() > 0.05 else []


def _colour_shares(image: np.ndarray) -> np.ndarray:
    counts = cv2.calcHist([image], [0, 1, 2], None, [4] * 3, [0, 256] * 3).ravel()
    return counts / counts.sum()
