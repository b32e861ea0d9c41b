"""Video as an event camera would have seen it, with its boxes."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tectum.errors import TectumError
from tectum.events.data.boxes import EventBoxes, write_boxes
from tectum.events.outputs.convert import write_events
from tectum.events.simulator.pixels import Pixels
from tectum.events.stream import MAX_SIDE, merge_events
from tectum.files.folders import entries, walk
from tectum.files.output_folder import OutputFolder
from tectum.progress import track
from tectum.video.data.finding import labelled_in, open_clip
from tectum.video.data.frames import Frames, open_frames
from tectum.video.data.labels import Boxes

_CONTRASTS = 0.05, 2
# Added to each grey level, so that a video's noise in the dark gives few events.
_DARK = 16


def simulate(
    source: str | Path,
    folder: str | Path,
    *,
    contrast: float = 0.2,
    fps: float | None = None,
    seed: int = 0,
) -> dict[str, Any]:
    """Write `NAME.npy` for a video, or for each labelled clip of a folder, with `NAME.boxes.csv`.

    `contrast` is the change of log intensity that gives an event. Returns the keys of `--json`.
    """
    if not _CONTRASTS[0] <= contrast <= _CONTRASTS[1]:
        raise TectumError(f"--contrast is {contrast}, and must be from 0.05 to 2.")
    clips, totals = _clips(Path(source)), Counter[str]()
    with OutputFolder(folder, "simulate").filled(keep_earlier=True) as staged:
        for name, (frames, boxes) in clips.items():
            (staged / name).parent.mkdir(parents=True, exist_ok=True)
            times_us: list[int] = []
            events = _events(open_frames(frames, fps), contrast, seed, times_us)
            totals["events"] += write_events(staged / f"{name}.npy", events)
            totals["frames"] += len(times_us)
            if boxes is not None:
                write_boxes(staged / f"{name}.boxes.csv", _timed(boxes, np.array(times_us)))
                totals["boxes"] += int((~boxes.ignore).sum())
    return {"recordings": [str(Path(folder, f"{name}.npy")) for name in clips], **totals}


def _clips(source: Path) -> dict[str, tuple[Frames, Boxes | None]]:
    """By the name that each gets. A data set keeps its folders, and so its parts."""
    if source.is_file():
        labelled = map(open_clip, labelled_in(source.parent, entries(source.parent)[1]))
        own = [x for x in labelled if not x.stills and source.samefile(x.frames.source)]
        return {source.stem: (open_frames(source), own[0].boxes if own else None)}
    if not source.is_dir() or not any(any(labelled_in(*each)) for each in walk(source)):
        return {source.absolute().name: (open_frames(source), None)}
    found = [open_clip(each) for place in walk(source) for each in labelled_in(*place)]
    clips: dict[str, tuple[Frames, Boxes | None]] = {}
    for clip in (clip for clip in found if not clip.stills):
        place = clip.folder.relative_to(source)
        if sum(other.folder == clip.folder for other in found) > 1:
            place /= Path(clip.frames.source).stem
        clips[str(place) if place.parts else source.resolve().name] = clip.frames, clip.boxes
    if not clips:
        raise TectumError(f"{source} holds stills, in which nothing moves. Name a video.")
    return clips


def _events(
    frames: Frames, contrast: float, seed: int, times_us: list[int]
) -> Iterator[np.ndarray]:
    """It adds each frame's time to `times_us`."""
    if frames.kind == "camera":
        raise TectumError(f"{frames.source} never ends. Name a video file.")
    for frame in track(frames, "frames", frames.count):
        brightness = np.log(cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY) + np.float32(_DARK))
        if not times_us:
            if max(shape := brightness.shape) > MAX_SIDE:
                raise TectumError(f"{frames.source} has over {MAX_SIDE} pixels a side. Shrink it.")
            pixels = Pixels(brightness, seed, contrast)
        elif brightness.shape != shape:
            raise TectumError(
                f"The frames of {frames.source} differ in size, from {frame.index} on."
            )
        times_us.append(round(1e6 * frame.t_s))
        if len(times_us) > 1:
            span = times_us[-2], max(times_us[-1] - times_us[-2], 0)
            yield merge_events([pixels.see(brightness, *span), pixels.noise(*span)])
    if len(times_us) < 2:
        raise TectumError(f"{frames.source} has one frame, and events need two. Name a video.")


def _timed(boxes: Boxes, times_us: np.ndarray) -> EventBoxes:
    """A frame without objects gets a box of no size."""
    boxes = boxes[~boxes.ignore & (boxes.frame < len(times_us))]
    empty = np.setdiff1d(np.arange(len(times_us)), boxes.frame)
    labels = np.where(boxes.label == "", "object", boxes.label).tolist()
    timed = EventBoxes(
        times_us[np.append(boxes.frame, empty)],
        np.vstack([boxes.xywh, np.zeros((len(empty), 4))]),
        np.array(labels + (labels[:1] or ["object"]) * len(empty), object),
    )
    return timed[np.argsort(timed.t_us, kind="stable")]
