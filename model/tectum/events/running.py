"""A recording or a camera through a model, with the answers as rows, pictures and messages."""

import time
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tectum.errors import TectumError
from tectum.events.answers import Answers, Fate
from tectum.events.engines import Model, cpu_engine, is_scene, model_of
from tectum.events.fpga.device_engine import DeviceEngine
from tectum.events.fpga.patterns import busy_stream
from tectum.events.model import ENGINE
from tectum.events.outputs.answer_rows import (
    REPORT_COLUMNS,
    OneTrack,
    event_rows,
    last_row,
    report_rows,
)
from tectum.events.recording import check_fit, recording_of
from tectum.events.sources.live_events import EventSource, LiveEvents, is_live, records_file
from tectum.events.stages.heat_map import locate
from tectum.events.stream import EVENT, TICK, Sensor
from tectum.files.model_file import ModelFile
from tectum.files.output import refuse_overwrite, refuse_same_name
from tectum.live import Live
from tectum.live.run import Run, Step
from tectum.progress import track
from tectum_firmware.errors import DeviceError
from tectum_firmware.event_driver import EventDriver
from tectum_firmware.event_input import in_real_time
from tectum_firmware.landing_target import Sighting
from tectum_firmware.reports import RETRIES
from tectum_firmware.ticks import with_ticks

_REPORTS_AT_ONCE = 256


def run(
    model: str | Path | ModelFile, source: EventSource, **options: Any
) -> Iterator[dict[str, Any]]:
    """The rows that `write_run` would write, as they come. An empty cell is None.

    `options` are those of `EventRun`.
    """
    return EventRun(model, source, **options).rows()


def write_run(
    model: str | Path | ModelFile,
    source: EventSource,
    output: str | Path | None = None,
    *,
    every_event: bool = False,
    video: str | Path | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Run a recording, a camera or a pipe, and return the totals. `options` are `EventRun`'s.

    `output` gets a row for each report and one for the end, or one for each kept event. It is a
    CSV file, or "-" for lines of JSON. `video` draws the answers. A live source's outputs grow as
    the run goes, and a signal ends it in good order. `events_per_s` times the engine alone.
    """
    refuse_same_name(output, video)
    inputs = [_path(each) for each in (model, source) if isinstance(each, str | Path)]
    for path in output, video:
        refuse_overwrite(path, *inputs)
    going = EventRun(model, source, every_event=every_event and bool(output), **options)
    return going.write(output, video)


def _path(source: Any) -> Any:
    return "/dev/stdin" if isinstance(source, str) and source == "-" else source


def _warm_up(model: Model) -> None:
    """Load every compiled kernel now, so that the first answer is no later than the others."""
    cpu_engine(model)(busy_stream(model.params, 1000))
    corner = np.zeros(1, np.uint16)
    locate(corner, corner, model.params)


class EventRun(Run):
    """A source on its way through the CPU's engine, or through a `driver`'s.

    `reading` is `sensor`, `columns` and `time_unit`. A `binary` source has 16-byte records.
    """

    unit = "events"

    def __init__(
        self,
        model: str | Path | ModelFile,
        source: EventSource,
        *,
        every_event: bool = False,
        driver: EventDriver | None = None,
        live: Live | None = None,
        binary: bool = False,
        **reading: Any,
    ) -> None:
        self._model = loaded = model_of(ModelFile.of(model, ENGINE))
        if every_event and is_scene(loaded):
            raise TectumError("Preset scene answers for frames. Leave out --every-event.")
        self.classes, self._sensor = loaded.classes, Sensor(*loaded.params.sensor)
        self.live, self._every_event = live or Live(), every_event
        self._live_events = self._recording = None
        if is_live(source):
            self._live_events = LiveEvents(
                source, self._admit, self.live.reopen_s, binary=binary, **reading
            )
            self.name = self._live_events.name
        else:
            recording = (records_file if binary else recording_of)(_path(source), **reading)
            self._recording = recording.for_model(self._sensor, loaded.files_sensor)
            self.name = str(recording.path)
            if self.live.is_watched:
                played = in_real_time(self._recording.chunks())
                self._live_events = LiveEvents(played, lambda _: None, 0)
        self.feed = self._live_events.feed if self._live_events else None
        if driver:
            driver.reset()
        self._engine = DeviceEngine(driver) if driver else cpu_engine(loaded)
        # An empty chunk takes the engine's start-up out of the timing.
        self._nothing = np.empty(0, EVENT), self._engine(np.empty(0, EVENT))
        if self.feed and not driver:
            _warm_up(loaded)
        self.columns = list(event_rows(*self._nothing, ())) if every_event else REPORT_COLUMNS
        self._label: int | None = None  # None before the first kept event, and after an expiry
        self._counts = dict.fromkeys(("events", "kept", "reports", "found"), 0)
        self._seconds, self._last_us, self._tracks = 0.0, 0, OneTrack()

    def steps(self, *, drawn: bool, prompt: bool) -> Generator[Step]:
        if drawn:
            from tectum.events.outputs import drawing  # OpenCV is slow to import

            self.fps, cutter = drawing.FPS, drawing.Snapshots()

        def pictures(snapshots: Any) -> list[Any]:
            draw = partial(drawing.side_by_side, classes=self.classes, sensor=self._sensor)
            return [(0, partial(draw, snapshot)) for snapshot in snapshots]

        reports = self._nothing[1].reports
        with closing(self._answered()) as answered:
            for events, answers in answered:
                rows = None
                if self._every_event:
                    rows = event_rows(events, answers, self.classes)
                elif len(answers.reports):
                    reports = (
                        np.append(reports, answers.reports) if len(reports) else answers.reports
                    )
                    if prompt or len(reports) >= _REPORTS_AT_ONCE:
                        rows, reports = report_rows(reports, self.classes), reports[:0]
                yield Step(rows, self._sightings(answers.reports))
                if drawn:
                    yield Step(pictures=pictures(cutter.push(events, answers)))
        if drawn and self._counts["events"]:
            yield Step(pictures=pictures([cutter.last()]))
        if len(reports):
            yield Step(report_rows(reports, self.classes))
        if self._label is not None and not self._every_event:
            yield Step(last_row(self._last_us, self._label, self.classes))

    def totals(self) -> dict[str, Any]:
        label, counters = self._label, self._live_events.counters() if self._live_events else {}
        return {
            **self._counts,
            "events_per_s": self._counts["events"] / (self._seconds or 1),
            "label": None if label is None else self.classes[label],
            **({"dropped": self._recording.dropped} if self._recording else counters),
        }

    def _admit(self, sensor: Sensor | None) -> Sensor:
        check_fit(self.name, sensor, self._sensor, self._model.files_sensor)
        return self._sensor

    def _answered(self) -> Generator[tuple[np.ndarray, Answers]]:
        """A live run outlasts a board's failure, as the firmware does, without that batch."""
        source, failures = self._live_events or self._recording, 0
        assert source
        with closing(source.chunks()) as chunks:
            coming = chunks if self.feed else track(chunks, "chunks of events")
            for events in with_ticks(coming, self._model.params.expiry_us):
                try:
                    answers, failures = self._answer(events), 0
                except DeviceError as error:
                    if self._recording or not self.feed or (failures := failures + 1) > RETRIES:
                        raise
                    self.feed.write_off(int(np.count_nonzero(events["p"] != TICK)), error)
                else:
                    yield events, answers
        # A clip is a classifier's one frame. A detector's last is too thin, if there were others.
        model = self._model
        if (
            is_scene(model)
            and self._counts["kept"]
            and not (model.stride and self._counts["reports"])
        ):
            tick = model.last_tick(self._last_us)
            yield tick, self._answer(tick)

    def _answer(self, events: np.ndarray) -> Answers:
        start = time.perf_counter()
        answers = self._engine(events)
        self._seconds += time.perf_counter() - start
        self._counts["events"] += int(np.count_nonzero(answers.fates != Fate.TICK))
        self._counts["kept"] += len(answers.labels)
        self._counts["reports"] += len(answers.reports)
        self._counts["found"] += int(answers.reports["found"].sum())
        if not is_scene(self._model):
            self._tracks.number(answers.reports)
        elif len(answers.reports):
            self._label = int(self._engine.scores.argmax())
        if len(answers.labels):
            self._label = int(answers.labels[-1])
        if answers.forgotten == len(answers.labels):
            self._label = None
        if answers.fates[-1] != Fate.TICK:
            self._last_us = events["t_us"][-1]
        return answers

    def _sightings(self, reports: np.ndarray) -> list[Sighting] | None:
        if not len(reports) or not self.live.is_watched:
            return None
        return Sighting.of_latest(reports, *self._sensor)
