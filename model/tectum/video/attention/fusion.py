"""Detection fusion: across channels, across scales, and motion before form."""

from collections.abc import Iterable

import numpy as np

from tectum.video.attention.saliency import Salient
from tectum.video.settings import DetectorSettings
from tectum_firmware.overlap import ious, sizes, survivors

# Added to the intensity channel's log scores: the paper's modal fusion.
_INTENSITY_OFFSET = 0.3
# A coarser map has lower peaks for the same object, and few of them. This evens that out.
_OCTAVE_OFFSET = 0.5
_SAME_OBJECT = 0.45
_SMALLEST_MOVER_PX = 8


def plausible(
    boxes: np.ndarray, settings: DetectorSettings, frame_side: float, moves: bool = False
) -> np.ndarray:
    """Which boxes pass the size and aspect filters. What `moves` may be of any small size."""
    longer, least = sizes(boxes), settings.min_size * frame_side
    return (
        (longer >= (min(least, _SMALLEST_MOVER_PX) if moves else least))
        & (longer <= settings.max_size * frame_side)
        & (longer <= settings.max_aspect * boxes[:, 2:].min(axis=1))
    )


def fuse_form(
    maps: Iterable[Salient], settings: DetectorSettings, frame_side: float, budget: int
) -> np.ndarray:
    """The regions of all maps, best first.

    Of overlapping regions the one from the coarser scale stays, and within a scale the better one.
    """
    maps = list(maps)
    boxes = np.vstack([found.boxes for found in maps])
    scales = np.concatenate([np.full(len(found.boxes), found.scale) for found in maps])
    scores = np.concatenate(
        [found.scores + _INTENSITY_OFFSET * (found.channel == 0) for found in maps]
    )
    scores += _OCTAVE_OFFSET * scales
    chosen = np.flatnonzero(plausible(boxes, settings, frame_side))
    chosen = chosen[np.argsort(-scores[chosen], kind="stable")[: 2 * budget]]
    chosen = chosen[np.argsort(-scales[chosen], kind="stable")]
    chosen = chosen[survivors(ious(boxes[chosen], boxes[chosen]) > _SAME_OBJECT)]
    return boxes[chosen[np.argsort(-scores[chosen], kind="stable")]]


def fuse(motion: np.ndarray, form: np.ndarray, budget: int) -> tuple[np.ndarray, int]:
    """Motion candidates, then those of form that overlap none; and how many are of motion.

    Both come best first. A quarter of the budget is held for form, so that waving trees or
    parallax cannot hide an object that stands still.
    """
    motion = motion[: budget - min(len(form), budget // 4)]
    form = form[~(ious(form, motion) > _SAME_OBJECT).any(axis=1)]
    return np.vstack([motion, form])[:budget], len(motion)
