"""Which events of a recording make a sample, and what its label is."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Protocol

import numpy as np

from tectum.errors import TectumError
from tectum.events.data.boxes import EventBoxes
from tectum.events.stream import join_events
from tectum.files.model_file import BACKGROUND

# The paper's protocol for long recordings, in raw events.
SAMPLE_EVENTS = 10_000
SAMPLE_STRIDE = 2_000


class EventSource(Protocol):
    def chunks(self) -> Iterator[np.ndarray]: ...


def check_holdout(holdout: float | None) -> None:
    if holdout is not None and not 0 < holdout < 1:
        raise TectumError(f"--holdout is {holdout}, and must lie between 0 and 1, as 0.2 does.")


def holdout_start(events: int, holdout: float) -> int:
    """The first event that training must not see."""
    return min(int(round(events * (1 - holdout), 6)), events - 1)


def sample_spans(first: int, events: int) -> list[tuple[int, int]]:
    """The test samples from event `first` on. A part shorter than a sample is one sample."""
    starts = range(first, events - SAMPLE_EVENTS + 1, SAMPLE_STRIDE)
    return [(start, start + SAMPLE_EVENTS) for start in starts] or [(first, events)]


def between(source: EventSource, start: int, stop: int | None = None) -> Iterator[np.ndarray]:
    """The chunks of events `start` up to `stop`."""
    position = 0
    for chunk in source.chunks():
        part = chunk[max(start - position, 0) : None if stop is None else stop - position]
        position += len(chunk)
        if len(part):
            yield part
        if stop is not None and position >= stop:
            return


def cut(source: EventSource, spans: Iterable[tuple[int, int]]) -> Iterator[np.ndarray]:
    """The events of each span, in one pass that holds little more than a span. Starts rise."""
    chunks = source.chunks()
    held, position = next(chunks), 0
    for start, stop in spans:
        while position + len(held) < stop:
            passed = min(start - position, len(held))
            held, position = join_events([held[passed:], next(chunks)]), position + passed
        yield held[start - position : stop - position]


class EvenShare:
    """Says yes to `share` of each group's items, spread evenly, and always to its first."""

    def __init__(self, share: float) -> None:
        self._share, self._credit = share, dict[Hashable, float]()

    def takes(self, group: Hashable) -> bool:
        credit = self._credit.get(group, 1 - self._share) + self._share
        is_due = credit >= 1 - 1e-9
        self._credit[group] = credit - is_due
        return is_due


def background_of(classes: Sequence[str]) -> int | None:
    """The class that means "nothing here"."""
    return next((i for i, name in enumerate(classes) if name.lower() == BACKGROUND), None)


def label_at(t_us: int, label: int, boxes: EventBoxes | None, classes: Sequence[str]) -> int | None:
    """The true class at one time of a recording from the folder of class `label`.

    Boxes overrule the folder: they may show another class, or none, which is the background.
    """
    if boxes is None or not len(boxes):
        return label
    latest = boxes.t_us[max(int(np.searchsorted(boxes.t_us, t_us, "right")) - 1, 0)]
    rows = slice(*np.searchsorted(boxes.t_us, [latest, latest + 1]))
    shown = boxes.label[rows][(boxes.xywh[rows, 2:] > 0).all(axis=1)].tolist()
    if not shown:
        return background_of(classes)
    known = [classes.index(name) for name in shown if name in classes]
    return label if label in known or not known else known[0]
