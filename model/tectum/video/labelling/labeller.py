"""`video label`: from a video or pictures to a model-labelled data set."""

import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tectum.errors import TectumError
from tectum.files.output_folder import OutputFolder
from tectum.files.video_writer import write_video
from tectum.integers import divide_up
from tectum.progress import say, track
from tectum.video.attention.retina import ImagePyramid
from tectum.video.classify.linking import unlinked
from tectum.video.data.frames import Frame, Frames, open_frames
from tectum.video.data.labels import Boxes, write_boxes
from tectum.video.data.stills import are_stills
from tectum.video.labelling import along_tracks, contact_sheet, tiles
from tectum.video.outputs.box_rows import as_boxes
from tectum.video.scene.picture import HostPicture
from tectum_firmware.video.looks import looks_of

DEFAULT_TEACHER = "facebook/detr-resnet-50"
_KEYS_A_SECOND = 5
# By default the teacher looks so often in all, at frames or at tiles of them.
_LOOKS, _FEWEST_KEYS = 600, 60
# Of a longer video, stretches of so many key frames are taken.
_STRETCH_KEYS = 20
_TILING_SAMPLES = 3
_SHEET, _NOTE = "contact_sheet.jpg", "README.md"


def label(
    source: str | Path,
    folder: str | Path,
    classes: Sequence[str],
    teacher: str | tiles.Detect = DEFAULT_TEACHER,
    *,
    rename: Mapping[str, str] | None = None,
    key_frames: int | None = None,
    grid: int | None = None,
    stills: bool | None = None,
    fps: float | None = None,
) -> dict[str, Any]:
    """Write a data set that `train` takes, and a contact sheet to check it by. Return the totals.

    `teacher` names a detector on the model hub or in a folder, or is a function from a BGR image to
    its `Candidates`. It sees at most `key_frames` frames, in up to `grid` by `grid` tiles.
    """
    start_s, frames = time.perf_counter(), open_frames(source, fps)
    if not classes or len({name.casefold() for name in classes} - {""}) < len(classes):
        raise TectumError("Name each class once, as in --classes person,car.")
    if frames.is_live:
        raise TectumError(f"{frames.name} never ends. Record it first, and label the file.")
    if grid not in (None, *tiles.GRIDS) or (key_frames is not None and key_frames < 1):
        raise TectumError("--tiles is 1, 2 or 4, and --key-frames is 1 or more.")
    output, inputs = OutputFolder(folder, "label"), frames.files or [Path(source)]
    if any(path.resolve().is_relative_to(output.path.resolve()) for path in inputs):
        raise TectumError(f"{folder} holds the input. Name another folder for the data set.")
    output.check(["boxes.csv", _SHEET, _NOTE])
    if isinstance(teacher, str):
        from tectum.video.labelling.teacher import Teacher

        detect: tiles.Detect = Teacher(teacher, classes, rename)
    else:
        detect, teacher = teacher, "a function"
    stills, length = are_stills(frames, False) if stills is None else stills, frames.length()
    if grid is None:
        spread = np.linspace(0, length - 1, 2 * _TILING_SAMPLES + 1)[1::2].astype(int).tolist()
        grid = tiles.choose_grid(detect, [each.image for each in frames if each.index in spread])
    looks = sum(each**2 for each in tiles.GRIDS if each <= grid)
    most = key_frames or max(_LOOKS // looks, _FEWEST_KEYS)
    with output.filled() as staged:
        writer = _Writer(staged, frames, classes, lambda image: tiles.look(detect, image, grid))
        boxes = writer.stills(length, most) if stills else writer.clips(length, most)
        if boxes.ignore.all():
            raise TectumError(
                f"The teacher is sure of no {' or '.join(classes)} in {frames.name}. For small "
                "objects try --tiles 4. It knows everyday things, seen from the side."
            )
        contact_sheet.write_sheet(staged / _SHEET, writer.cells)
        (staged / _NOTE).write_text(
            f"These boxes are model-labelled, by {Path(teacher).name}. See {_SHEET}.\n", "utf-8"
        )
    say(f"The boxes are model-labelled. Check them in {output.path / _SHEET}.")
    return {
        "labels": "model-labelled",
        "teacher": teacher,
        "frames": writer.frames,
        "key_frames": writer.keys,
        "tiles": grid,
        "boxes": int((~boxes.ignore).sum()),
        "ignored": int(boxes.ignore.sum()),
        "per_class": {name: int((boxes[~boxes.ignore].label == name).sum()) for name in classes},
        "seconds": time.perf_counter() - start_s,
    }


def stretches(length: int, step: int, most: int) -> list[range]:
    """The key frames, `step` apart: of the whole video, or else of evenly spread parts of it."""
    if divide_up(length, step) <= most:
        return [range(0, length, step)]
    count = max(most // _STRETCH_KEYS, 1)
    span = most // count * step
    starts = (length - span) * (2 * np.arange(count) + 1) // (2 * count)
    starts = np.maximum(starts, span * np.arange(count)).tolist()
    return [range(start, start + span, step) for start in starts]


class _Writer:
    """Fills a folder with frames and their boxes, and keeps the `cells` of the contact sheet."""

    def __init__(
        self, folder: Path, source: Frames, classes: Sequence[str], detect: tiles.Detect
    ) -> None:
        self._folder, self._source, self._classes, self._detect = folder, source, classes, detect
        self.cells: list[np.ndarray] = []
        self.frames = self.keys = 0
        self._shown: set[int] = set()

    def stills(self, length: int, most: int) -> Boxes:
        chosen, parts, names = range(0, length, divide_up(length, most)), [], []
        (self._folder / "images").mkdir()
        pictures = (frame for frame in self._source if frame.index in chosen)
        for number, frame in enumerate(track(pictures, "Labelling", len(chosen))):
            if self._source.files:
                names.append(self._source.files[frame.index].name)
                shutil.copyfile(
                    self._source.files[frame.index], self._folder / "images" / names[-1]
                )
            else:
                names.append(f"{frame.index:06d}.png")
                (self._folder / "images" / names[-1]).write_bytes(
                    cv2.imencode(".png", frame.image)[1].tobytes()
                )
            found = unlinked(self._detect(frame.image)).above(along_tracks.DOUBTFUL)
            parts.append(as_boxes(number, found, self._classes, found.scores < tiles.SURE))
            if not number % divide_up(len(chosen), contact_sheet.PICTURES):
                small = contact_sheet.thumbnail(frame.image)
                self.cells.append(contact_sheet.cell(small, names[-1], parts[-1], self._classes))
        self.frames = self.keys = len(chosen)
        return _written(self._folder, Boxes.concatenate(parts), names)

    def clips(self, length: int, most: int) -> Boxes:
        source = self._source
        parts = stretches(length, max(round(source.fps / _KEYS_A_SECOND), 1), most)
        self.keys = sum(map(len, parts))
        self._shown = set([*chain(*parts)][:: divide_up(self.keys, contact_sheet.PICTURES)])
        # A whole file is copied, so that it loses nothing and its frames keep their numbers.
        is_copied = (
            source.kind == "video"
            and not source.given_fps
            and parts[0].stop == length
            and not parts[0].start
        )
        coming, boxes = iter(track(source, "Labelling", length)), []
        for keys in parts:
            folder = self._folder / (f"from-frame-{keys.start}" if len(parts) > 1 else "")
            folder.mkdir(exist_ok=True)
            with ExitStack() as stack:
                if is_copied:
                    shutil.copyfile(source.source, folder / f"video{Path(source.source).suffix}")
                write = (
                    None
                    if is_copied
                    else stack.enter_context(write_video(folder / "video.mp4", source.fps))
                )
                boxes.append(_written(folder, self._clip(coming, keys, write), None))
        return Boxes.concatenate(boxes)

    def _clip(self, coming: Iterator[Frame], keys: range, write: Any) -> Boxes:
        """Frames count from the first key frame."""
        seen, shown = [], {}
        for frame in (frame for frame in coming if frame.index >= keys.start):
            self.frames += 1
            if write:
                write(frame.image)
            if frame.index in keys:
                found = self._detect(frame.image)
                seen.append((found, looks_of(HostPicture(ImagePyramid(frame.image)), found)))
            if frame.index in self._shown:
                shown[frame.index] = contact_sheet.thumbnail(frame.image)
            if frame.index == keys[-1]:
                break
        objects = along_tracks.linked(seen, len(self._classes), self._source.fps / keys.step)
        boxes = along_tracks.every_frame(
            range(0, len(keys) * keys.step, keys.step), objects, self._classes
        )
        for index, small in shown.items():
            own = boxes[boxes.frame == index - keys.start]
            self.cells.append(contact_sheet.cell(small, f"frame {index}", own, self._classes))
        return boxes


def _written(folder: Path, boxes: Boxes, images: Sequence[str] | None) -> Boxes:
    with write_boxes(folder / "boxes.csv", images=images, extras=("ignore", "track")) as write:
        write(boxes)
    return boxes
