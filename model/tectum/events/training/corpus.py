"""The training data: recordings cut into clips, each of which runs from reset.

Clips lie in folds for validation. A fold is runs of neighbouring recordings or, where a class
has only one, a stretch of time in it. No clip overlaps one of another fold.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tectum.errors import TectumError
from tectum.events.data import samples
from tectum.events.data.boxes import EventBoxes
from tectum.events.data.dataset import Dataset
from tectum.events.data.samples import SAMPLE_EVENTS, EventSource
from tectum.events.data.survey import are_long, survey
from tectum.events.params import MAX_WINDOW, EventParams
from tectum.events.stream import Sensor, join_events
from tectum.files.model_file import BACKGROUND
from tectum.parallel import spread

FOLDS = 3
# Neighbours are often alike, so they stay together. With one run a fold, too much is left unseen.
_RUNS = 3 * FOLDS
_BATCH_EVENTS = 1_000_000
_HELD_EVENTS = 20_000_000
_MAX_STREAM_CLIPS = 6_000
# Clips as long as a test sample alternate with ones in which every window has long been full.
_CLIP_EVENTS = (SAMPLE_EVENTS, 17_000, SAMPLE_EVENTS, 24_000)
_LONGEST_WHOLE = 4 * MAX_WINDOW
_WHOLE_RECORDINGS_A_CLASS = 10


class EventClip(NamedTuple):
    """`inside` says which events lie in a box. It is None where nothing is known."""

    events: np.ndarray
    label: int
    fold: int
    boxes: EventBoxes | None = None
    inside: np.ndarray | None = None


class Take(NamedTuple):
    """A recording, how many of its events training may use, and (start, stop, fold) of clips."""

    source: EventSource
    label: int
    boxes: EventBoxes | None = None
    events: int = 0
    spans: Sequence[tuple[int, int, int]] = ()
    is_stream: bool = False  # Windows are cut from it. Otherwise it is one sample.

    @property
    def clip_events(self) -> int:
        return sum(stop - start for start, stop, _ in self.spans)


@dataclass(frozen=True)
class _Reading:
    """Clips that are read from their files anew on each pass."""

    takes: Sequence[Take]
    classes: tuple[str, ...]

    def __iter__(self) -> Iterator[EventClip]:
        background = samples.background_of(self.classes)
        for source, folder_label, boxes, _, spans, _ in self.takes:
            has_others = boxes is not None and len(set(boxes.label[boxes.is_shown])) > 1
            parts = samples.cut(source, (span[:2] for span in spans))
            for (*_, fold), events in zip(spans, parts, strict=True):
                label = samples.label_at(events["t_us"][-1], folder_label, boxes, self.classes)
                inside = None
                if boxes is not None:
                    # Another class's object, in view at the same time, teaches nothing of this one.
                    name = None if label is None else self.classes[label]
                    own = _only(boxes, name) if has_others else boxes
                    inside = own.contains(events["t_us"], events["x"], events["y"])
                elif label == background:
                    inside = np.zeros(len(events), np.bool_)
                if label is not None:
                    yield EventClip(events, label, fold, boxes, inside)


@dataclass(frozen=True)
class Corpus:
    """In a `continuous` one all recordings are streams. In another, only the long ones are."""

    classes: tuple[str, ...]
    sensor: Sensor
    continuous: bool
    boxed: bool
    takes: Sequence[Take]
    batches: Sequence[Iterable[EventClip]]

    @classmethod
    def of_dataset(
        cls, dataset: Dataset, holdout: float | None = None, needs_two_classes: bool = True
    ) -> Corpus:
        samples.check_holdout(holdout)
        sensor = dataset.sensor()
        takes = [
            Take(recording, int(dataset.labels[index]), dataset.boxes[index])
            for index, recording in enumerate(dataset.recordings)
        ]
        return cls.of(dataset.classes, sensor, takes, holdout, needs_two_classes)

    @classmethod
    def of(
        cls,
        classes: Sequence[str],
        sensor: Sensor,
        takes: Sequence[Take],
        holdout: float | None = None,
        needs_two_classes: bool = True,
    ) -> Corpus:
        if needs_two_classes and len(classes) < 2:
            raise TectumError(
                f"There is one class, {classes[0]!r}, and training needs two. Add a folder named "
                f"{BACKGROUND} with recordings of the scene without the object."
            )
        EventParams(sensor, max(len(classes), 2))  # refuses what is too large before the long work
        surveyed = survey([(take.source, take.boxes) for take in takes])
        lengths = [samples.holdout_start(n, holdout) if holdout else n for n, _ in surveyed]
        is_long = are_long(surveyed) | (np.array(lengths) > _LONGEST_WHOLE)
        takes = [take._replace(events=n) for take, n in zip(takes, lengths, strict=True)]
        boxes = [take.boxes for take in takes if take.boxes is not None and len(take.boxes)]
        continuous = np.median(lengths) > 2 * SAMPLE_EVENTS and (
            holdout is not None
            or len(takes) < _WHOLE_RECORDINGS_A_CLASS * len(classes)
            or is_long.mean() > 0.5
            or any(np.ptp(each.t_us) > 0 for each in boxes)
        )
        takes = [
            take._replace(is_stream=bool(continuous or long))
            for take, long in zip(takes, is_long, strict=True)
        ]
        planned: list[Take] = []
        for label, name in enumerate(classes):
            own = [take for take in takes if take.label == label and take.events]
            if not own:
                raise TectumError(f"The class {name!r} has no events to train on. Record more.")
            planned += _plan(own, _MAX_STREAM_CLIPS // len(classes))
        return cls(tuple(classes), sensor, bool(continuous), bool(boxes), (), ())._reading(planned)

    @property
    def background(self) -> int | None:
        return samples.background_of(self.classes)

    @property
    def clips(self) -> int:
        return sum(len(take.spans) for take in self.takes)

    @property
    def folds(self) -> list[int]:
        """Those that hold a clip. It takes a pass."""
        return sorted({clip.fold for clip in self})

    @property
    def has_recordings_to_spare(self) -> bool:
        """Whether each class is validated on other recordings than it is trained on."""
        return all(len({fold for *_, fold in take.spans}) == 1 for take in self.takes)

    @property
    def events(self) -> int:
        """The events of all clips. Those that overlap count again."""
        return sum(take.clip_events for take in self.takes)

    def __iter__(self) -> Iterator[EventClip]:
        return (clip for batch in self.batches for clip in batch)

    def thinned(self, share: float) -> Corpus:
        """About `share` of the clips, spread evenly, with some of every class in every fold."""
        if share >= 1:
            return self
        chosen = samples.EvenShare(share)
        takes = [
            take._replace(
                spans=[span for span in take.spans if chosen.takes((take.label, span[2]))]
            )
            for take in self.takes
        ]
        return self._reading(takes)

    def only(self, folds: Sequence[int]) -> Corpus:
        """The clips of some folds, in memory."""
        takes = [t._replace(spans=[s for s in t.spans if s[2] in folds]) for t in self.takes]
        batches = [[clip for clip in batch if clip.fold in folds] for batch in self.batches]
        return replace(self, takes=takes, batches=batches)

    def held(self, most_events: int = _HELD_EVENTS) -> Corpus:
        """An even part of this, read into memory."""
        part = self.thinned(most_events / self.events)
        read = spread(_read, [(batch,) for batch in part.batches], "Reading")
        clips = [clip for batch in read for clip in batch]
        if unseen := set(range(len(self.classes))) - {clip.label for clip in clips}:
            raise TectumError(
                f"The boxes leave no sample of {self.classes[min(unseen)]!r}: at the end of each, "
                "they have no size or name another class. Check the boxes and their times."
            )
        return replace(part, batches=_batched(clips, [len(clip.events) for clip in clips]))

    def _reading(self, takes: Sequence[Take]) -> Corpus:
        takes = [take for take in takes if take.spans]
        groups = _batched(takes, [take.clip_events for take in takes])
        return replace(self, takes=takes, batches=[_Reading(part, self.classes) for part in groups])


def _only(boxes: EventBoxes, label: str | None) -> EventBoxes:
    return replace(boxes, xywh=boxes.xywh * (boxes.label == label)[:, None])


def _read(batch: Iterable[EventClip]) -> list[EventClip]:
    # A view would keep its whole chunk alive.
    return [clip._replace(events=join_events([clip.events])) for clip in batch]


def _batched[T](items: Sequence[T], events: Sequence[int]) -> list[Sequence[T]]:
    first = np.unique((np.cumsum(events) - events) // _BATCH_EVENTS, return_index=True)[1]
    return [items[start:stop] for start, stop in zip(first, [*first[1:], None], strict=True)]


def _plan(takes: Sequence[Take], most_clips: int) -> Iterator[Take]:
    """Lay out the clips of one class."""
    streamed = sum(take.events for take in takes if take.is_stream)
    stride = max(samples.SAMPLE_STRIDE, streamed // most_clips)
    for rank, take in enumerate(takes):
        fold = rank * min(_RUNS, len(takes)) // len(takes) % FOLDS
        if len(takes) == 2 and take.is_stream:  # The last fold is the one that judges streams.
            fold += 1
        if not take.is_stream:
            yield take._replace(spans=[(0, take.events, fold)])
            continue
        stretches = [(0, take.events, fold)]
        if len(takes) == 1 and take.events >= FOLDS * SAMPLE_EVENTS:
            edges = [take.events * edge // FOLDS for edge in range(FOLDS + 1)]
            stretches = list(zip(edges, edges[1:], range(FOLDS), strict=False))
        spans = []
        for first, last, fold in stretches:
            stops = range(last, min(first + SAMPLE_EVENTS, last) - 1, -stride)
            for turn, stop in enumerate(stops):
                length = _CLIP_EVENTS[(turn + turn // len(_CLIP_EVENTS)) % len(_CLIP_EVENTS)]
                spans.append((max(stop - length, first), stop, fold))
        yield take._replace(spans=sorted(spans))
