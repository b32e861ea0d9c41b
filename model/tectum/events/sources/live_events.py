"""Any live source of events as one stream, whose time goes on in silence."""

import os
import stat
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, nullcontext
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from tectum.errors import TectumError
from tectum.events.formats.source import Source
from tectum.events.recording import (
    ANY_SENSOR,
    Events,
    Recording,
    as_events,
    hints_of,
    inside,
    parse_sensor,
    sensor_in_force,
)
from tectum.events.sources.cameras import Opener, camera_opener
from tectum.events.sources.lines import LineParser
from tectum.events.stream import EVENT, TICK, Sensor, join_events
from tectum.live.feed import Feed, Piece
from tectum_firmware import event_input

# An iterator gives arrays of events as they happen.
EventSource = Events | Iterator[np.ndarray]
_NOT_TEXT = "--columns and --time-unit are for tables. Leave them out."
_BATCH_EVENTS = 1 << 17
_ROOM_EVENTS = 1 << 18


def is_live(source: EventSource) -> bool:
    """Standard input is not, if it is a file."""
    if not isinstance(source, str | PathLike):
        return isinstance(source, Iterator)
    try:
        mode = os.stat(0 if source == "-" else source).st_mode  # noqa: PTH116
    except OSError:
        return "://" in str(source)
    return not stat.S_ISREG(mode) and not stat.S_ISDIR(mode)


def records_file(path: Any, sensor: Sensor | str | None = None, **hints: str | None) -> Recording:
    """A file of what a binary pipe carries."""
    if any(hints.values()):
        raise TectumError(_NOT_TEXT)

    def decode(_: Sensor | None) -> Iterator[np.ndarray]:
        blocks, faults = event_input.read_blocks(str(path)), event_input.Faults(False)
        try:
            yield from map(np.array, event_input.from_records(blocks, str(path), faults))
        except OSError as error:
            raise TectumError(str(error)) from error

    source = Source("records", None, decode)
    return Recording(Path(path), None if sensor is None else parse_sensor(sensor), source)


class LiveEvents:
    """A camera's URL, a pipe, "-" for standard input, or an iterator of arrays.

    `sensor`, `columns` and `time_unit` are as for a file, and a `binary` pipe has the firmware's
    records. `admit` is told the sensor each time that the source is opened. It may refuse it, and
    returns the one to keep events within.
    """

    def __init__(
        self,
        source: Any,
        admit: Callable[[Sensor | None], Sensor | None],
        reopen_s: float,
        *,
        binary: bool = False,
        sensor: Sensor | str | None = None,
        columns: str | None = None,
        time_unit: str | None = None,
    ) -> None:
        self._admit, self._given = admit, None if sensor is None else parse_sensor(sensor)
        self._bounds, self._ticks = ANY_SENSOR, 0
        self.dropped = self._overflows = 0
        self._faults = event_input.Faults(True, lambda text: self.feed.remark(text))
        hints, camera = hints_of(columns, time_unit), None
        if isinstance(source, Iterator):
            self.name = "The iterator"
            # A copy, since a camera's library may fill the same array again.
            batches: Iterator[np.ndarray] = (
                as_events(np.array(each), columns=columns, time_unit=time_unit)
                for each in source
                if len(each)
            )
        else:
            self.name = "standard input" if source == "-" else str(source)
            camera = camera_opener(str(source), self._missed, self._overflowed)
            if (camera or binary) and any(hints):
                raise TectumError(_NOT_TEXT)
            stream = event_input.read_blocks(str(source)), self.name, self._faults
            if binary:
                batches = event_input.from_records(*stream)
            else:
                batches = event_input.from_text(*stream, LineParser(self.name, hints))
        self._open: Opener = camera or (lambda: nullcontext((None, batches)))
        self.feed = Feed(self._pieces, _ROOM_EVENTS, is_camera=bool(camera), reopen_s=reopen_s)

    def counters(self) -> dict[str, int]:
        faults = {"overflows": self._overflows} if self.feed.is_camera else {}
        return {
            "received": self.feed.received - self._ticks,
            "dropped": self.dropped,
            **(faults or {"bad_rows": self._faults.count}),
        }

    def chunks(self) -> Generator[np.ndarray]:
        """The events as they come, and ticks while none do. No chunk is empty."""
        with closing(self.feed.batches(_BATCH_EVENTS)) as batches:
            for events in event_input.following_the_clock(map(self._joined, batches)):
                if len(events):
                    yield events
        if self.dropped == self.counters()["received"] > 0:
            raise TectumError(
                f"All {self.dropped} events of {self.name} lie outside the {self._bounds} sensor. "
                "Check that they are from this camera, and see --sensor and --columns."
            )

    def _joined(self, batch: list[np.ndarray]) -> np.ndarray:
        # Always a copy: Numba would compile its kernels anew for a pipe's read-only bytes.
        events = join_events(batch or [np.empty(0, EVENT)])
        kept = inside(events, self._bounds)
        self.dropped += len(events) - len(kept)
        return kept

    def _pieces(self) -> Generator[Piece[np.ndarray] | None]:
        with self._open() as (stated, batches):
            admitted = self._admit(sensor_in_force(self.name, self._given, stated))
            self._bounds = stated or admitted or ANY_SENSOR
            yield None
            for events in batches:
                self._ticks += int(np.count_nonzero(events["p"] == TICK))
                yield Piece(events, len(events), events["t_us"][-1] / 1e6) if len(events) else None

    def _missed(self, events: int) -> None:
        self.feed.miss(events)

    def _overflowed(self, gaps: int) -> None:
        self._overflows += gaps
