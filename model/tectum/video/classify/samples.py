"""Real chips, from the detector's own candidates, for calibrating and verifying."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from tectum.errors import TectumError
from tectum.files.bags import is_bag
from tectum.integers import divide_up
from tectum.video.attention.detector import attend, make_detector
from tectum.video.classify.chips import Framing
from tectum.video.data.dataset import find_clips
from tectum.video.data.frames import frames_folder, open_frames
from tectum.video.data.images import image_files
from tectum.video.settings import DetectorSettings, Viewing

_A_FRAME = 16


def candidate_chips(
    images: Iterable[np.ndarray],
    fps: float,
    stills: bool,
    settings: DetectorSettings,
    framing: Framing,
    count: int,
) -> np.ndarray:
    """Up to `count` chips: the best few of each frame, and the others too if frames run out."""
    best, spare = [], [np.empty((0, *framing.shape), np.int8)]
    for attention in attend(make_detector(settings, Viewing(), fps, stills), images):
        wanted = _A_FRAME + max(count - sum(map(len, spare)), 0)
        chips = framing.chips(attention.pyramid, attention.candidates[:wanted])
        best.append(chips[:_A_FRAME])
        spare.append(chips[_A_FRAME:])
        if sum(map(len, best)) >= count:
            break
    return np.concatenate(best + spare)[:count]


def source_chips(
    source: str | Path, settings: DetectorSettings, framing: Framing, count: int
) -> np.ndarray:
    """Up to `count` chips from a video, a folder of pictures or a folder of labelled clips."""
    folder = Path(source)
    if folder.is_dir() and not is_bag(folder) and not image_files(frames_folder(folder) or folder):
        inputs = [clip.frames for clip in find_clips(folder)]
    else:
        inputs = [open_frames(source)]
    parts = []
    for frames in inputs:
        images, stills = (frame.image for frame in frames), frames.kind == "images"
        share = divide_up(count, len(inputs))
        parts.append(candidate_chips(images, frames.fps, stills, settings, framing, share))
    if not len(chips := np.concatenate(parts)[:count]):
        raise TectumError(f"The detector finds no candidate in {source}. Name another video.")
    return chips
