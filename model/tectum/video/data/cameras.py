"""A frame camera, a network stream or a pipe, with FFmpeg holding back as little as it can."""

import io
import re
import socket
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, nullcontext, suppress
from itertools import accumulate, chain, islice, repeat
from pathlib import Path
from typing import Any

import av

from tectum.live.feed import SILENCE_S

_STREAM = re.compile(r"[a-z][a-z0-9+]+://")
_PLAIN_TCP = re.compile(r"tcp://([\w.-]+):(\d{1,5})/?")
_DEVICE = re.compile(r"(?:/dev/video)?(\d+)")
# FFmpeg would study several seconds of a stream, in microseconds, before it gives the first frame.
_BRIEF_LOOK = {"analyzeduration": "500000", "fpsprobesize": "4"}
# MJPEG, as cameras serve it by HTTP, has no times to study. Its first frames are timed here.
_MULTIPART = {"fpsprobesize": "0"}
# By a stream's first byte, where FFmpeg might read a megabyte to be sure. MPEG-TS ends a frame only
# when the next starts, and FFmpeg's parser would wait for one more.
_FORMATS = {
    b"\x47": ("mpegts", {"fflags": "noparse", "max_packet_size": str(8 << 20)}),
    b"\xff": ("mjpeg", {"fpsprobesize": "0", "probesize": "32"}),
    b"-": (None, _MULTIPART),
}
# Streams of bare pictures, for which FFmpeg makes up times.
_UNTIMED = re.compile(r"mp?jpeg|h264|hevc|\w+_pipe")
_ASSUMED_FPS = 25.0
_PACED_WAIT_S, _PACED_FRAMES, _FIRST_LOOK_S = 0.002, 8, 0.5

Timed = tuple[av.VideoFrame, float | None]


def may_be_camera(source: str | Path) -> bool:
    name = str(source)
    return bool(
        name == "-" or _STREAM.match(name) or _DEVICE.fullmatch(name) or Path(name).exists()
    )


def is_pipe(source: str | Path) -> bool:
    return str(source) == "-" or Path(source).is_fifo()


def how_to_open(source: str | Path, stack: ExitStack) -> dict[str, Any]:
    """The arguments of `av.open`. What is opened for them is closed with `stack`."""
    name = str(source)
    if device := _DEVICE.fullmatch(name):
        if sys.platform == "darwin":
            return {"file": device[1], "format": "avfoundation"}
        return {"file": f"/dev/video{device[1]}", "format": "v4l2"}
    if is_pipe(source):  # It may be silent for any time.
        pipe = io.FileIO(0, closefd=False) if name == "-" else io.FileIO(name)
        stream = _Bytes(name, stack.enter_context(pipe).read)
    elif address := _PLAIN_TCP.fullmatch(name):
        link = socket.create_connection((address[1], int(address[2])), SILENCE_S)
        stream = _Bytes(name, stack.enter_context(link).recv)
    else:
        options = _BRIEF_LOOK | (_MULTIPART if name.startswith("http") else {})
        return {"file": name, "options": options, "timeout": SILENCE_S}
    stack.callback(stream.raise_failure)
    format, options = _FORMATS.get(stream.start, (None, {}))
    return {"file": stream, "format": format, "options": _BRIEF_LOOK | options}


class _Bytes:
    """A stream whose first byte can be seen before FFmpeg takes it."""

    def __init__(self, name: str, read: Callable[[int], bytes]) -> None:
        self.name, self._read, self.start = name, read, read(1)
        self._failure: OSError | None = None

    def read(self, size: int) -> bytes:
        """A failure is an end at first, so that the frames before it are decoded."""
        start, self.start = self.start, b""
        try:
            return start or (b"" if self._failure else self._read(size))
        except OSError as error:
            self._failure = error
            return b""

    def raise_failure(self) -> None:
        if self._failure:
            raise self._failure


def camera_frames(stream: Any, fps: float | None) -> tuple[float | None, Iterator[Timed]]:
    """The rate, unless the container's holds, and each frame with its time if that is known.

    Bare pictures have no times. Their rate is `fps`, or what their codec states, or else measured.
    """
    if not _UNTIMED.fullmatch(stream.container.format.name):
        return fps, ((frame, frame.time) for frame in _decoded(stream, _Pace()))
    is_stated = stream.cctx.name in ("h264", "hevc") and stream.cctx.framerate
    fps = fps or (float(stream.cctx.framerate) if is_stated else None)
    pace, first, until_s = _Pace(), [], time.monotonic() + _FIRST_LOOK_S
    frames = _decoded(stream, pace)
    for frame in () if fps else islice(frames, _PACED_FRAMES):
        first.append(frame)
        if time.monotonic() > until_s and len(first) > 2:
            break
    times_s = accumulate(1 / (fps or pace.fps) for _ in repeat(None))
    return fps or round(pace.fps, 1), zip(chain(first, frames), times_s, strict=False)


class _Pace:
    """A camera's rate by its packets' arrival. In a burst they need no wait, and tell nothing."""

    def __init__(self) -> None:
        self.fps = _ASSUMED_FPS
        self._lately = deque[tuple[float, bool]](maxlen=_PACED_FRAMES)

    def add(self, asked_s: float) -> None:
        now_s = time.monotonic()
        self._lately.append((now_s, now_s - asked_s > _PACED_WAIT_S))
        paced = [at for at, (_, was_awaited) in enumerate(self._lately) if was_awaited]
        if len(paced) > max(len(self._lately) // 2, 1):
            span_s = self._lately[paced[-1]][0] - self._lately[paced[0]][0]
            self.fps = max((paced[-1] - paced[0]) / span_s, 0.1)


def _decoded(stream: Any, pace: _Pace) -> Iterator[av.VideoFrame]:
    # FFmpeg takes the end of a multipart stream for damage.
    is_multipart, asked_s = stream.container.format.name == "mpjpeg", time.monotonic()
    with suppress(av.InvalidDataError) if is_multipart else nullcontext():
        for packet in stream.container.demux(stream):
            pace.add(asked_s)
            with suppress(av.InvalidDataError):  # A damaged packet must not end the run.
                yield from packet.decode()
            asked_s = time.monotonic()
