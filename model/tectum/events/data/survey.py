"""A first pass over labelled recordings: how long each is, and whether its boxes belong to it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tectum.errors import TectumError
from tectum.events.data.boxes import EventBoxes
from tectum.events.data.samples import SAMPLE_EVENTS, EventSource
from tectum.parallel import spread_many

# A gap counts as no more than this, so that a wild time stamp does not make a recording long.
_LONGEST_GAP_US = 1_000_000
_STEP_EVENTS = 64
_LONGEST_SAMPLE_US = 5_000_000
_TIMES_THE_USUAL = 4
# The times of boxes that were written in another unit, against microseconds.
_OTHER_UNITS = {"seconds": 1e-6, "milliseconds": 1e-3, "nanoseconds": 1e3}


class Length(NamedTuple):
    events: int
    duration_us: int


def survey(labelled: Sequence[tuple[EventSource, EventBoxes | None]]) -> list[Length]:
    return spread_many(_length, labelled, "Counting events")


def are_long(lengths: Sequence[Length]) -> np.ndarray:
    """Which recordings are too long to be one sample: for any set, or beside the others."""
    events, durations_us = np.array(lengths).T
    longest_us = min(_LONGEST_SAMPLE_US, _TIMES_THE_USUAL * np.median(durations_us))
    return (events > 2 * SAMPLE_EVENTS) & (durations_us > longest_us)


def _length(source: EventSource, boxes: EventBoxes | None) -> Length:
    fit = _Fit(boxes) if boxes is not None and boxes.is_shown.any() else None
    count = duration_us = 0
    for events in filter(len, source.chunks()):
        t_us = events["t_us"]
        count += len(events)
        # Every so many events tell the time as well, and disorder among neighbours then cancels.
        steps_us = np.diff(np.append(t_us[::_STEP_EVENTS], t_us[-1]))
        duration_us += int(steps_us.clip(0, _LONGEST_GAP_US).sum())
        if fit:
            fit.add(events)
    if fit and count and (fault := fit.fault(count)):
        raise TectumError(f"The boxes of {getattr(source, 'path', 'a recording')} {fault}")
    return Length(count, duration_us)


class _Fit:
    """How a recording's events meet its boxes. The first and the last box hold for ever, so
    boxes on another clock still contain events, and only their times can give them away."""

    def __init__(self, boxes: EventBoxes) -> None:
        self._boxes, self._span_us = boxes, (int(boxes.t_us[0]), int(boxes.t_us[-1]))
        self._ends_us: list[int] = []
        self._within_span, self._any_inside = 0, False

    def add(self, events: np.ndarray) -> None:
        t_us, (start_us, end_us) = events["t_us"], self._span_us
        self._ends_us = [*(self._ends_us[:1] or [int(t_us[0])]), int(t_us[-1])]
        self._within_span += int(np.count_nonzero((start_us <= t_us) & (t_us <= end_us)))
        if not self._any_inside:
            self._any_inside = bool(self._boxes.contains(t_us, events["x"], events["y"]).any())

    def fault(self, events: int) -> str | None:
        (start_us, end_us), (first_us, last_us) = self._span_us, self._ends_us
        clocks = f"run from {start_us} to {end_us} us, and its events from {first_us} to {last_us}."
        span_us, shared_us = end_us - start_us, min(end_us, last_us) - max(start_us, first_us)
        # Boxes may cover a part of a recording, or a recording a part of its boxes.
        if span_us and 2 * shared_us < span_us and 2 * self._within_span < events:
            return f"{clocks} They are on another clock. Give them the recording's own times."
        for unit, scale in _OTHER_UNITS.items():
            if span_us and 0.5 < span_us / scale / max(last_us - first_us, 1) < 1.5:
                return f"{clocks} They seem to be in {unit}. Give them in microseconds."
        if not self._any_inside:
            return f"hold none of its events. They {clocks} Check their times and their pixels."
        return None
