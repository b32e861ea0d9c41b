"""When each event of a recording is due, if it is played as it was made."""

import numpy as np

# A longer silence is cut short, so that a wild time stamp does not make hours of it.
LONGEST_PAUSE_US = 3_000_000
# Time that falls by more than this has been reset, and is not merely out of order.
_DISORDER_US = 100_000
_RECENT_EVENTS = 16


class Playback:
    """Turns one stream's time stamps, batch by batch, into times that start at 0 and never fall.

    The stream's clock is the latest of the last few stamps. So an event that is out of order does
    not move it, while a reset, or the end of a wild stamp's effect, soon shows as one fall.
    """

    def __init__(self) -> None:
        self._recent_us = np.empty(0, np.int64)
        self._played_us = self._reached_us = 0

    def __call__(self, t_us: np.ndarray) -> np.ndarray:
        if not len(t_us):
            return np.empty(0, np.int64)
        if not len(self._recent_us):
            self._recent_us = np.full(_RECENT_EVENTS, t_us[0], np.int64)
        clock_us = np.concatenate([self._recent_us, t_us.astype(np.int64)])
        self._recent_us = clock_us[-_RECENT_EVENTS:].copy()
        span = 1
        while span < _RECENT_EVENTS:  # Each round doubles the span of the running maximum.
            clock_us, span = np.maximum(clock_us[span:], clock_us[:-span]), 2 * span
        steps_us = np.minimum(np.diff(clock_us), LONGEST_PAUSE_US)
        played_us = self._played_us + np.cumsum(np.where(steps_us < -_DISORDER_US, 0, steps_us))
        due_us = np.maximum.accumulate(np.maximum(played_us, self._reached_us))
        self._played_us, self._reached_us = int(played_us[-1]), int(due_us[-1])
        return due_us
