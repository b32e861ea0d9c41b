"""Events as Tectum holds them: the origin is top-left, and polarity 1 is ON."""

from typing import NamedTuple

import numpy as np

from tectum_firmware.ticks import EVENT, TICK

__all__ = ["EVENT", "MAX_SIDE", "TICK", "Sensor", "join_events", "make_events", "merge_events"]

# The largest event sensors made are under 2,000 pixels a side.
MAX_SIDE = 4096


class Sensor(NamedTuple):
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


def make_events(
    t_us: np.ndarray, x: np.ndarray | int, y: np.ndarray | int, p: np.ndarray | int
) -> np.ndarray:
    events = np.zeros(len(t_us), EVENT)
    events["t_us"], events["x"], events["y"], events["p"] = t_us, x, y, p
    return events


def join_events(chunks: list[np.ndarray]) -> np.ndarray:
    """Concatenate EVENT arrays. As opaque records they copy several times faster."""
    opaque = np.dtype((np.void, EVENT.itemsize))
    return np.concatenate([chunk.view(opaque) for chunk in chunks]).view(EVENT)


def merge_events(streams: list[np.ndarray]) -> np.ndarray:
    """As one stream, in order of time."""
    events = join_events(streams)
    return events.take(np.argsort(events["t_us"], kind="stable"))
