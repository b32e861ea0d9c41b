"""Running a model on a video, a folder of pictures or a camera, and writing what it finds."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from tectum.errors import TectumError
from tectum.files.model_file import ModelFile
from tectum.files.output import refuse_overwrite, refuse_same_name
from tectum.files.tables import as_dicts
from tectum.files.video_writer import write_video
from tectum.live import LiveSource
from tectum.progress import say, track
from tectum.video.classify.linking import Objects
from tectum.video.data.frames import Frame, Pictures, open_frames
from tectum.video.data.labels import Boxes, native, write_boxes
from tectum.video.data.stills import are_stills, labels_beside
from tectum.video.model import VideoModel
from tectum.video.outputs.drawing import annotated
from tectum.video.outputs.saver import ChipSelection, save_chips
from tectum.video.recogniser import Recogniser
from tectum.video.settings import Viewing
from tectum_firmware.convnet_driver import ConvnetDriver


def run(
    model: str | Path | ModelFile, source: Pictures, **options: Any
) -> Iterator[dict[str, Any]]:
    """The rows that `write_run` would write, as they come. `options` are those of `Run`."""
    going = Run(model, source, **options)
    columns, classes = native.columns(going.names), going.model.classes
    return (
        row
        for number, _, objects in going.seen(islice(going.frames, going.limit))
        for row in as_dicts(native.rows(as_boxes(number, objects, classes), going.names), columns)
    )


def write_run(
    model: str | Path | ModelFile,
    source: Pictures,
    output: str | Path | None = None,
    *,
    video: str | Path | None = None,
    chips: ChipSelection | None = None,
    box_format: str = "tectum",
    **options: Any,
) -> dict[str, Any]:
    """Write the accepted objects to `output`, an annotated `video`, and chosen `chips`.

    It returns the totals, and `options` are those of `Run`. A camera's outputs grow as the run
    goes, and a signal ends it in good order.
    """
    going = Run(model, source, **options)
    frames, classes, live = going.frames, going.model.classes, going.frames.kind == "camera"
    refuse_same_name(output, video, chips.folder / "chips.csv" if chips else None)
    if chips and chips.folder.resolve() in {file.resolve().parent for file in frames.files}:
        raise TectumError(f"{chips.folder} holds the input. Choose another folder for the chips.")
    inputs = *(frames.files or [frames.source]), labels_beside(frames)
    for written in output, video:
        refuse_overwrite(written, None if isinstance(model, ModelFile) else model, *inputs)
    counts = dict.fromkeys(("frames", "objects", "frame_bytes", "chip_bytes"), 0)
    start = time.perf_counter()
    with ExitStack() as stack:
        wanted = islice(frames, going.limit)
        camera = stack.enter_context(LiveSource(wanted)) if live else None
        coming = iter(camera or wanted)
        # Until a frame has come, the outputs of an earlier run stay as they are.
        if (first := next(coming, None)) is None:
            raise (camera and camera.failure) or TectumError("Stopped before the first frame.")
        save = chips and stack.enter_context(save_chips(chips, classes, live=live))
        write = output and stack.enter_context(
            write_boxes(output, box_format, going.names, live=live)
        )
        film = video and stack.enter_context(write_video(video, first.fps, live=live))
        seen = going.seen(chain([first], coming))
        for number, image, objects in track(seen, "Frames", going.limit or frames.count):
            if write:
                write(as_boxes(number, objects, classes))
            if film:
                film(annotated(image, objects, classes))
            counts["chip_bytes"] += save(number, image, objects) if save else 0
            counts["frame_bytes"] += image.nbytes
            counts["objects"] += len(objects.boxes)
            counts["frames"] += 1
    if camera and camera.failure:
        say(f"The outputs keep the {counts['frames']} frames that came.")
        raise camera.failure
    moving = 2 * going.recognise.moving_frames > counts["frames"]
    return {
        "frames": counts["frames"],
        "fps": counts["frames"] / (time.perf_counter() - start),
        "detect_fps": counts["frames"] / going.recognise.detect_seconds,
        "camera": "stills" if going.stills else "moving" if moving else "fixed",
        "classified": going.recognise.classify.chips,
    } | {key: count for key, count in counts.items() if chips or "bytes" not in key}


class Run:
    """A model, ready for a source. The options are `video run`'s, and `limit` is `--frames`.

    The network runs on the CPU, or on the accelerator of a `driver`.
    """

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
    ) -> None:
        self.frames, self.limit = open_frames(source, fps), limit
        self.model = loaded = VideoModel.load(model, threshold, budget)
        self.stills = are_stills(self.frames, loaded.from_stills) if stills is None else stills
        self.names = self.frames.names if self.stills else None
        viewing = viewing or Viewing()
        viewing = replace(viewing, is_live=viewing.is_live or self.frames.kind == "camera")
        forward = (lambda chips: loaded.network.scores(driver.classify(chips))) if driver else None
        self.recognise = Recogniser(loaded, viewing, forward)
        self.recognise.warm_up()

    def seen(self, frames: Iterator[Frame]) -> Iterator[tuple[int, np.ndarray, Objects]]:
        """Each frame's number, its picture and its accepted objects."""
        for first in islice(frames, 1):
            images = (frame.image for frame in chain([first], frames))
            for number, (looked, objects) in enumerate(
                self.recognise(images, first.fps, self.stills)
            ):
                yield number, looked.pyramid.level(0), objects.above(self.model.settings.threshold)


def as_boxes(frame: int, objects: Objects, classes: Sequence[str]) -> Boxes:
    labels = np.array(classes, object)[objects.labels]
    return Boxes(
        frame, objects.boxes.round(1), labels, score=objects.scores.round(4), track=objects.tracks
    )
