"""Ticks in a recording's silences, so that answers expire as they do on a live sensor."""

from collections.abc import Iterator

import numpy as np

from tectum.events.stream import TICK, make_events

# An answer expires at most an eighth late.
_TICKS_TO_EXPIRY = 8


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
