"""Video detection at 5.6 megapixels, beside OpenCV's MOG2 on the same frames."""

import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import cv2

from benchmarks.harness import Figure, data_folder, tectum, work_folder
from benchmarks.video_training import trained
from tectum.files.video_writer import write_video
from tectum.video.data.frames import open_frames

LARGE = (2736, 2052)
_FRAMES = 100
_CLIPS = {
    "fixed-scene": "fixed/test/campus",
    "fixed": "fixed/test/campus",
    "moving": "moving/test/cyclist",
}


def measure() -> Iterator[Figure]:
    for kind, clip in _CLIPS.items():
        model, source = trained(kind), data_folder() / "video" / clip / "video.mp4"
        large = enlarged(source)
        run, peer_fps = tectum("video", "run", model, large), _mog2_fps(large)
        yield Figure(f"{kind}, 5.6 MP: detection and chips", run.result["detect_fps"], "fps")
        yield Figure(f"{kind}, 5.6 MP: MOG2 alone", peer_fps, "fps")
        yield Figure(f"{kind}, 5.6 MP: over MOG2", run.result["detect_fps"] / peer_fps, "x")
        yield Figure(f"{kind}, 5.6 MP: end to end, with decoding", run.result["fps"], "fps")
        native = tectum("video", "run", model, source).result
        yield Figure(f"{kind}, own size: end to end, with decoding", native["fps"], "fps")
    sift = tectum("video", "run", model, large, "--features", "sift").result
    yield Figure("moving, 5.6 MP: detection and chips with SIFT", sift["detect_fps"], "fps")


def enlarged(source: Path) -> Path:
    path = work_folder() / f"{source.parent.name}-large.mp4"
    if not path.exists():
        frames = open_frames(source)
        with write_video(path, frames.fps) as write:
            for frame in islice(frames, _FRAMES):
                write(cv2.resize(frame.image, LARGE))
    return path


def _mog2_fps(video: Path) -> float:
    subtractor, times = cv2.createBackgroundSubtractorMOG2(), []
    for frame in islice(open_frames(video), 40):
        image, start = frame.image, time.perf_counter()
        subtractor.apply(image)
        times.append(time.perf_counter() - start)
    return len(times[1:]) / sum(times[1:])
