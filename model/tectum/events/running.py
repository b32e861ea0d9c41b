"""A recording through a model, with the answers written as a table and drawn as a video."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from tectum.events.answers import Answers, Fate
from tectum.events.engines import cpu_engine, model_of
from tectum.events.fpga.device_engine import DeviceEngine
from tectum.events.model import ENGINE
from tectum.events.outputs.answer_rows import REPORT_COLUMNS, event_rows, last_row, report_rows
from tectum.events.recording import Events, recording_of
from tectum.events.stream import EVENT
from tectum.files.model_file import ModelFile
from tectum.files.output import refuse_overwrite, refuse_same_name
from tectum.files.tables import as_dicts, write_table
from tectum.progress import track
from tectum_firmware.event_driver import EventDriver
from tectum_firmware.ticks import with_ticks

_REPORTS_AT_ONCE = 256


def run(
    model: str | Path | ModelFile,
    source: Events,
    *,
    every_event: bool = False,
    driver: EventDriver | None = None,
    **reading: Any,
) -> Iterator[dict[str, Any]]:
    """The rows that `write_run` would write, as they come. An empty cell is None."""
    going = _Run(model, source, driver, reading)
    tables = going.tables(every_event, reports_at_once=1)
    return (row for *_, table in tables if table for row in as_dicts(table, list(table)))


def write_run(
    model: str | Path | ModelFile,
    source: Events,
    output: str | Path | None = None,
    *,
    every_event: bool = False,
    video: str | Path | None = None,
    driver: EventDriver | None = None,
    **reading: Any,
) -> dict[str, Any]:
    """Run a recording on the CPU, or on a `driver`'s engine, and return the totals.

    `output` gets a row for each report and one for the end, or one for each kept event. `video`
    draws the answers. `reading` is `sensor`, `columns` and `time_unit`. `events_per_s` times the
    engine alone.
    """
    refuse_same_name(output, video)
    for path in output, video:
        refuse_overwrite(path, *(each for each in (model, source) if isinstance(each, str | Path)))
    going = _Run(model, source, driver, reading)

    def written() -> Iterator[tuple[np.ndarray, Answers]]:
        for events, answers, table in going.tables(every_event and bool(output), _REPORTS_AT_ONCE):
            if write and table:
                write(table)
            if len(events):
                yield events, answers

    columns = list(event_rows(*going.nothing, ())) if every_event else REPORT_COLUMNS
    with write_table(output, columns) if output else nullcontext() as write:
        if video is None:
            deque(written(), maxlen=0)
        else:
            from tectum.events.outputs.drawing import write_video  # OpenCV is slow to import

            write_video(video, going.classes, going.params.sensor, written())
    return going.summary()


class _Run:
    """A recording on its way through an engine, with the totals of what that has answered."""

    def __init__(
        self,
        model: str | Path | ModelFile,
        source: Events,
        driver: EventDriver | None,
        reading: Any,
    ) -> None:
        loaded = model_of(ModelFile.of(model, ENGINE))
        self.classes, self.params = loaded.classes, loaded.params
        recording = recording_of(source, **reading)
        self._recording = recording.for_model(self.params.sensor, loaded.files_sensor)
        if driver:
            driver.reset()
        self._engine = DeviceEngine(driver) if driver else cpu_engine(loaded)
        # An empty chunk takes the engine's start-up out of the timing.
        self.nothing = np.empty(0, EVENT), self._engine(np.empty(0, EVENT))
        self._label: int | None = None  # None before the first kept event, and after an expiry
        self._counts = dict.fromkeys(("events", "kept", "reports", "found"), 0)
        self._seconds = 0.0

    def tables(
        self, every_event: bool, reports_at_once: int
    ) -> Iterator[tuple[np.ndarray, Answers, dict[str, Any] | None]]:
        """Each chunk of events, its answers, and the rows that are due. The end has no events."""
        reports = self.nothing[1].reports
        chunks = track(self._recording.chunks(), "chunks of events")
        for events in with_ticks(chunks, self.params.expiry_us):
            answers, table = self._answer(events), None
            if every_event:
                table = event_rows(events, answers, self.classes)
            elif len(reports := np.append(reports, answers.reports)) >= reports_at_once:
                table, reports = report_rows(reports, self.classes), reports[:0]
            yield events, answers, table
        if not every_event:
            yield *self.nothing, report_rows(reports, self.classes)
            if self._label is not None:
                yield *self.nothing, last_row(events["t_us"][-1], self._label, self.classes)

    def _answer(self, events: np.ndarray) -> Answers:
        start = time.perf_counter()
        answers = self._engine(events)
        self._seconds += time.perf_counter() - start
        self._counts["events"] += int(np.count_nonzero(answers.fates != Fate.TICK))
        self._counts["kept"] += len(answers.labels)
        self._counts["reports"] += len(answers.reports)
        self._counts["found"] += int(answers.reports["found"].sum())
        if len(answers.labels):
            self._label = int(answers.labels[-1])
        if answers.forgotten == len(answers.labels):
            self._label = None
        return answers

    def summary(self) -> dict[str, Any]:
        return {
            **self._counts,
            "events_per_s": self._counts["events"] / self._seconds,
            "label": None if self._label is None else self.classes[self._label],
            "dropped": self._recording.dropped,
        }
