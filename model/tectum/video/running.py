"""Running a model on a video, a folder of pictures or a camera, and writing what it finds."""

import time
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from tectum.errors import TectumError
from tectum.files.model_file import ModelFile
from tectum.files.output import refuse_overwrite, refuse_same_name
from tectum.live import Live
from tectum.live.feed import Feed, Piece
from tectum.live.run import Run, Step
from tectum.progress import track
from tectum.video.classify.linking import Objects
from tectum.video.data.cameras import is_pipe
from tectum.video.data.frames import Frame, Pictures, open_frames
from tectum.video.data.labels import box_table
from tectum.video.data.stills import are_stills, labels_beside
from tectum.video.model import VideoModel
from tectum.video.outputs.box_rows import as_boxes
from tectum.video.outputs.drawing import annotated
from tectum.video.outputs.saver import ChipSelection, save_chips
from tectum.video.recogniser import Recogniser
from tectum.video.settings import Viewing
from tectum_firmware.convnet_driver import ConvnetDriver
from tectum_firmware.errors import DeviceError
from tectum_firmware.landing_target import Sighting
from tectum_firmware.overlap import centres
from tectum_firmware.reports import RETRIES

# Decoded frames that may wait for the model.
_CAMERA_ROOM, _PIPE_ROOM = 32, 2


def run(
    model: str | Path | ModelFile, source: Pictures, **options: Any
) -> Iterator[dict[str, Any]]:
    """The rows that `write_run` would write, as they come. `options` are those of `VideoRun`."""
    return VideoRun(model, source, **options).rows()


def write_run(
    model: str | Path | ModelFile,
    source: Pictures,
    output: str | Path | None = None,
    *,
    video: str | Path | None = None,
    chips: ChipSelection | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Write the accepted objects to `output`, an annotated `video`, and chosen `chips`.

    It returns the totals, and `options` are those of `VideoRun`. `output` is a CSV file, or "-" for
    lines of JSON. A live source's outputs grow as the run goes, and a signal ends it in good order.
    """
    going = VideoRun(model, source, chips=chips, **options)
    frames = going.frames
    refuse_same_name(output, video, chips.folder / "chips.csv" if chips else None)
    if chips and chips.folder.resolve() in {file.resolve().parent for file in frames.files}:
        raise TectumError(f"{chips.folder} holds the input. Choose another folder for the chips.")
    inputs = *(frames.files or [frames.source]), labels_beside(frames)
    for written in output, video:
        refuse_overwrite(written, None if isinstance(model, ModelFile) else model, *inputs)
    return going.write(output, video)


class VideoRun(Run):
    """A model, ready for a source. The options are `video run`'s, and `limit` is `--frames`.

    The network runs on the CPU, or on the accelerator of a `driver`.
    """

    unit = "frames"

    def __init__(
        self,
        model: str | Path | ModelFile,
        source: Pictures,
        *,
        viewing: Viewing | None = None,
        threshold: float | None = None,
        budget: int | None = None,
        stills: bool | None = None,
        limit: int | None = None,
        fps: float | None = None,
        driver: ConvnetDriver | None = None,
        live: Live | None = None,
        chips: ChipSelection | None = None,
        box_format: str = "tectum",
    ) -> None:
        self.frames = frames = open_frames(source, fps)
        self._model = loaded = VideoModel.load(model, threshold, budget)
        self.name, self.classes, self.live = frames.name, loaded.classes, live or Live()
        self._limit, self._chips, self._driver = limit, chips, driver
        self._stills = are_stills(frames, loaded.from_stills) if stills is None else stills
        self.columns, self._rows, self.has_header = box_table(
            box_format, frames.names if self._stills else None, ["track"]
        )
        viewing = viewing or Viewing()
        if frames.is_live:
            viewing = replace(viewing, look_ahead_s=viewing.look_ahead_s or 0)
        if frames.is_live or self.live.is_watched:
            is_camera = frames.is_live and not is_pipe(frames.source)
            self.feed = Feed(
                self._pieces,
                _CAMERA_ROOM if is_camera else _PIPE_ROOM,
                is_camera=is_camera,
                reopen_s=self.live.reopen_s,
                limit=limit,
            )
        self._recognise = Recogniser(loaded, viewing, self._on_device if driver else None)
        self._recognise.warm_up()
        self._counts = dict.fromkeys(("frames", "objects"), 0)
        self._counts |= dict.fromkeys(("frame_bytes", "chip_bytes") if chips else (), 0)
        self._start_s = time.perf_counter()

    def steps(self, *, drawn: bool, prompt: bool) -> Generator[Step]:
        self._start_s, counts, waiting = time.perf_counter(), self._counts, deque[Frame]()

        def images(frames: Iterator[Frame]) -> Iterator[np.ndarray]:
            for frame in frames:
                waiting.append(frame)
                yield frame.image

        with ExitStack() as stack:
            frames = stack.enter_context(closing(self._coming()))
            if (first := next(frames, None)) is None:
                return
            self.fps = first.fps
            saver = self._chips and save_chips(self._chips, self.classes, live=bool(self.feed))
            save = saver and stack.enter_context(saver)
            seen = self._recognise(images(chain([first], frames)), first.fps, self._stills)
            if not self.feed:
                seen = track(seen, "Frames", self._limit or self.frames.count)
            for _, every in seen:
                frame, objects = waiting.popleft(), every.above(self._model.settings.threshold)
                counts["frames"] += 1
                counts["objects"] += len(objects.boxes)
                boxes = as_boxes(frame.index, objects, self.classes)
                yield Step(
                    self._rows(boxes) if len(boxes) else None,
                    _sightings(frame, objects),
                    [(frame.index, partial(annotated, frame.image, objects, self.classes))],
                )
                if save:
                    counts["chip_bytes"] += save(frame.index, frame.image, objects)
                    counts["frame_bytes"] += frame.image.nbytes

    def totals(self) -> dict[str, Any]:
        frames, recognise = self._counts["frames"], self._recognise
        camera = "moving" if 2 * recognise.moving_frames > frames else "fixed"
        # A whole-frame model does not ask whether the camera moves.
        camera = camera if isinstance(self._model, VideoModel) else "any"
        return {
            "frames": frames,
            "fps": frames / (time.perf_counter() - self._start_s),
            "detect_fps": frames / (recognise.detect_seconds or 1),
            "camera": "stills" if self._stills else camera,
            "classified": recognise.inputs,
        } | self._counts

    def _coming(self) -> Generator[Frame]:
        """A camera's frames keep their numbers where some are lost, and count on after a drop."""
        if not self.feed:
            yield from islice(self.frames, self._limit)
            return
        with closing(self.feed.batches()) as batches:
            for frame in chain.from_iterable(batches):
                frame.index = self.feed.number
                yield frame

    def _pieces(self) -> Generator[Piece[Frame]]:
        """A file is played no faster than it was made."""
        start_s = time.monotonic()
        for frame in self.frames:
            if frame.is_recorded and self.feed:  # A file may lie behind a URL.
                self.feed.is_camera = False
            if not self.frames.is_live:
                frame.image  # noqa: B018 (A program may fill the same array again.)
                time.sleep(min(max(start_s + frame.t_s - time.monotonic(), 0), 3))
            yield Piece(frame, 1, frame.t_s)

    def _on_device(self, chips: np.ndarray) -> np.ndarray:
        """A live run outlasts a board's failure, as the firmware does."""
        assert self._driver
        for _ in range(RETRIES * self.frames.is_live):
            try:
                return self._driver.classify(chips)
            except DeviceError as error:
                assert self.feed
                self.feed.remark(f"{error} Trying again.")
        return self._driver.classify(chips)


def _sightings(frame: Frame, objects: Objects) -> list[Sighting]:
    objects, t_us = objects.take(np.argsort(-objects.scores)), round(frame.t_s * 1e6)
    rows = zip(objects.labels.tolist(), centres(objects.boxes), objects.boxes[:, 2:], strict=True)
    return [
        Sighting.of_box(t_us, label, at, size, frame.image.shape[1::-1]) for label, at, size in rows
    ]
