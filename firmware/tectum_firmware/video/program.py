"""The on-board program's work for video: from raw frames to lines of JSON and to an autopilot."""

import json
import logging
import time
from collections import deque
from collections.abc import Iterable, Iterator
from io import BufferedReader, FileIO
from threading import Event, Thread
from typing import NamedTuple

from tectum_firmware.convnet_driver import ConvnetDriver
from tectum_firmware.errors import DeviceError
from tectum_firmware.event_input import STEP_US, is_live
from tectum_firmware.landing_target import Autopilot, Sighting
from tectum_firmware.reports import RETRIES, survive
from tectum_firmware.scene.tracker import Sighted, Tracker, Tracking
from tectum_firmware.video.finders import finder_for
from tectum_firmware.video.looks import looks_of
from tectum_firmware.video.pictures import Picture, RawPicture, read_pictures

NEEDS_A_HOST = (
    "For this model, use --check, the driver from Python, or `run --on board`. "
    "Video runs on the board alone with preset scene, or with an imported YOLO."
)
# A frame's number, when it came, and itself.
_Arrival = tuple[int, float, RawPicture]


class Source(NamedTuple):
    """`path` is a file of raw frames, a device, or "-" for the pipe."""

    path: str
    size: tuple[int, int]
    form: str
    fps: float


class Watcher:
    """One stream through a loaded model that sees whole frames."""

    def __init__(self, driver: ConvnetDriver, fps: float = 30.0) -> None:
        if "head" not in driver.manifest:
            raise DeviceError(NEEDS_A_HOST)
        head, self.classes = driver.manifest["head"], driver.manifest["classes"]
        self.finder = finder_for(head, driver.bundle.interface, driver.classify, fps)
        self._tracker = Tracker(len(self.classes), Tracking.of_video(fps))
        self._threshold = head["threshold"]

    def __call__(self, picture: Picture) -> list[Sighted]:
        """The objects of the next frame, the surest first."""
        found = self.finder(picture)
        return self._tracker(found, self._threshold, looks_of(picture, found))

    def line(self, frame: int, seen: Sighted) -> str:
        """With the keys of `tectum video run`."""
        (x, y), (w, h) = seen.centre.tolist(), seen.size.tolist()
        box = {
            "x": round(x - w / 2, 1),
            "y": round(y - h / 2, 1),
            "w": round(w, 1),
            "h": round(h, 1),
        }
        named = {"label": self.classes[seen.label], "score": round(seen.score, 4)}
        return json.dumps({"frame": frame, **box, **named, "track": seen.track})


def video_lines(
    driver: ConvnetDriver, source: Source, autopilot: Autopilot | None, counts: dict[str, int]
) -> Iterator[list[str]]:
    """The lines of each frame. For an `autopilot`, all frames but the newest are skipped."""
    watch, failures, is_pipe = Watcher(driver, source.fps), 0, is_live(source.path)
    if (working := watch.finder.working_size(source.size)) != source.size:
        logging.info("The model works at %dx%d. Frames of that size take less time.", *working)
    counts.update(frames=0, frames_skipped=0)
    arrivals = _arrivals(source, is_paced=bool(autopilot) and not is_pipe)
    for arrival in _newest(arrivals) if autopilot else arrivals:
        lines = []
        if arrival:
            frame, came_s, picture = arrival
            try:
                objects, failures = watch(picture), 0
            except DeviceError as error:
                failures = survive(error, failures, RETRIES * is_pipe)
                continue
            counts.update(frames=counts["frames"] + 1, frames_skipped=frame - counts["frames"])
            lines = [watch.line(frame, each) for each in objects]
            if autopilot:
                t_us = round(1e6 * frame / source.fps)
                seen = [
                    Sighting.of_box(t_us, x.label, x.centre, x.size, source.size) for x in objects
                ]
                autopilot.see(seen, came_s)
        if autopilot:
            autopilot.send_if_due(time.monotonic())
        yield lines
    if not counts["frames"]:
        raise DeviceError(f"No whole frame came from {source.path}. Check --size and --pixels.")


def _arrivals(source: Source, is_paced: bool) -> Iterator[_Arrival]:
    start_s, is_named = time.monotonic(), source.path != "-"
    with BufferedReader(FileIO(source.path if is_named else 0, closefd=is_named)) as file:
        for frame, picture in enumerate(read_pictures(file, source.size, source.form)):
            if is_paced:
                time.sleep(max(start_s + frame / source.fps - time.monotonic(), 0))
            yield frame, time.monotonic(), picture


def _newest(arrivals: Iterable[_Arrival]) -> Iterator[_Arrival | None]:
    """A thread reads on while a frame is worked at. None says that nothing has come for a while."""
    newest: deque[_Arrival] = deque(maxlen=1)
    failures: list[OSError] = []
    came = Event()

    def read() -> None:
        try:
            for arrival in arrivals:
                newest.append(arrival)
                came.set()
        except OSError as error:
            failures.append(error)

    reader = Thread(target=read, daemon=True)
    reader.start()
    while reader.is_alive() or newest:
        came.wait(STEP_US / 1e6)
        came.clear()
        yield newest.pop() if newest else None
    if failures:
        raise failures[0]
