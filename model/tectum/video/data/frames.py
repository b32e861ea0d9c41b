"""Frames in order, from a video file, a folder of pictures, one picture or a camera."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from configparser import ConfigParser
from configparser import Error as ConfigError
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any, Literal

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from tectum.errors import TectumError
from tectum.files.bags import is_bag
from tectum.files.folders import entries
from tectum.integers import divide_up
from tectum.progress import say
from tectum.video.data import bag_pictures, cameras
from tectum.video.data.contrast import Contrast, eight_bits
from tectum.video.data.images import (
    check_pixels,
    image_files,
    is_image,
    page_count,
    read_image,
    read_pages,
    read_raw,
)
from tectum.video.data.picture_names import relative_names

__all__ = ["Frame", "Frames", "open_frames", "read_image"]

DEFAULT_FPS = 30.0
_CONTRAST_SAMPLES = 16
_RESET_S = 1.0
_REMEDIES = {"video": "Copy or record it again.", "camera": "Check the camera."}


@dataclass
class Frame:
    """`t_s` counts from the first frame. `fps` is the source's rate, and `name` a picture's.

    It `is_recorded` unless its source states no length, as a camera does not.
    """

    index: int
    t_s: float
    fps: float
    name: str | None
    _load: Callable[[], np.ndarray] = field(repr=False)
    is_recorded: bool = True

    @cached_property
    def image(self) -> np.ndarray:
        """Upright 8-bit BGR, made on first use."""
        return self._load()


@dataclass(frozen=True)
class Frames:
    """`count` is what a video's container claims, and `fps` its mean rate, if that is known yet.

    A "camera" is any live source, which is opened anew for each pass.
    """

    source: str | Path
    kind: Literal["video", "images", "camera", "arrays"]
    fps: float = DEFAULT_FPS
    count: int | None = None
    files: tuple[Path, ...] = ()
    arrays: Callable[[], Iterable[np.ndarray]] = tuple  # Of a stack, a bag or a program.
    given_fps: float | None = None

    @property
    def is_live(self) -> bool:
        return self.kind == "camera"

    @property
    def name(self) -> str:
        """For messages and the page, so without a camera's password."""
        name = "standard input" if self.source == "-" else str(self.source)
        return re.sub("(?<=://)[^/]*@", "", name)

    @property
    def names(self) -> list[str] | None:
        return relative_names(self.files) if self.kind == "images" else None

    def __iter__(self) -> Iterator[Frame]:
        if self.kind in ("video", "camera"):
            return self._decode()
        if self.kind == "arrays":
            # A stream can't be sampled, so its first picture sets the contrast.
            arrays = map(np.asarray, self.arrays())
            first = list(islice(arrays, 1))
            contrast = cache(partial(Contrast.of, first))
            loads = (partial(eight_bits, image, contrast) for image in chain(first, arrays))
        else:
            samples = self.files[:: divide_up(len(self.files), _CONTRAST_SAMPLES) or 1]
            contrast = cache(lambda: Contrast.of(map(read_raw, samples)))
            loads = (partial(read_image, path, contrast) for path in self.files)
        named = zip(loads, self.names or repeat(None), strict=False)
        return (
            Frame(at, at / self.fps, self.fps, name, load) for at, (load, name) in enumerate(named)
        )

    def length(self) -> int:
        """How many frames there really are. A video is decoded for that."""
        return len(self.files) or sum(1 for _ in self)

    def _decode(self) -> Iterator[Frame]:
        index, start_s = 0, None
        reformatter = VideoReformatter()  # Shared, so that its tables are built once.
        with _video_stream(self.source, self.kind, self.name) as stream:
            is_recorded = not self.is_live or bool(stream.container.duration)
            # Threads over frames delay each one, which a camera's user would notice.
            stream.cctx.thread_type = "AUTO" if self.kind == "video" else "SLICE"
            try:
                if self.is_live:
                    known, timed = cameras.camera_frames(stream, self.given_fps)
                else:
                    known, timed = self.fps, ((each, each.time) for each in self._of_file(stream))
                fps = known or _rate(stream)
                t_s = -1 / fps
                for frame, own_s in timed:
                    if start_s is None:
                        start_s = own_s
                    if not index:
                        contrast = cache(partial(_contrast_of, frame))
                    stamp_s = -1.0 if own_s is None or start_s is None else own_s - start_s
                    t_s = stamp_s if stamp_s > t_s and stamp_s >= 0 else t_s + 1 / fps
                    if self.is_live and own_s is not None and stamp_s < t_s - _RESET_S:
                        start_s = own_s - t_s  # The camera's clock was reset, and counts on.
                    load = partial(_upright, frame, reformatter, contrast)
                    yield Frame(index, t_s, fps, None, load, is_recorded)
                    index += 1
            except av.FFmpegError as error:
                raise TectumError(
                    f"{self.name} can't be read near frame {index} ({error.strerror}). "
                    f"{_REMEDIES[self.kind]}"
                ) from error
        if not index:
            raise TectumError(f"{self.name} holds no frames. {_REMEDIES[self.kind]}")

    def _of_file(self, stream: Any) -> Iterator[av.VideoFrame]:
        """Decode every packet, but for a last one that the end of the file cuts short."""
        packets, end_s, held = 0, 0.0, None
        for packet in stream.container.demux(stream):
            if held is not None and packet.size:
                yield from held.decode()
            held = packet if packet.is_corrupt else None
            if held is None:
                packets += bool(packet.size)
                end = (packet.pts or packet.dts or 0) + (packet.duration or 0)
                end_s = max(end_s, float(end * stream.time_base))
                yield from packet.decode()
        if lack := _lack(Path(self.source), stream, packets, end_s):
            say(f"{self.source} is cut short: it {lack}.")


def _lack(path: Path, stream: Any, packets: int, end_s: float) -> str | None:
    """What a file that was read to its end lacks of what its header promises."""
    container, frame_s = stream.container, 1 / _rate(stream)
    if not stream.frames:  # Some containers give no count of frames, but a length.
        seconds = (container.duration or 0) / av.time_base
        is_short = len(container.streams) == 1 and end_s + max(1, 2 * frame_s) < seconds
        return f"ends at {end_s:.1f} of its {seconds:.1f} s" if is_short else None
    # The count alone does not tell: AVI counts empty slots, and MP4 the frames that an edit hides.
    if container.format.name == "avi":
        is_short = _riff_bytes(path) > path.stat().st_size
    else:
        is_short = end_s + frame_s / 2 < (stream.duration or math.inf) * stream.time_base
    return (
        f"has {packets} of its {stream.frames} frames"
        if is_short and packets < stream.frames
        else None
    )


def _riff_bytes(path: Path) -> int:
    """The length that an AVI file should have. A large one is several RIFF chunks in a row."""
    end = 0
    with path.open("rb") as file:
        while (head := file.read(8)).startswith(b"RIFF"):
            end = file.seek(end + 8 + int.from_bytes(head[4:], "little"))
    return end


def _rate(stream: Any) -> float:
    return float(stream.average_rate or stream.guessed_rate or DEFAULT_FPS)


Pictures = str | Path | np.ndarray | Iterable[np.ndarray] | Frames


def open_frames(source: Pictures, fps: float | None = None) -> Frames:
    """`source` is a path, a camera's number or device, a stream's URL, "-", or BGR arrays.

    `fps` replaces the rate that it states. Pictures state none, but in MOTChallenge's
    `seqinfo.ini`.
    """
    if fps is not None and not 0 < fps < math.inf:
        raise TectumError(f"--fps is {fps}. Give the frames a second, such as 25.")
    frames = source if isinstance(source, Frames) else _open(source)
    return replace(frames, fps=fps, given_fps=fps) if fps else frames


def of_files(folder: Path, files: Sequence[Path]) -> Frames:
    rates = (
        _sequence_info(place).get("framerate", "") for place in (folder, folder.absolute().parent)
    )
    fps = next(
        (float(rate) for rate in rates if re.fullmatch(r"[1-9]\d{0,5}(\.\d*)?", rate)), DEFAULT_FPS
    )
    return Frames(folder, "images", fps, len(files), tuple(files))


def _sequence_info(folder: Path) -> dict[str, str]:
    parser = ConfigParser(interpolation=None, strict=False)
    try:
        parser.read(folder / "seqinfo.ini", "utf-8-sig")
    except (ConfigError, UnicodeDecodeError) as error:
        raise TectumError(
            f"{folder / 'seqinfo.ini'} can't be read. Save it as an INI file in UTF-8."
        ) from error
    return dict(parser["Sequence"]) if "Sequence" in parser else {}


def _open(source: str | Path | np.ndarray | Iterable[np.ndarray]) -> Frames:
    if isinstance(source, np.ndarray) and source.ndim < 4:
        return Frames("The picture", "arrays", count=1, arrays=lambda: [source])
    if not isinstance(source, str | Path):
        return Frames("The frames", "arrays", arrays=lambda: source)
    path = Path("/dev/stdin" if source == "-" and Path("/dev/stdin").is_file() else source)
    if path.exists() and is_bag(path):
        count, fps = bag_pictures.count_and_rate(path)
        pictures = partial(bag_pictures.read_pictures, path)
        return Frames(path, "arrays", fps or DEFAULT_FPS, count, arrays=pictures)
    if path.is_dir():
        files = image_files(frames_folder(path) or path)
        if not files:
            raise TectumError(f"{path} holds no pictures. Name a video, or a folder of frames.")
        return of_files(path, files)
    if path.is_file() and is_image(path):
        if (pages := page_count(path)) > 1:
            return Frames(path, "arrays", count=pages, arrays=partial(read_pages, path))
        return Frames(path, "images", count=1, files=(path,))
    if not path.is_file():
        if not cameras.may_be_camera(source):
            raise TectumError(f"{source} does not exist. Name a video, a folder or a camera.")
        return Frames(source, "camera")  # It is opened later, since its frames come only once.
    with _video_stream(path, "video", str(source)) as stream:
        return Frames(path, "video", _rate(stream), stream.frames or None)


def frames_folder(folder: Path) -> Path | None:
    """The folder in `folder` that holds a clip's pictures. MOTChallenge calls it img1."""
    names = "images", "img1", _sequence_info(folder).get("imdir", "").lower()
    return next((f for f in entries(folder)[0] if f.name.lower() in names), None)


@contextmanager
def _video_stream(source: str | Path, kind: str, name: str) -> Iterator[Any]:
    is_open = False
    try:
        with ExitStack() as stack:
            # FFmpeg takes "a:b.mp4" for a URL.
            as_file: dict[str, Any] = {"file": str(Path(source).absolute())}
            how = as_file if kind == "video" else cameras.how_to_open(source, stack)
            container = stack.enter_context(av.open(**how))
            stream: Any = container.streams.best("video")
            # FFmpeg would draw a text file as a film of a terminal.
            if not stream or not stream.cctx or container.format.name in ("tty", "bin"):
                raise TectumError(f"{name} holds no video that can be decoded. Name a video.")
            check_pixels(stream.cctx.width, stream.cctx.height, name)
            is_open = True
            yield stream
    except (av.FFmpegError, OSError) as error:
        remedy = "It is empty, cut short or no video" if kind == "video" else "Check the camera"
        what = "has dropped" if is_open else "can't be opened"
        raise TectumError(f"{name} {what} ({error.strerror or error}). {remedy}.") from error


def _contrast_of(frame: av.VideoFrame) -> Contrast:
    return Contrast.of([frame.to_ndarray(format="gray16le")])


def _upright(
    frame: av.VideoFrame, reformatter: VideoReformatter, contrast: Callable[[], Contrast]
) -> np.ndarray:
    if frame.format.name.startswith(("gray14", "gray16")):  # As thermal cameras give.
        greys = eight_bits(reformatter.reformat(frame, format="gray16le").to_ndarray(), contrast)
        image = cv2.cvtColor(greys, cv2.COLOR_GRAY2BGR)
    else:
        image = reformatter.reformat(frame, format="bgr24").to_ndarray()
    turns = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
    quarters = round(frame.rotation / 90) % 4
    return cv2.rotate(image, turns[quarters]) if quarters else image
