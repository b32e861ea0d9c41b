"""Whether a folder of pictures is a sequence of frames, or unrelated stills."""

import re
from itertools import islice, pairwise
from pathlib import Path

import cv2
import numpy as np

from tectum.video.data.frames import Frames, read_image
from tectum.video.data.labels import read_boxes

_LOOKED_AT = 4
_ALIKE = 0.7
_SHORTEST_CLIP = 8


def are_stills(frames: Frames, from_stills: bool) -> bool:
    """The labels of an `images` folder tell. Else pictures are a sequence if they look alike.

    A model that was trained `from_stills` alone takes unlabelled pictures as stills.
    """
    if frames.kind != "images" or frames.count == 1:
        return frames.kind != "video" and frames.count == 1
    if labels := labels_beside(frames):
        return read_boxes(labels).images is not None
    first = (frame.image for frame in islice(frames, _LOOKED_AT))
    return from_stills or not all(_alike(*pair) for pair in pairwise(first))


def is_sequence(frames: Frames) -> bool:
    """Whether labelled pictures are a video's frames: numbered in a row, and alike."""
    if len(frames.files) < _SHORTEST_CLIP:
        return False
    names = [re.fullmatch(r"(.*?)(\d+)(\D*)", str(path)) for path in frames.files]
    # Frames of one clip all lie the same distance from their numbers.
    if (
        len({name and (name[1], int(name[2]) - at, name[3]) for at, name in enumerate(names)}) > 1
        or not names[0]
    ):
        return False
    starts = np.linspace(0, len(frames.files) - 2, _SHORTEST_CLIP).astype(int)
    return all(_alike(*map(read_image, frames.files[at : at + 2])) for at in starts)


def labels_beside(frames: Frames) -> Path | None:
    """The boxes.csv of a folder named `images`."""
    folder = frames.files[0].absolute().parent if frames.files else Path()
    labels = folder.parent / "boxes.csv"
    return labels if folder.name == "images" and labels.is_file() else None


def _alike(one: np.ndarray, other: np.ndarray) -> bool:
    if one.shape != other.shape:
        return False
    thumbnails = [cv2.resize(x, (16, 12), interpolation=cv2.INTER_AREA) for x in (one, other)]
    return cv2.matchTemplate(*thumbnails, cv2.TM_CCOEFF_NORMED).item() > _ALIKE
