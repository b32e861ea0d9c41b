"""What a recording holds, from one pass over it."""

from typing import Any

import numpy as np

from tectum.events.recording import Recording

_RATE_BINS = 512
# A hot pixel fires this many times as often as its neighbours, and at least this often.
_HOT_RATIO = 8
_HOT_MIN_EVENTS = 100


class Activity:
    """Events a pixel, and events over time, in memory that does not grow with the recording."""

    def __init__(self) -> None:
        self.pixel_counts = np.zeros((1, 1), np.int64)
        self.time_counts = np.zeros(_RATE_BINS, np.int64)
        self.bin_us = 1
        self.start_us: int | None = None

    def add(self, events: np.ndarray) -> None:
        x, y = events["x"].astype(np.intp), events["y"].astype(np.intp)
        missing = np.subtract((y.max() + 1, x.max() + 1), self.pixel_counts.shape)
        if missing.max() > 0:
            self.pixel_counts = np.pad(self.pixel_counts, [(0, max(0, n)) for n in missing])
        np.add.at(self.pixel_counts.reshape(-1), y * self.pixel_counts.shape[1] + x, 1)

        if self.start_us is None:
            self.start_us = int(events["t_us"][0])
        since_us = np.maximum(events["t_us"] - self.start_us, 0)
        while int(since_us.max()) >= self.bin_us * _RATE_BINS:
            self.time_counts = np.pad(self.time_counts.reshape(-1, 2).sum(1), (0, _RATE_BINS // 2))
            self.bin_us *= 2
        self.time_counts += np.bincount(since_us // self.bin_us, minlength=_RATE_BINS)

    def hot_pixels(self) -> np.ndarray:
        """Their x and y, the busiest first."""
        counts = self.pixel_counts
        y, x = np.nonzero(counts >= _HOT_MIN_EVENTS)
        padded = np.pad(counts, 2).astype(np.float32)
        around = [padded[y + dy, x + dx] for dy, dx in np.ndindex(5, 5) if (dy, dx) != (2, 2)]
        # The third busiest pixel nearby: two may be hot too, and a thin line has four.
        is_hot = counts[y, x] >= _HOT_RATIO * np.partition(around, -3, axis=0)[-3]
        x, y = x[is_hot], y[is_hot]
        return np.stack([x, y], axis=1)[np.argsort(-counts[y, x], kind="stable")]


def summarise(recording: Recording, activity: Activity | None = None) -> dict[str, Any]:
    """The figures of `events info`. The same pass fills `activity`."""
    count = on_events = x_max = y_max = t_first_us = t_last_us = 0
    for events in recording.chunks():
        t_first_us = t_first_us if count else int(events["t_us"][0])
        t_last_us = int(events["t_us"][-1])
        count += len(events)
        on_events += int(np.count_nonzero(events["p"]))
        x_max, y_max = max(x_max, int(events["x"].max())), max(y_max, int(events["y"].max()))
        if activity:
            activity.add(events)
    width, height = recording.sensor or (None, None)
    return {
        "format": recording.format,
        "events": count,
        "width": width,
        "height": height,
        "extent": [x_max + 1, y_max + 1],
        "t_first_us": t_first_us,
        "t_last_us": t_last_us,
        "duration_s": (t_last_us - t_first_us) / 1e6,
        "on_events": on_events,
        "out_of_order": recording.out_of_order,
        "dropped": recording.dropped,
    }
