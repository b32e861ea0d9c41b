"""The host's half of NEOVUS: from frames to candidate boxes."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from tectum.video.attention.blobs import blob_parts, find_blobs, find_specks
from tectum.video.attention.fusion import fuse, fuse_form, plausible
from tectum.video.attention.motion import MotionFrame, MotionPathway
from tectum.video.attention.retina import ImagePyramid, LightAdaptation
from tectum.video.attention.saliency import salient_regions
from tectum.video.settings import DetectorSettings, Viewing
from tectum_firmware.overlap import sizes

_STILL_SIDE = 640
_SPLIT_BLOBS = 12
# Before a moving camera, small movers are sought at the first halving with at most this side.
# Only a small frame is not halved at all, since that also evens out its noise.
_FINE_SIDE, _SMALL_SIDE = 725, 400


@dataclass(frozen=True)
class Attention:
    """Where to look in one frame. Boxes and the homography are in the frame's own pixels."""

    pyramid: ImagePyramid
    candidates: np.ndarray
    from_motion: int = 0  # The first so many candidates are.
    foreground: np.ndarray | None = None  # The moving pixels, at any size.
    camera_moves: bool = False
    homography: np.ndarray | None = None  # From the frame before, if the camera moves.

    def moving_shares(self, boxes: np.ndarray) -> np.ndarray:
        """The share of each box's pixels that move. Boxes lie inside the frame."""
        if self.foreground is None:
            return np.zeros(len(boxes))
        boxes = boxes / self.pyramid.to_frame(np.ones(4), self.foreground)
        low, high = boxes[:, :2].astype(int), np.ceil(boxes[:, :2] + boxes[:, 2:]).astype(int)
        cuts = [self.foreground[y:v, x:u] for (x, y), (u, v) in zip(low, high, strict=True)]
        return np.array([np.count_nonzero(cut) / max(cut.size, 1) for cut in cuts])


class StillDetector:
    """The form pathway alone, on pictures that have nothing to do with each other."""

    def __init__(self, settings: DetectorSettings) -> None:
        self._settings = settings

    def push(self, image: np.ndarray) -> list[Attention]:
        pyramid, budget = ImagePyramid(image), self._settings.still_budget
        adapted = LightAdaptation()(pyramid.shrunk(_STILL_SIDE))
        maps = salient_regions(pyramid, adapted, self._settings, _STILL_SIDE)
        return [Attention(pyramid, fuse_form(maps, self._settings, pyramid.side, budget)[:budget])]

    def flush(self) -> list[Attention]:
        return []


class VideoDetector:
    """Both pathways, fused. Frames are answered in order, a few frames late."""

    def __init__(self, settings: DetectorSettings, viewing: Viewing, fps: float) -> None:
        self._settings, self._viewing, self._fps = settings, viewing, fps
        self._shape: tuple[int, ...] = ()
        self._restart()

    def _restart(self) -> None:
        self._adapt = LightAdaptation()
        self._motion: MotionPathway[ImagePyramid] = MotionPathway(self._fps, self._viewing)

    def push(self, image: np.ndarray) -> list[Attention]:
        answers = []
        if image.shape != self._shape:
            answers, self._shape = self.flush(), image.shape
            self._restart()
        pyramid = ImagePyramid(image)
        adapted = self._adapt(pyramid.shrunk(self._settings.work_side))
        fine = None
        if self._viewing.camera != "fixed":
            level = max(
                math.ceil(math.log2(pyramid.side / _FINE_SIDE)), int(pyramid.side > _SMALL_SIDE)
            )
            fine = cv2.cvtColor(pyramid.level(min(level, pyramid.depth)), cv2.COLOR_BGR2GRAY)
        return answers + list(map(self._attend, self._motion.push(adapted, pyramid, fine)))

    def flush(self) -> list[Attention]:
        return [self._attend(moment) for moment in self._motion.flush()]

    def _attend(self, moment: MotionFrame[ImagePyramid]) -> Attention:
        settings, pyramid = self._settings, moment.cargo
        form = np.empty((0, 4))
        if "form" in self._viewing.pathways:
            maps = salient_regions(pyramid, moment.image, settings, settings.work_side / 2)
            form = fuse_form(maps, settings, pyramid.side, settings.budget)
        candidates, from_motion = fuse(self._movers(moment), form, settings.budget)
        homography = None
        if moment.camera_moves and moment.homography is not None:
            scale = np.append(pyramid.to_frame(np.ones(4), moment.image)[:2], 1)
            homography = moment.homography * scale[:, None] / scale
        foreground = moment.foreground
        if foreground is not None and moment.specks is not None:
            size = moment.specks.shape[::-1]
            foreground = moment.specks | cv2.resize(
                foreground, size, interpolation=cv2.INTER_NEAREST
            )
        return Attention(
            pyramid, candidates, from_motion, foreground, moment.camera_moves, homography
        )

    def _movers(self, moment: MotionFrame[ImagePyramid]) -> np.ndarray:
        if moment.foreground is None:
            return np.empty((0, 4))
        settings, pyramid = self._settings, moment.cargo
        blobs = find_blobs(moment.foreground, loose=moment.camera_moves)
        roomy = sizes(pyramid.to_frame(blobs, moment.image)) > 3 * settings.min_size * pyramid.side
        parts = blob_parts(moment.foreground, blobs[roomy][:_SPLIT_BLOBS], settings.slimmest)
        blobs, parts = (pyramid.to_frame(each, moment.image) for each in (blobs, parts))
        specks, first = np.empty((0, 4)), settings.budget // 4
        if moment.specks is not None:
            to_frame = pyramid.to_frame(np.ones(4), moment.specks)
            specks = find_specks(moment.specks, blobs[:first] / to_frame)[:first] * to_frame
        boxes = np.vstack([blobs[:first], specks, parts, blobs[first:]])
        return boxes[plausible(boxes, settings, pyramid.side, moves=True)]


def make_detector(
    settings: DetectorSettings, viewing: Viewing, fps: float, stills: bool
) -> StillDetector | VideoDetector:
    return StillDetector(settings) if stills else VideoDetector(settings, viewing, fps)


def attend(
    detector: StillDetector | VideoDetector, images: Iterable[np.ndarray]
) -> Iterator[Attention]:
    for image in images:
        yield from detector.push(image)
    yield from detector.flush()
