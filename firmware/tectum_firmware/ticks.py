"""Ticks in a stream's silences, so that answers expire as they do on a live sensor."""

from collections.abc import Iterable, Iterator

import numpy as np

EVENT = np.dtype([("t_us", "<i8"), ("x", "<u2"), ("y", "<u2"), ("p", "u1")], align=True)
# A row whose `p` is TICK is no event. It carries only time, so that answers can expire.
TICK = 2
# An answer expires at most an eighth late.
_TICKS_TO_EXPIRY = 8


def make_ticks(t_us: np.ndarray | list[int], like: np.dtype = EVENT) -> np.ndarray:
    ticks = np.zeros(len(t_us), like)
    ticks["t_us"], ticks["p"] = t_us, TICK
    return ticks


class Silences:
    """Finds the silences of one stream, which comes in batches."""

    def __init__(self, expiry_us: int) -> None:
        self._period_us = -(-expiry_us // _TICKS_TO_EXPIRY)
        self._last_us: int | None = None

    def ticks(self, t_us: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The row before which each tick goes, and its time. Past the expiry, none is needed."""
        if not self._period_us or not len(t_us):
            return np.empty(0, np.intp), np.empty(0, np.int64)
        t_us = t_us.astype(np.int64, copy=False)
        gaps = np.diff(t_us, prepend=t_us[0] if self._last_us is None else self._last_us)
        self._last_us = int(t_us[-1])
        after = np.flatnonzero(gaps > self._period_us)
        offsets = self._period_us * np.arange(1, _TICKS_TO_EXPIRY + 2, dtype=np.int64)
        silence, step = np.nonzero(offsets < gaps[after, None])
        rows = after[silence]
        return rows, t_us[rows] - gaps[rows] + offsets[step]


def with_ticks(batches: Iterable[np.ndarray], expiry_us: int) -> Iterator[np.ndarray]:
    silences = Silences(expiry_us)
    for events in batches:
        rows, t_us = silences.ticks(events["t_us"])
        yield np.insert(events, rows, make_ticks(t_us, events.dtype)) if len(rows) else events


def tick_after(last_us: int, expiry_us: int) -> np.ndarray:
    """It ends the window that is open after an event at `last_us`."""
    return make_ticks([last_us + expiry_us + 1])


def closed_at_the_end(batches: Iterable[np.ndarray], expiry_us: int) -> Iterator[np.ndarray]:
    """A clip is its classifier's one frame, and no later event will end that."""
    last_us = None
    for batch in batches:
        last_us = batch["t_us"][-1] if len(batch) else last_us
        yield batch
    if last_us is not None:
        yield tick_after(last_us, expiry_us)
