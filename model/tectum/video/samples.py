"""A network's real inputs, as its detector makes them, for calibrating and verifying."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from tectum.errors import TectumError
from tectum.files.bags import is_bag
from tectum.integers import divide_up
from tectum.video.attention.detector import attend, make_detector
from tectum.video.attention.retina import ImagePyramid
from tectum.video.classify.chips import Framing
from tectum.video.data.dataset import find_clips
from tectum.video.data.frames import Frames, frames_folder, open_frames
from tectum.video.data.images import image_files
from tectum.video.scene.model import WholeFrameModel
from tectum.video.scene.picture import HostPicture
from tectum.video.settings import DetectorSettings, Viewing

_A_FRAME, _STILL_INPUTS = 16, 4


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


def sources_in(source: str | Path) -> list[Frames]:
    """A video, a folder of pictures, or the labelled clips below a folder."""
    folder = Path(source)
    if folder.is_dir() and not is_bag(folder) and not image_files(frames_folder(folder) or folder):
        return [clip.frames for clip in find_clips(folder)]
    return [open_frames(source)]


def source_chips(
    source: str | Path, settings: DetectorSettings, framing: Framing, count: int
) -> np.ndarray:
    """Up to `count` chips from what `sources_in` finds."""
    inputs, parts = sources_in(source), []
    for frames in inputs:
        images, stills = (frame.image for frame in frames), frames.kind == "images"
        share = divide_up(count, len(inputs))
        parts.append(candidate_chips(images, frames.fps, stills, settings, framing, share))
    if not len(chips := np.concatenate(parts)[:count]):
        raise TectumError(f"The detector finds no candidate in {source}. Name another video.")
    return chips


def frame_tiles(sources: Iterable[Frames], model: WholeFrameModel, count: int) -> np.ndarray:
    """Up to `count` of the inputs that a whole-frame model makes of some frames."""
    tiles: list[np.ndarray] = []

    def kept(inputs: np.ndarray) -> np.ndarray:
        tiles.extend(inputs)
        return model.network.run(inputs)

    for frames in sources:
        finder = model.finder(frames.fps, kept)
        for frame in frames:
            finder(HostPicture(ImagePyramid(frame.image)))
            # The first frames have no motion yet, so the last ones are taken.
            if len(tiles) >= count + _STILL_INPUTS:
                return np.array(tiles[-count:])
    return np.array(tiles[-count:])
