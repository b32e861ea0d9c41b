"""The frames that training draws from, with their boxes and the detector's own candidates."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, islice

import cv2
import numpy as np

from tectum.errors import TectumError
from tectum.files.model_file import BACKGROUND
from tectum.integers import divide_up
from tectum.progress import track
from tectum.video.attention.detector import Attention, attend, make_detector
from tectum.video.attention.retina import ImagePyramid
from tectum.video.data.clip import Clip
from tectum.video.data.frames import Frame
from tectum.video.data.labels import Boxes
from tectum.video.scene.picture import planes_of
from tectum.video.settings import DetectorSettings, Viewing
from tectum_firmware.overlap import clipped, upright
from tectum_firmware.video.motion import Motion

MAX_FRAMES = 1500
# Large frames with small objects pass this. Then every second one goes, as often as it takes.
_MOST_BYTES = 1_500_000_000
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 94)
_ENOUGH_SIDE, _ENOUGH_OBJECT_PX = 640, 32


def _no_boxes() -> np.ndarray:
    return np.empty((0, 4))


@dataclass
class Example:
    """One frame, held as JPEG so that many fit. All boxes are in the held picture's pixels."""

    clip: int
    index: int
    jpeg: np.ndarray
    shrink: int  # How many times smaller than the clip's frame the held picture is.
    side: float
    boxes: np.ndarray
    labels: np.ndarray  # From 1; 0 is background.
    unsure: np.ndarray  # Where nothing may be taken for background.
    still: bool
    partial: bool
    camera_moves: bool = False
    movers: int = 0  # How many of the boxes hold moving pixels.
    candidates: np.ndarray = field(default_factory=_no_boxes)
    mistakes: np.ndarray = field(default_factory=_no_boxes)
    motion_jpeg: np.ndarray | None = None  # For preset `scene`: its two motions, side by side.

    @property
    def fixed_camera(self) -> bool:
        return not (self.still or self.camera_moves)

    @property
    def size_bytes(self) -> int:
        return self.jpeg.size + (0 if self.motion_jpeg is None else self.motion_jpeg.size)

    def image(self) -> np.ndarray:
        return cv2.imdecode(self.jpeg, cv2.IMREAD_COLOR)

    def motions(self) -> np.ndarray:
        """Two channels about 128, of any size."""
        if self.motion_jpeg is None:
            return np.full((2, 2, 2), 128, np.uint8)
        return cv2.merge(np.hsplit(cv2.imdecode(self.motion_jpeg, cv2.IMREAD_GRAYSCALE), 2))


def class_names(clips: Sequence[Clip]) -> tuple[str, ...]:
    names = {str(name) for clip in clips for name in clip.boxes.label[~clip.boxes.ignore]}
    if not (names := names - {"", BACKGROUND}):
        raise TectumError(
            f"No box in {clips[0].folder} or the other clips has a class. Fill in `label`."
        )
    return tuple(sorted(names))


def collect_examples(
    clips: Sequence[Clip],
    classes: Sequence[str],
    limit: int = MAX_FRAMES,
    with_motion: bool = False,
) -> list[Example]:
    """About `limit` frames at most, evenly spread, so that memory does not grow with the data."""
    usable = [_usable_frames(clip) for clip in clips]
    stride = divide_up(sum(map(len, usable)), limit)
    examples, held_bytes, thinning, offered = list[Example](), 0, 1, count()
    for number, (clip, frames) in enumerate(zip(clips, usable, strict=True)):
        wanted, truth = set(frames[::stride].tolist()), clip.boxes.by_frame()
        last, follower = -1, with_motion and not clip.stills and _Follower(clip.frames.fps)
        for frame in _frames_until(clip, max(wanted, default=-1), "Reading"):
            last, motions = frame.index, follower and follower(frame.image)
            if frame.index in wanted and not next(offered) % thinning:
                boxes = truth.get(frame.index, Boxes.empty())
                examples.append(example := _example(number, clip, frame, boxes, classes))
                if motions:
                    both = (np.hstack(motions) + 128).astype(np.uint8)
                    example.motion_jpeg = cv2.imencode(".jpg", both, _JPEG)[1]
                held_bytes += example.size_bytes
            if held_bytes > _MOST_BYTES:
                examples, thinning = examples[::2], 2 * thinning
                held_bytes = sum(each.size_bytes for each in examples)
        if wanted and truth and last < max(wanted):
            raise TectumError(
                f"{clip.folder} has boxes up to frame {max(truth)}, and its video ends at frame "
                f"{last}. Frames count from 0; check that the boxes belong to this video."
            )
    if not any(len(example.boxes) for example in examples):
        raise TectumError("No box lies inside its frame. Boxes are x, y, w, h in pixels.")
    return examples


class _Follower:
    """The motion input of each frame of a clip. It is scaled later, with its picture."""

    def __init__(self, fps: float) -> None:
        self._fps, self._size = fps, (0, 0)

    def __call__(self, image: np.ndarray) -> list[np.ndarray]:
        pyramid = ImagePyramid(image)
        step = 2 << int(math.log2(max(pyramid.side / _ENOUGH_SIDE, 1)))
        size = 2 * max(pyramid.width // step, 1), 2 * max(pyramid.height // step, 1)
        if size != self._size:
            self._size, self._motion = size, Motion(self._fps)
        return self._motion(planes_of(pyramid.resized(*size)).y)


def add_candidates(
    examples: Sequence[Example], clips: Sequence[Clip], settings: DetectorSettings
) -> None:
    """Run the detector over the clips, and note in each example what it finds there."""
    for number, clip in enumerate(clips):
        by_index = {example.index: example for example in examples if example.clip == number}
        for index, attention in _attend(clip, set(by_index), settings):
            if example := by_index.get(index):
                example.candidates = attention.candidates / example.shrink
                example.camera_moves = attention.camera_moves
                shares = attention.moving_shares(example.boxes * example.shrink)
                example.movers = int((shares > 0.02).sum())
                if clip.partial:
                    movers = example.candidates[: attention.from_motion]
                    example.unsure = np.vstack([example.unsure, movers])


def _usable_frames(clip: Clip) -> np.ndarray:
    """Before a video's first box and after its last, nobody may have looked."""
    boxed = np.unique(clip.boxes.frame)
    if clip.partial:
        return boxed
    if clip.stills or not len(boxed):
        return np.arange(clip.frames.count or MAX_FRAMES)
    if boxed[-1] > 2 * (clip.frames.count or 1e7):
        return boxed  # The video will end first, which is then reported.
    return np.arange(boxed[0], boxed[-1] + 1)


def _frames_until(clip: Clip, last: int, task: str) -> Iterator[Frame]:
    return track(islice(clip.frames, last + 1), f"{task} {clip.folder.name}", last + 1)


def _attend(
    clip: Clip, wanted: set[int], settings: DetectorSettings
) -> Iterator[tuple[int, Attention]]:
    detector = make_detector(settings, Viewing(), clip.frames.fps, clip.stills)
    frames = _frames_until(clip, max(wanted, default=-1), "Finding candidates in")
    images = (frame.image for frame in frames if frame.index in wanted or not clip.stills)
    return zip(sorted(wanted) if clip.stills else count(), attend(detector, images), strict=False)


def _example(
    number: int, clip: Clip, frame: Frame, truth: Boxes, classes: Sequence[str]
) -> Example:
    pyramid = ImagePyramid(frame.image)
    hulls = clipped(upright(truth.corners()), pyramid.width, pyramid.height)
    known = np.isin(truth.label, classes) & ~truth.ignore & (hulls[:, 2:] >= 1).all(axis=1)
    smallest_px = hulls[known, 2:].max(axis=1).min(initial=pyramid.side)
    spare = min(pyramid.side / _ENOUGH_SIDE, smallest_px / _ENOUGH_OBJECT_PX)
    level = int(math.log2(max(spare, 1)))
    hulls /= 1 << level
    return Example(
        clip=number,
        index=frame.index,
        jpeg=cv2.imencode(".jpg", pyramid.level(level), _JPEG)[1],
        shrink=1 << level,
        side=pyramid.side / (1 << level),
        boxes=hulls[known],
        labels=np.array([classes.index(label) + 1 for label in truth.label[known]], np.int64),
        unsure=hulls[~known & (truth.label != BACKGROUND)],
        still=clip.stills,
        partial=clip.partial,
    )
