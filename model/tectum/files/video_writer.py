"""MP4 output."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from tectum.errors import TectumError
from tectum.files.output import atomic_file, growing_file

# OpenCV's conversion is BT.601, which players would not assume of large frames.
_CODEC = {"preset": "superfast", "crf": "21", "colorspace": "smpte170m"}
# No frame is held back, and each is a fragment that needs no index at the end of the file.
_LIVE_CODEC = {"tune": "zerolatency"}
_LIVE_CONTAINER = {
    "movflags": "empty_moov+frag_every_frame+default_base_moof",
    "flush_packets": "1",
}


@contextmanager
def write_video(
    path: str | Path, fps: float, *, live: bool = False
) -> Iterator[Callable[..., None]]:
    """Yield a function that appends an 8-bit BGR image. The first one sets the size.

    Its second argument is the image's number, where some before it are missing.
    The file appears whole or not at all, but a `live` one grows, and plays wherever it stops.
    """
    written = 0
    codec = _CODEC | (_LIVE_CODEC if live else {})

    def write(image: np.ndarray, number: int = 0) -> None:
        nonlocal written
        if not written:
            # Players need 4:2:0 colour, and that needs even sides.
            stream.cctx.height, stream.cctx.width = (side + side % 2 for side in image.shape[:2])
        fitted = _fit(image, stream.cctx.width, stream.cctx.height)
        planes = cv2.cvtColor(fitted, cv2.COLOR_BGR2YUV_I420)
        frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
        frame.pts = max(written, number)
        written = frame.pts + 1
        container.mux(stream.encode(frame))

    with (
        (growing_file if live else atomic_file)(path) as place,
        av.open(
            str(place), "w", "mp4", container_options=_LIVE_CONTAINER if live else {}
        ) as container,
    ):
        stream: av.VideoStream = container.add_stream(
            "libx264", rate=Fraction(fps).limit_denominator(1001), options=codec
        )
        stream.cctx.pix_fmt = "yuv420p"
        try:
            yield write
            if not written:
                raise TectumError(f"There is no frame to write to {path}.")
            container.mux(stream.encode())
        except av.FFmpegError as error:
            raise TectumError(f"{path} can't be written ({error.strerror}).") from error


def _fit(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """`image` in the top-left of a black frame, scaled if it is more than a pixel off."""
    rows, columns = image.shape[:2]
    if (rows, columns) == (height, width):
        return image
    if height - rows not in (0, 1) or width - columns not in (0, 1):
        scale = min(height / rows, width / columns)
        rows, columns = max(1, round(rows * scale)), max(1, round(columns * scale))
        image = cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA)
    return np.pad(image, ((0, height - rows), (0, width - columns), (0, 0)))
