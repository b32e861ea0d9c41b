"""A recording through a model, with the answers written as a table and drawn as a video."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from tectum.events.engines import cpu_engine, model_of
from tectum.events.exact import Answers
from tectum.events.recording import Recording
from tectum.events.stream import EVENT, TICK, make_events
from tectum.events.words import REPORT, Fate
from tectum.model_file import ModelFile
from tectum.progress import track
from tectum.tables import Labels, write_table

_PLACE = ("x", "y")
_BOX = ("box_x", "box_y", "box_w", "box_h")
_REPORT_COLUMNS = ("t_us", "label", "status", *_PLACE, *_BOX, "confidence")
_STATUSES = ("nothing", "found", "expired")
# An answer expires at most an eighth late.
_TICKS_TO_EXPIRY = 8


class Engine(Protocol):
    """One stream, from reset, in chunks."""

    def __call__(self, events: np.ndarray) -> Answers: ...


def with_ticks(chunks: Iterator[np.ndarray], expiry_us: int) -> Iterator[np.ndarray]:
    """The chunks, with ticks in their silences, as a live sensor's stream has them."""
    if not expiry_us:
        yield from chunks
        return
    period_us, last_us = max(expiry_us // _TICKS_TO_EXPIRY, 1), None
    for events in chunks:
        t_us = events["t_us"]
        gaps = np.diff(t_us, prepend=t_us[0] if last_us is None else last_us)
        last_us = t_us[-1]
        after = np.flatnonzero(gaps > period_us)
        if len(after):
            offsets = period_us * np.arange(1, _TICKS_TO_EXPIRY + 2)
            silence, step = np.nonzero(offsets < gaps[after, None])
            tick_us = (t_us - gaps)[after[silence]] + offsets[step]
            events = np.insert(events, after[silence], make_events(tick_us, 0, 0, TICK))
        yield events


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
            columns = list(tally.event_rows(*tally.nothing)) if every_event else _REPORT_COLUMNS
            write = outputs.enter_context(write_table(output, columns))
            answered = _written(answered, write, tally, every_event)
        if video is None:
            deque(answered, maxlen=0)
        else:
            from tectum.events.drawing import write_video  # OpenCV is slow to import

            write_video(video, model_file.classes, sensor, answered)
    return tally.summary() | {"dropped": recording.dropped}


def _written(
    answered: Iterator[tuple[np.ndarray, Answers]],
    write: Callable[[Any], None],
    tally: "_Tally",
    every_event: bool,
) -> Generator[tuple[np.ndarray, Answers], None, None]:
    for events, answers in answered:
        write(
            tally.event_rows(events, answers) if every_event else tally.report_rows(answers.reports)
        )
        yield events, answers
    if not every_event and tally.label is not None:
        write(tally.last_row())


class _Tally:
    """An engine, with the totals of what it has answered."""

    def __init__(self, engine: Engine, classes: Sequence[str]) -> None:
        self._engine, self._classes = engine, classes
        # An empty chunk takes the engine's start-up out of the timing.
        self.nothing = np.empty(0, EVENT), engine(np.empty(0, EVENT))
        self.label: int | None = None  # None before the first kept event, and after an expiry
        self._counts = dict.fromkeys(("events", "kept", "reports", "found"), 0)
        self._seconds, self._last_us = 0.0, 0

    def __call__(self, events: np.ndarray) -> Answers:
        start = time.perf_counter()
        answers = self._engine(events)
        self._seconds += time.perf_counter() - start
        self._last_us = events["t_us"][-1]
        self._counts["events"] += int(np.count_nonzero(answers.fates != Fate.TICK))
        self._counts["kept"] += len(answers.labels)
        self._counts["reports"] += len(answers.reports)
        self._counts["found"] += int(answers.reports["found"].sum())
        if len(answers.labels):
            self.label = int(answers.labels[-1])
        for row in answers.report_rows[answers.reports["expired"]][-1:]:
            if not np.any(answers.fates[row:] == Fate.KEPT):
                self.label = None
        return answers

    def summary(self) -> dict[str, Any]:
        return {
            **self._counts,
            "events_per_s": self._counts["events"] / self._seconds,
            "label": None if self.label is None else self._classes[self.label],
        }

    def event_rows(self, events: np.ndarray, answers: Answers) -> dict[str, Any]:
        kept = events.compress(answers.fates == Fate.KEPT)
        return {
            **{name: kept[name] for name in ("t_us", "x", "y", "p")},
            **{f"word{tree or ''}": words for tree, words in enumerate(answers.words.T)},
            "label": Labels(answers.labels, self._classes),
            "landmark": answers.is_landmark.astype(np.uint8),
        }

    def report_rows(self, reports: np.ndarray) -> dict[str, Any]:
        found, expired, boxed = reports["found"], reports["expired"], reports["box_w"] > 0
        return {
            "t_us": reports["t_us"],
            "label": Labels(np.where(expired, -1, reports["label"].astype(int)), self._classes),
            "status": Labels(found + 2 * expired, _STATUSES),
            **{name: np.where(found, reports[name], np.nan) for name in _PLACE},
            **{name: np.where(boxed, reports[name], np.nan) for name in _BOX},
            "confidence": np.where(boxed, np.round(reports["confidence"] / 256, 3), np.nan),
        }

    def last_row(self) -> dict[str, Any]:
        """The class that leads at the end, which a recording shorter than a window needs."""
        report = np.zeros(1, REPORT)
        report["t_us"], report["label"] = self._last_us, self.label
        return self.report_rows(report) | {"status": ["end"]}
