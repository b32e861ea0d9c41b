"""The whole of NEOVUS on a stream of frames: detect, classify, link."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from tectum.errors import TectumError
from tectum.overlap import sizes
from tectum.video.attention.detector import Attention, VideoDetector, make_detector
from tectum.video.attention.retina import ImagePyramid
from tectum.video.classify.classifier import Classifier, Forward, one_for_each_object
from tectum.video.classify.evidence import with_cover, with_fit_and_motion
from tectum.video.classify.head import Verdicts
from tectum.video.classify.linking import LAG_FRAMES, Linker, Objects, unlinked
from tectum.video.model import VideoModel
from tectum.video.settings import Viewing

FAINTEST = 0.05


class Recogniser:
    """Gives every object down to a score of `FAINTEST`; `Objects.above` applies a threshold.

    `forward` runs the network, by default the model's integer one on the CPU.
    """

    def __init__(
        self, model: VideoModel, viewing: Viewing | None = None, forward: Forward | None = None
    ) -> None:
        self._model, self._settings, self._viewing = model, model.settings, viewing or Viewing()
        self.classify = Classifier(forward or model.forward, model.head, model.framing)
        self._detector_seconds = 0.0
        self.moving_frames = 0

    @property
    def detect_seconds(self) -> float:
        """All the time so far between decoded frames and normalised chips."""
        return self._detector_seconds + self.classify.chip_seconds

    def warm_up(self) -> None:
        """Load the compiled kernels now, so that the first frame takes no longer than others."""
        image = np.zeros((48, 64, 3), np.uint8)
        (attention,) = VideoDetector(self._settings, Viewing("fixed"), 1).push(image)
        self._model.forward(self._model.framing.chips(attention.pyramid, np.ones((1, 4))))

    def __call__(
        self, images: Iterable[np.ndarray], fps: float = 30.0, stills: bool = False
    ) -> Iterator[tuple[Attention, Objects]]:
        """For each BGR image in order, where the detector looked and what is there."""
        attended = self._attend(images, fps, stills)
        answers: Iterator[tuple[Attention, Objects]]
        if stills or "links" not in self._viewing.pathways:
            answers = ((each, unlinked(self._judge(each, each.candidates))) for each in attended)
        else:
            answers = self._link(attended, fps)
        for attention, objects in answers:
            yield attention, _without_slivers(objects, attention.pyramid, self._settings.min_sliver)

    def _link(
        self, attended: Iterable[Attention], fps: float
    ) -> Iterator[tuple[Attention, Objects]]:
        lag = self._viewing.frames_ahead(LAG_FRAMES, fps)
        linker, waiting = Linker(fps, self._settings.motion_weight, lag), deque[Attention]()
        for attention in attended:
            waiting.append(attention)
            start = time.perf_counter()
            expected = linker.expect(attention.homography)[: self._settings.budget // 2]
            candidates = np.vstack([expected, attention.candidates])[: self._settings.budget]
            self._detector_seconds += time.perf_counter() - start
            is_still = attention.foreground is not None and not attention.camera_moves
            moving = attention.moving_shares if is_still else None
            for objects in linker.update(self._judge(attention, candidates), moving):
                yield waiting.popleft(), objects
        yield from zip(waiting, linker.flush(), strict=True)

    def _attend(
        self, images: Iterable[np.ndarray], fps: float, stills: bool
    ) -> Iterator[Attention]:
        detector = make_detector(self._settings, self._viewing, fps, stills)
        for image in chain(map(_checked, images), [None]):
            start = time.perf_counter()
            answers = detector.flush() if image is None else detector.push(image)
            self._detector_seconds += time.perf_counter() - start
            self.moving_frames += sum(answer.camera_moves for answer in answers)
            yield from answers

    def _judge(self, attention: Attention, candidates: np.ndarray) -> Verdicts:
        verdicts = self.classify(attention.pyramid, candidates)
        verdicts = with_fit_and_motion(verdicts, attention, self._settings.motion_weight)
        # Each look may enlarge a box, and a track brings it back for another in the next frame.
        fits = sizes(verdicts.boxes) <= self._settings.max_size * attention.pyramid.side
        verdicts = verdicts.take(fits & (verdicts.scores >= FAINTEST))
        return with_cover(one_for_each_object(verdicts, self._settings.max_overlap))


def _without_slivers(objects: Objects, frame: ImagePyramid, least: float) -> Objects:
    """An object at the edge counts once as much of it shows as of the thinnest in training."""
    low, sides = objects.boxes[:, :2], objects.boxes[:, 2:]
    margins = np.minimum(low, (frame.width, frame.height) - low - sides).min(axis=1)
    return objects.take(np.maximum(sides.min(axis=1), 4 * margins) >= least * frame.side)


def _checked(image: np.ndarray) -> np.ndarray:
    if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
        raise TectumError(
            f"A frame is {image.dtype} {image.shape}. Give uint8 (height, width, 3), in BGR order."
        )
    return image
