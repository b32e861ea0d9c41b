"""A model's way through one source, with all that is made of its answers. Both engines have one."""

import json
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tectum.errors import TectumError
from tectum.files.tables import as_dicts, write_table
from tectum.live.feed import Feed
from tectum.live.mavlink import sending
from tectum.live.options import Live
from tectum.threads import Ahead
from tectum_firmware.landing_target import Autopilot, Sighting
from tectum_firmware.printer import Printer

Rows = Mapping[str, Any]
# A BGR picture, which is drawn only if it is wanted, and off the model's thread.
Picture = Callable[[], np.ndarray]
# Each with its number in the video, or with 0 to follow the one before.
Pictures = Sequence[tuple[int, Picture]]


class Step(NamedTuple):
    """What a frame or a batch of events has given."""

    rows: Rows | None = None  # By column, with any number of rows.
    sightings: Sequence[Sighting] | None = None  # Of the newest answer, surest first, if new.
    pictures: Pictures = ()


def is_standard_output(output: str | Path | None) -> bool:
    return str(output) == "-"


class Run(ABC):
    """An engine gives `steps` and `totals`. `feed` is None for a file that is not played live."""

    name: str
    unit: str  # What the source gives: "events" or "frames".
    classes: Sequence[str]
    columns: Sequence[str]
    fps: float  # Of the pictures. It is known after the first step.
    live: Live
    feed: Feed[Any] | None = None
    has_header = True
    _autopilot: Autopilot | None = None
    _printer: Printer | None = None

    @abstractmethod
    def steps(self, *, drawn: bool, prompt: bool) -> Generator[Step]:
        """Steps have pictures if they are `drawn`. Rows may be gathered, unless `prompt`."""

    @abstractmethod
    def totals(self) -> dict[str, Any]:
        """So far. The page's thread calls it too."""

    def summary(self) -> dict[str, Any]:
        summary = (self.feed.counters() if self.feed else {}) | self.totals()
        if self._autopilot:
            summary["mavlink_sent"] = self._autopilot.sent
        if self._printer:
            summary["lines_lost"] = self._printer.lost
        return summary

    def rows(self) -> Iterator[dict[str, Any]]:
        with closing(self._watched(drawn=False, prompt=True)) as steps:
            for step in steps:
                yield from as_dicts(step.rows, self.columns) if step.rows else ()
        if self.feed and self.feed.failure:
            raise self.feed.failure

    def write(self, output: str | Path | None, video: str | Path | None) -> dict[str, Any]:
        """Rows go to a CSV file, or for "-" to standard output as JSON. Returns the summary."""
        if is_standard_output(video):
            raise TectumError("Only -o can be standard output. Name a file for --video.")
        with ExitStack() as stack:
            if self.feed:
                stack.enter_context(self.feed.stopped_by_signals())
            prompt = bool(self.feed) or is_standard_output(output)
            steps = stack.enter_context(closing(self._watched(drawn=bool(video), prompt=prompt)))
            # Until input has come, the outputs of an earlier run stay as they are.
            if (first := next(steps, None)) is None:
                failure = self.feed and self.feed.failure
                raise failure or TectumError(f"No {self.unit} came from {self.name}. Check it.")
            if self.feed and self.feed.is_camera:
                self.feed.remark(f"Running on {self.name}. Ctrl-C ends it.")
            write = stack.enter_context(self._table(output)) if output else None
            film = stack.enter_context(self._film(video)) if video else None
            for step in chain([first], steps):
                if write and step.rows:
                    write(step.rows)
                if film:
                    film(step.pictures)
        if self.feed and self.feed.failure:
            count = self.totals()[self.unit]
            if not isinstance(self.feed.failure, TectumError):
                raise self.feed.failure
            raise TectumError(f"{self.feed.failure} The outputs keep {count} {self.unit}.")
        return self.summary()

    def _watched(self, *, drawn: bool, prompt: bool) -> Generator[Step]:
        """The steps, once the autopilot and the page have had them."""
        live, page = self.live, None
        with ExitStack() as stack:
            if live.mavlink:
                self._autopilot = stack.enter_context(sending(live, self.classes))
            if live.show:
                from tectum.live.page import Page  # OpenCV is slow to import

                page = stack.enter_context(Page(live.show, self._state))
            steps = self.steps(drawn=drawn or bool(page), prompt=prompt)
            for step in stack.enter_context(closing(steps)):
                if self._autopilot and step.sightings is not None:
                    # A camera's answer is as old as its input. Other input has waited for us.
                    camera = self.feed if self.feed and self.feed.is_camera else None
                    seen_s = camera.came_s if camera else time.monotonic()
                    self._autopilot.see(step.sightings, seen_s)
                if page and step.pictures:
                    page.picture = step.pictures[-1][1]
                if page and step.sightings is not None:
                    page.seen = [self.classes[each.label] for each in step.sightings]
                yield step

    def _state(self) -> dict[str, Any]:
        return {"source": self.name, "unit": self.unit, "counters": self.summary()}

    @contextmanager
    def _table(self, output: str | Path) -> Iterator[Callable[[Rows], object]]:
        def lines(rows: Rows) -> Iterator[str]:
            return (json.dumps(row) + "\n" for row in as_dicts(rows, self.columns))

        if not is_standard_output(output):
            is_live = bool(self.feed)
            with write_table(output, self.columns, header=self.has_header, live=is_live) as write:
                yield write
        elif self.feed and self.live.mavlink:
            # Printing is left to a thread, so that a slow reader never holds a message back.
            printer = self._printer = Printer(sys.stdout.fileno())
            yield lambda rows: list(map(printer.write, lines(rows)))
            while not printer.finish(0.1) and not self.feed.is_overdue:
                pass
        else:
            yield lambda rows: print(end="".join(lines(rows)), flush=True)

    @contextmanager
    def _film(self, path: str | Path) -> Iterator[Callable[[Pictures], object]]:
        from tectum.files.video_writer import write_video  # OpenCV is slow to import

        with (
            write_video(path, self.fps, live=bool(self.feed)) as write,
            Ahead(lambda numbered: write(numbered[1](), numbered[0]), 1) as ahead,
        ):
            yield lambda pictures: [list(ahead.push(numbered)) for numbered in pictures]
            list(ahead.results())
