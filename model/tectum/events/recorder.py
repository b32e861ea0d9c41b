"""A camera's events into a class folder, as a file that `train` takes."""

import math
import re
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from tectum.errors import TectumError
from tectum.events.formats import dat
from tectum.events.formats.detect import SUFFIXES
from tectum.events.sources.cameras import FORMS
from tectum.events.sources.live_events import LiveEvents, is_live
from tectum.events.stream import TICK, Sensor, join_events
from tectum.live import Live

# Time that falls by more than the first has been reset. DAT can't hold a step above the second.
_DISORDER_US, _LONGEST_STEP_US = 100_000, 1 << 30
_SHOWN_US, _MOST_SHOWN_CHUNKS = 33_000, 64


def record(
    source: str | Path | Iterator[np.ndarray],
    folder: str | Path,
    seconds: float | None = None,
    *,
    live: Live | None = None,
    **reading: Any,
) -> dict[str, Any]:
    """Save a live source as the next `take_NNN.dat` in `folder`, and return the totals.

    It ends after `seconds` of the camera's time, with a pipe, or at a signal. The file grows as
    events come, and its times count from the first. `reading` is as for `run`.
    """
    folder, live = Path(folder), live or Live()
    if seconds is not None and not 0 < seconds < math.inf:
        raise TectumError(f"--seconds is {seconds}. Give a length, such as 10.")
    if folder.is_file() or (folder.suffix.lower() in SUFFIXES and not folder.is_dir()):
        raise TectumError(f"{folder} is a file. Name a class's folder, such as recordings/cup.")
    if not is_live(source) and source != "-":
        raise TectumError(f"{source} is no camera or pipe. Name {FORMS}, or - for a pipe.")
    folder.mkdir(parents=True, exist_ok=True)
    take = _Take(folder, math.inf if seconds is None else seconds * 1e6)
    camera = LiveEvents(source, take.admit, live.reopen_s, **reading)

    def totals() -> dict[str, Any]:
        return camera.feed.counters() | camera.counters() | {"events": take.events}

    with ExitStack() as stack:
        stack.enter_context(camera.feed.stopped_by_signals())
        stack.enter_context(closing(take))
        if live.show:
            from tectum.live.page import Page  # OpenCV is slow to import

            state = {"source": camera.name, "unit": "events"}
            page = stack.enter_context(Page(live.show, lambda: state | {"counters": totals()}))
        recent = deque[np.ndarray](maxlen=_MOST_SHOWN_CHUNKS)
        for events in stack.enter_context(closing(camera.chunks())):
            if live.show:
                recent.append(events)
                page.picture = partial(_picture, tuple(recent), take.sensor)
            if not take.path:
                camera.feed.remark(f"Recording {camera.name}. Ctrl-C ends it.")
            if not take.add(events):
                break
        result = totals()  # Before the feed closes: what came after the end is not lost.
    if camera.feed.failure or not take.path:
        kept = f" {take.path} keeps {take.events} events." if take.path else ""
        cause = camera.feed.failure or f"No events came from {camera.name}. Check it."
        raise TectumError(f"{cause}{kept}")
    del result["received"]
    size = take.sensor and str(take.sensor)
    return {"output": str(take.path), "sensor": size, "seconds": take.t_us / 1e6} | result


class _Take:
    """A file that is made at the first event, so that a camera that fails leaves none."""

    def __init__(self, folder: Path, end_us: float) -> None:
        self._folder, self._end_us = folder, end_us
        self.path: Path | None = None
        self.sensor: Sensor | None = None
        self.events = self.t_us = self._camera_us = 0
        self._file: BinaryIO | None = None

    def admit(self, sensor: Sensor | None) -> Sensor | None:
        if self.sensor not in (None, sensor):
            raise TectumError(f"The camera is now {sensor}, and was {self.sensor}. Put it back.")
        self.sensor = sensor
        return sensor

    def add(self, rows: np.ndarray) -> bool:
        """Whether there is time for more."""
        events = rows.compress(rows["p"] != TICK)
        if not len(events):
            return not self._file or self.t_us + rows["t_us"][-1] - self._camera_us < self._end_us
        if not self._file:
            self._file, self._camera_us = self._new_file(), events["t_us"][0]
        steps_us = np.minimum(np.diff(events["t_us"], prepend=self._camera_us), _LONGEST_STEP_US)
        t_us = self.t_us + np.cumsum(np.where(steps_us < -_DISORDER_US, 0, steps_us))
        late = np.flatnonzero(t_us >= self._end_us)
        if kept := int(late[0]) if len(late) else len(events):
            self._file.write(dat.encode(np.maximum(t_us[:kept], 0), events[:kept]))
            self._file.flush()
            self.events, self.t_us = self.events + kept, int(t_us[kept - 1])
            self._camera_us = events["t_us"][kept - 1]
        return not len(late)

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _new_file(self) -> BinaryIO:
        """After the highest number there, since `train` takes neighbours by name to be alike."""
        names = (re.match(r"take_(\d+)\.", path.name) for path in self._folder.iterdir())
        number = max((int(name[1]) for name in names if name), default=0) + 1
        self.path = self._folder / f"take_{number:03d}.dat"
        file = self.path.open("xb")
        file.write(dat.header_for(self.sensor))
        return file


def _picture(chunks: tuple[np.ndarray, ...], sensor: Sensor | None) -> np.ndarray:
    from tectum.events.outputs.drawing import draw_events

    rows = join_events(list(chunks))
    sensor = sensor or Sensor(int(rows["x"].max()) + 1, int(rows["y"].max()) + 1)
    is_shown = (rows["t_us"] > rows["t_us"][-1] - _SHOWN_US) & (rows["p"] != TICK)
    return draw_events(rows.compress(is_shown), sensor)
