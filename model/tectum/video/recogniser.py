"""A video model on a stream of frames: find the objects of each, and link them over time."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import numpy as np

from tectum.errors import TectumError
from tectum.video.attention.detector import Attention, VideoDetector, make_detector
from tectum.video.attention.retina import ImagePyramid
from tectum.video.classify.classifier import Classifier, one_for_each_object
from tectum.video.classify.evidence import with_cover, with_fit_and_motion
from tectum.video.classify.linking import LAG_FRAMES, Linker, Objects, unlinked
from tectum.video.model import AnyVideoModel, VideoModel
from tectum.video.scene.model import WholeFrameModel
from tectum.video.scene.picture import HostPicture
from tectum.video.settings import Viewing
from tectum_firmware.overlap import sizes
from tectum_firmware.scene.decoding import Candidates
from tectum_firmware.video.looks import looks_of
from tectum_firmware.video.scene_finder import Classify

FAINTEST = 0.05
# One frame seldom tells what a speck is, so later ones vote too, as far as these allow.
_VOTING_S, _VOTING_BYTES = 4, 2**27

# From a frame, and the boxes in which tracks expect objects, to what is there.
_Find = Callable[[Attention, np.ndarray], Candidates]


class Recogniser:
    """Gives every object down to a score of `FAINTEST`; `Objects.above` applies a threshold.

    `classify` runs the integer network, by default on the CPU. `inputs` counts what it was given,
    and `detect_seconds` is all the time between decoded frames and those inputs.
    """

    def __init__(
        self, model: AnyVideoModel, viewing: Viewing | None = None, classify: Classify | None = None
    ) -> None:
        self._model, self._viewing = model, viewing or Viewing()
        self._classify = classify or model.network.run
        self.detect_seconds, self.inputs, self.moving_frames = 0.0, 0, 0
        self._network_seconds = 0.0

    def warm_up(self) -> None:
        """Load the compiled kernels now, so that the first frame takes no longer than others."""
        model, image = self._model, np.zeros((48, 64, 3), np.uint8)
        model.network.run(np.zeros((1, *model.network.input_shape), np.int8))
        if isinstance(model, VideoModel):
            (attention,) = VideoDetector(model.settings, Viewing("fixed"), 1).push(image)
            model.framing.chips(attention.pyramid, np.ones((1, 4)))

    def __call__(
        self, images: Iterable[np.ndarray], fps: float = 30.0, stills: bool = False
    ) -> Iterator[tuple[Attention, Objects]]:
        """For each BGR image in order, where the detector looked and what is there."""
        model, nowhere = self._model, np.empty((0, 4))
        images = iter(map(_checked, images))
        attended: Iterator[Attention]
        lag = LAG_FRAMES
        if isinstance(model, WholeFrameModel):
            if len(model.classes) > 1 and (first := next(images, None)) is not None:
                images = chain([first], images)
                lag = max(lag, min(int(_VOTING_S * fps), _VOTING_BYTES // first.nbytes))
            attended = (Attention(ImagePyramid(image), nowhere) for image in images)
            find, motion_weight, sliver = self._whole(model, 0 if stills else fps), 0.0, 0.0
        else:
            attended, find = self._attend(model, images, fps, stills), self._by_chips(model)
            motion_weight, sliver = model.settings.motion_weight, model.settings.min_sliver
        answers: Iterator[tuple[Attention, Objects]]
        if stills or "links" not in self._viewing.pathways:
            answers = ((each, unlinked(find(each, nowhere))) for each in attended)
        else:
            lag = self._viewing.frames_ahead(lag, fps)
            linker = Linker(len(model.classes), fps, model.settings.threshold, motion_weight, lag)
            answers = _linked(attended, find, linker)
        for attention, objects in answers:
            yield attention, _without_slivers(objects.above(FAINTEST), attention.pyramid, sliver)

    def _run(self, inputs: np.ndarray) -> np.ndarray:
        """The network, whose time is no part of `detect_seconds`."""
        start = time.perf_counter()
        results = self._classify(inputs)
        self._network_seconds = time.perf_counter() - start
        self.inputs += len(inputs)
        return results

    def _whole(self, model: WholeFrameModel, fps: float) -> _Find:
        finder = model.finder(fps, self._run)

        def find(attention: Attention, _: np.ndarray) -> Candidates:
            start = time.perf_counter()
            found = finder(HostPicture(attention.pyramid))
            self.detect_seconds += time.perf_counter() - start - self._network_seconds
            return found

        return find

    def _attend(
        self, model: VideoModel, images: Iterable[np.ndarray], fps: float, stills: bool
    ) -> Iterator[Attention]:
        detector = make_detector(model.settings, self._viewing, fps, stills)
        for image in chain(images, [None]):
            start = time.perf_counter()
            answers = detector.flush() if image is None else detector.push(image)
            self.detect_seconds += time.perf_counter() - start
            self.moving_frames += sum(answer.camera_moves for answer in answers)
            yield from answers

    def _by_chips(self, model: VideoModel) -> _Find:
        settings = model.settings
        look = Classifier(lambda x: model.network.scores(self._run(x)), model.head, model.framing)

        def find(attention: Attention, expected: np.ndarray) -> Candidates:
            boxes, spent_s = attention.candidates, look.chip_seconds
            if len(expected):
                boxes = np.vstack([expected[: settings.budget // 2], boxes])[: settings.budget]
            verdicts = look(attention.pyramid, boxes)
            self.detect_seconds += look.chip_seconds - spent_s
            verdicts = with_fit_and_motion(verdicts, attention, settings.motion_weight)
            # Each look may enlarge a box, and a track brings it back for another in the next frame.
            fits = sizes(verdicts.boxes) <= settings.max_size * attention.pyramid.side
            verdicts = verdicts.take(fits & (verdicts.scores >= FAINTEST))
            return with_cover(one_for_each_object(verdicts, settings.max_overlap)).candidates

        return find


def _linked(
    attended: Iterable[Attention], find: _Find, linker: Linker
) -> Iterator[tuple[Attention, Objects]]:
    waiting = deque[Attention]()
    for attention in attended:
        waiting.append(attention)
        found = find(attention, linker.expect(attention.homography))
        is_still = attention.foreground is not None and not attention.camera_moves
        moving = attention.moving_shares if is_still else None
        looks = looks_of(HostPicture(attention.pyramid), found)
        for objects in linker.update(found, looks, moving):
            yield waiting.popleft(), objects
    yield from zip(waiting, linker.flush(), strict=True)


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
