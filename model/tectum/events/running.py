"""A recording through a model, with the answers written as a table and drawn as a video."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from tectum.events.answers import Answers, Fate
from tectum.events.engines import cpu_engine, model_of
from tectum.events.outputs.answer_rows import REPORT_COLUMNS, event_rows, last_row, report_rows
from tectum.events.recording import Recording
from tectum.events.stream import EVENT
from tectum.files.model_file import ModelFile
from tectum.files.tables import write_table
from tectum.progress import track
from tectum_firmware.ticks import with_ticks

_REPORTS_AT_ONCE = 256


class Engine(Protocol):
    """One stream, from reset, in chunks."""

    def __call__(self, events: np.ndarray) -> Answers: ...


def run(
    model_file: ModelFile,
    recording: Recording,
    *,
    engine: Engine | None = None,
    output: str | Path | None = None,
    every_event: bool = False,
    video: str | Path | None = None,
) -> dict[str, Any]:
    """Run `recording` on `engine`, or else on the CPU. `events_per_s` times the engine alone.

    `output` gets a row for each report and one for the end, or one for each kept event.
    """
    model = model_of(model_file)
    sensor = model.params.sensor
    recording = recording.for_model(sensor, model.files_sensor)
    tally = _Tally(engine or cpu_engine(model), model_file.classes)
    chunks = with_ticks(track(recording.chunks(), "chunks of events"), model.params.expiry_us)
    with ExitStack() as outputs:
        answered = ((events, tally(events)) for events in chunks)
        if output is not None:
            columns = list(event_rows(*tally.nothing, ())) if every_event else REPORT_COLUMNS
            write = outputs.enter_context(write_table(output, columns))
            answered = _written(answered, write, tally, every_event)
        if video is None:
            deque(answered, maxlen=0)
        else:
            from tectum.events.outputs.drawing import write_video  # OpenCV is slow to import

            write_video(video, model_file.classes, sensor, answered)
    return tally.summary() | {"dropped": recording.dropped}


def _written(
    answered: Iterator[tuple[np.ndarray, Answers]],
    write: Callable[[Any], None],
    tally: "_Tally",
    every_event: bool,
) -> Generator[tuple[np.ndarray, Answers], None, None]:
    reports = tally.nothing[1].reports
    for events, answers in answered:
        if every_event:
            write(event_rows(events, answers, tally.classes))
        elif len(reports := np.append(reports, answers.reports)) >= _REPORTS_AT_ONCE:
            write(report_rows(reports, tally.classes))
            reports = reports[:0]
        yield events, answers
    if not every_event:
        write(report_rows(reports, tally.classes))
        if tally.label is not None:
            write(last_row(tally.last_us, tally.label, tally.classes))


class _Tally:
    """An engine, with the totals of what it has answered."""

    def __init__(self, engine: Engine, classes: Sequence[str]) -> None:
        self._engine, self.classes = engine, classes
        # An empty chunk takes the engine's start-up out of the timing.
        self.nothing = np.empty(0, EVENT), engine(np.empty(0, EVENT))
        self.label: int | None = None  # None before the first kept event, and after an expiry
        self._counts = dict.fromkeys(("events", "kept", "reports", "found"), 0)
        self._seconds, self.last_us = 0.0, 0

    def __call__(self, events: np.ndarray) -> Answers:
        start = time.perf_counter()
        answers = self._engine(events)
        self._seconds += time.perf_counter() - start
        self.last_us = events["t_us"][-1]
        self._counts["events"] += int(np.count_nonzero(answers.fates != Fate.TICK))
        self._counts["kept"] += len(answers.labels)
        self._counts["reports"] += len(answers.reports)
        self._counts["found"] += int(answers.reports["found"].sum())
        if len(answers.labels):
            self.label = int(answers.labels[-1])
        if answers.forgotten == len(answers.labels):
            self.label = None
        return answers

    def summary(self) -> dict[str, Any]:
        return {
            **self._counts,
            "events_per_s": self._counts["events"] / self._seconds,
            "label": None if self.label is None else self.classes[self.label],
        }
