"""Peak memory of `video run` over a clip ten times as long, and what the chip saver saves."""

from collections.abc import Iterator
from itertools import islice

from benchmarks.harness import Figure, data_folder, tectum, work_folder
from benchmarks.video_training import trained
from tectum.files.video_writer import write_video
from tectum.video.data.frames import open_frames

_FRAMES = 150


def measure() -> Iterator[Figure]:
    model, folder = trained("fixed"), work_folder()
    frames = open_frames(data_folder() / "video/fixed/test/highway/video.mp4")
    for repeats in (1, 10):
        with write_video(folder / "repeated.mp4", frames.fps) as write:
            for _ in range(repeats):
                for frame in islice(frames, _FRAMES):
                    write(frame.image)
        run = tectum("video", "run", model, folder / "repeated.mp4", "-o", folder / "boxes.csv")
        yield Figure(f"peak memory over {run.result['frames']} frames", run.peak_mb, "MB")
    campus = data_folder() / "video/fixed/test/campus/video.mp4"
    saved = tectum("video", "run", model, campus, "--save-chips", folder / "chips").result
    yield Figure(
        "campus: raw frames over saved chips", saved["frame_bytes"] / saved["chip_bytes"], "x"
    )
