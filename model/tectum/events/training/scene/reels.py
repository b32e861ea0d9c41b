"""The recordings as training holds them: filtered, small, and with each object's events marked."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from tectum.events.data.boxes import EventBoxes
from tectum.events.data.samples import EvenShare, between
from tectum.events.params import EventParams
from tectum.events.stages.filters import Filters
from tectum.events.stream import Sensor
from tectum.events.training.corpus import Take
from tectum.parallel import in_groups, spread

# A kept event in the field. Time counts from its reel's start. `own` marks the object's events.
MARK = np.dtype([("t_us", "<i4"), ("x", "<u2"), ("y", "<u2"), ("p", "u1"), ("own", "?")])
_HELD_EVENTS = 100_000_000
# A stream is cut into reels of about so many events, so that a large set can be thinned evenly.
_REEL_EVENTS = 500_000
_LONGEST_GAP_US = 10_000_000
_JOBS = 16
# The object is sought on a grid of about so many cells a side.
_GRID_CELLS = 32


class Reel(NamedTuple):
    """`boxes` are in the field's pixels, and on the reel's clock."""

    marks: np.ndarray
    label: int
    boxes: EventBoxes | None


def read_reels(takes: Sequence[Take], front: EventParams, mask: np.ndarray | None) -> list[Reel]:
    share = min(_HELD_EVENTS / sum(take.events for take in takes), 1)
    jobs = [(group, front, mask, share) for group in in_groups(takes, _JOBS)]
    return [reel for reels in spread(_read, jobs, "Reading") for reel in reels]


def _read(
    takes: Sequence[Take], front: EventParams, mask: np.ndarray | None, share: float
) -> list[Reel]:
    chosen = EvenShare(share)
    return [
        _reel(kept, take, front)
        for take in takes
        for kept in _kept_runs(take, Filters(front, mask))
        if chosen.takes(take.label)
    ]


def _kept_runs(take: Take, filters: Filters) -> Iterator[np.ndarray]:
    """A run ends at a jump of the clock too."""
    held: list[np.ndarray] = []
    for events in between(take.source, 0, take.events):
        held.append(filters(events)[1])
        if sum(map(len, held)) >= _REEL_EVENTS:
            yield from _unbroken(np.concatenate(held))
            held = []
    if held:
        yield from _unbroken(np.concatenate(held))


def _unbroken(kept: np.ndarray) -> Iterator[np.ndarray]:
    t_us = kept["t_us"]
    # A reel's clock has 31 bits.
    breaks = (np.abs(np.diff(t_us)) > _LONGEST_GAP_US) | (np.diff(t_us >> 30) != 0)
    return filter(len, np.split(kept, 1 + np.flatnonzero(breaks)))


def _reel(kept: np.ndarray, take: Take, front: EventParams) -> Reel:
    marks, first_us, boxes = np.zeros(len(kept), MARK), kept["t_us"][0], take.boxes
    marks["t_us"] = np.maximum.accumulate(kept["t_us"]) - first_us
    for name in "xyp":
        marks[name] = kept[name]
    if boxes is not None:
        xywh = (boxes.xywh - (*front.view[:2], 0, 0)) / front.downscale
        boxes = EventBoxes(boxes.t_us - first_us, xywh, boxes.label)
    return Reel(marks, take.label, boxes)


def frame_from(marks: np.ndarray, start: int, front: EventParams) -> np.ndarray:
    """The events of a frame that begins at `start`."""
    marks = marks[start : start + front.detect_window]
    return marks[: np.searchsorted(marks["t_us"], marks["t_us"][0] + front.expiry_us, "right")]


def mark_object(marks: np.ndarray, field: Sensor, frame_events: int) -> None:
    """Without boxes, the object is the heaviest patch that is busier than the noise around it.

    Two frames' worth of events show it whole, even where a part of it rests for a while.
    """
    cell = max(round(max(field) / _GRID_CELLS), 1)
    rows, columns = field.height // cell + 1, field.width // cell + 1
    for part in np.array_split(marks, max(len(marks) // (2 * frame_events), 1)):
        places = part["y"] // cell * np.intp(columns) + part["x"] // cell
        counts = np.bincount(places, minlength=rows * columns).reshape(rows, columns)
        # A hot pixel is one busy cell among idle ones.
        density = ndimage.gaussian_filter(np.minimum(counts, np.quantile(counts, 0.99)), 0.7)
        busy = density > 3 * np.quantile(density, 0.3) + 0.06 * density.max()
        patches, count = ndimage.label(ndimage.binary_dilation(busy))
        if count:
            heaviest = 1 + np.argmax(np.bincount(patches.ravel(), (density * busy).ravel())[1:])
            part["own"] = ndimage.binary_fill_holes(patches == heaviest).ravel()[places]
