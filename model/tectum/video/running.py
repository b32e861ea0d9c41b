"""Running a model on a video, a folder of pictures or a camera, and writing what it finds."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from tectum.errors import TectumError
from tectum.files.video_writer import write_video
from tectum.live import LiveSource
from tectum.progress import say, track
from tectum.video.classify.classifier import Forward
from tectum.video.classify.linking import Objects
from tectum.video.data.frames import Frames
from tectum.video.data.labels import Boxes, write_boxes
from tectum.video.data.stills import are_stills
from tectum.video.model import VideoModel
from tectum.video.outputs.drawing import annotated
from tectum.video.outputs.saver import ChipSelection, save_chips
from tectum.video.recogniser import Recogniser
from tectum.video.settings import Viewing


def run(
    model: VideoModel,
    frames: Frames,
    output: str | Path | None = None,
    *,
    viewing: Viewing | None = None,
    forward: Forward | None = None,
    stills: bool | None = None,
    limit: int | None = None,
    video: str | Path | None = None,
    chips: ChipSelection | None = None,
    box_format: str = "tectum",
) -> dict[str, Any]:
    """Write the accepted objects to `output`, an annotated `video`, and chosen `chips`.

    `forward` is the network on another back end. A camera's outputs grow as the run goes, and a
    signal ends it in good order.
    """
    live = frames.kind == "camera"
    stills = are_stills(frames, model.from_stills) if stills is None else stills
    recognise = Recogniser(model, replace(viewing or Viewing(), is_live=live), forward)
    recognise.warm_up()
    counts = dict.fromkeys(("frames", "objects", "frame_bytes", "chip_bytes"), 0)
    start = time.perf_counter()
    with ExitStack() as stack:
        camera = stack.enter_context(LiveSource(islice(frames, limit))) if live else None
        source = iter(camera or islice(frames, limit))
        # Until a frame has come, the outputs of an earlier run stay as they are.
        if (first := next(source, None)) is None:
            raise (camera and camera.failure) or TectumError("Stopped before the first frame.")
        names = frames.names if stills else None
        save = chips and stack.enter_context(save_chips(chips, model.classes, live=live))
        write = output and stack.enter_context(write_boxes(output, box_format, names, live=live))
        film = video and stack.enter_context(write_video(video, first.fps, live=live))
        images = (frame.image for frame in chain([first], source))
        seen = track(recognise(images, first.fps, stills), "Frames", limit or frames.count)
        for number, (attention, objects) in enumerate(seen):
            image, objects = attention.pyramid.level(0), objects.above(model.settings.threshold)
            if write:
                write(as_boxes(number, objects, model.classes))
            if film:
                film(annotated(image, objects, model.classes))
            counts["chip_bytes"] += save(number, image, objects) if save else 0
            counts["frame_bytes"] += image.nbytes
            counts["objects"] += len(objects.boxes)
            counts["frames"] += 1
    if camera and camera.failure:
        say(f"The outputs keep the {counts['frames']} frames that came.")
        raise camera.failure
    moving = 2 * recognise.moving_frames > counts["frames"]
    return {
        "frames": counts["frames"],
        "fps": counts["frames"] / (time.perf_counter() - start),
        "detect_fps": counts["frames"] / recognise.detect_seconds,
        "camera": "stills" if stills else "moving" if moving else "fixed",
        "classified": recognise.classify.chips,
    } | {key: count for key, count in counts.items() if chips or "bytes" not in key}


def as_boxes(frame: int, objects: Objects, classes: Sequence[str]) -> Boxes:
    labels = np.array(classes, object)[objects.labels]
    return Boxes(
        frame, objects.boxes.round(1), labels, score=objects.scores.round(4), track=objects.tracks
    )
