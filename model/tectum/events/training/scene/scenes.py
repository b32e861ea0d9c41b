"""Frames that are composed anew for the detector, of objects, strangers, clutter and noise."""

from collections.abc import Sequence

import numpy as np

from tectum.events.data.samples import background_of
from tectum.events.scene.params import MOST_COUNT, FrameParams
from tectum.events.training.scene import strangers
from tectum.events.training.scene.painting import CLUTTER, OWN, Brush, affine, extent, paint
from tectum.events.training.scene.reels import Reel, frame_from
from tectum.video.scene.losses import ABSENT, STRANGER, no_objects

_MOST_OBJECTS = 48
# The chances of 0, 1, 2 and 3 objects in a composed frame.
_CROWDS = 0.04, 0.4, 0.41, 0.15
_SCALES = 0.4, 1.6
_STRETCH, _ANGLE, _SHEAR = 0.1, 0.2, 0.08
# Without boxes, so many objects have lost some of their polarity.
_SCRAMBLED_SHARE = 0.3
# And so many are lit, focused or textured otherwise than in their one recording.
_RELIT_SHARE = 0.6
_TURNED_SHARE = 0.25
_STRANGER_SHARE, _MADE_UP_SHARE, _STRANGERS = 0.45, 0.4, 6000
# Of the frames of a recording with boxes: those that stay whole, and how those are varied.
_WHOLE_SHARE, _WHOLE_SCALES, _WHOLE_SHIFT = 0.85, (0.7, 1.4), 0.2
_FEWEST_EVENTS = 40
_TRIES = 12


class Scenes:
    """Reels with boxes give whole frames too. The others' objects have been marked."""

    def __init__(
        self,
        reels: Sequence[Reel],
        classes: Sequence[str],
        params: FrameParams,
        seed: int,
        any_way_up: bool,
    ) -> None:
        self._params, self._random = params, np.random.default_rng(seed)
        self._sides = np.array(params.front.field, float)
        self._numbers = {name: number for number, name in enumerate(classes)}
        self._background = background = background_of(classes)
        self._reels, self._any_way_up = reels, any_way_up
        self._by_class = [
            [reel for reel in reels if reel.label == label]
            for label in sorted({reel.label for reel in reels} - {background})
        ]
        self._labelled = [x for x in reels if x.boxes is not None or x.label == background]
        boxed = np.mean([x.boxes is not None for own in self._by_class for x in own])
        self._whole_share, self._unboxed = _WHOLE_SHARE * boxed, 1 - boxed
        self._strangers: dict[int, np.ndarray] = {}

    def batch(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Frames, and their objects as `detection_loss` takes them."""
        frames = np.zeros((count, *self._params.frame_shape), np.int8)
        objects = no_objects(count, _MOST_OBJECTS)
        for frame, rows in zip(frames, objects, strict=True):
            is_whole = self._random.random() < self._whole_share
            found = (self._whole if is_whole else self._composed)(frame)[:_MOST_OBJECTS]
            rows[: len(found)] = np.reshape(found, (-1, rows.shape[1]))
            self._add_noise(frame, 0.1 if is_whole else 0.5)
        most = max(int((objects[..., -1] != ABSENT).sum(axis=1).max()), 1)
        return frames, objects[:, :most]

    def _window(self, reels: Sequence[Reel]) -> tuple[Reel, np.ndarray]:
        """A frame's events. Long reels and busy times come up more often, but not in proportion."""
        random, front = self._random, self._params.front
        pair = (reels[number] for number in random.integers(len(reels), size=2))
        reel = max(pair, key=lambda each: len(each.marks) * random.random())
        marks = reel.marks
        start = random.integers(max(len(marks) - front.detect_window // 2, 1))
        if reel.boxes is not None and random.random() < 0.7:
            start = np.searchsorted(marks["t_us"], random.integers(marks["t_us"][-1] + 1))
        return reel, frame_from(marks, int(start), front)

    def _boxes(self, reel: Reel, marks: np.ndarray) -> list[tuple[np.ndarray, int]]:
        """The corners and the class of each box at the frame's end."""
        if not reel.boxes:
            return []
        boxes = reel.boxes.in_force(int(marks["t_us"][-1]))
        corners = np.stack([boxes.xywh[:, :2], boxes.xywh[:, :2] + boxes.xywh[:, 2:]], axis=1)
        labels = (self._numbers.get(name, reel.label) for name in boxes.label)
        return [pair for pair in zip(corners, labels, strict=True) if pair[1] != self._background]

    def _paint(self, marks: np.ndarray, brush: Brush, frame: np.ndarray) -> None:
        steps = self._params.slice_events, self._params.slice_us
        paint(
            marks, brush._replace(inverts=self._random.random() < 0.5), steps, self._random, frame
        )

    def _whole(self, frame: np.ndarray) -> list[list[float]]:
        random, (reel, marks) = self._random, self._window(self._labelled)
        scales = np.exp(random.uniform(*np.log(_WHOLE_SCALES)) + random.normal(0, _STRETCH / 2, 2))
        middle = self._sides * (0.5 + random.uniform(-_WHOLE_SHIFT, _WHOLE_SHIFT, 2))
        matrix = affine(self._sides / 2, middle, scales * (random.choice([-1, 1]), 1))
        self._paint(marks, Brush(matrix, share=random.uniform(0.6, 1.3)), frame)
        rows = []
        for corners, label in self._boxes(reel, marks):
            moved = np.sort(corners @ matrix[:, :2].T + matrix[:, 2], axis=0)
            low, high = np.clip(moved, 0, self._sides)
            if np.prod(high - low) > 0.2 * np.prod(moved[1] - moved[0]):
                rows.append([*(low + high) / 2, *np.maximum(high - low, 1), label])
        return rows

    def _composed(self, frame: np.ndarray) -> list[list[float]]:
        random, rows = self._random, list[list[float]]()
        crowd = random.choice(len(_CROWDS), p=_CROWDS)
        for _ in range(crowd):
            marks, label = self._stranger() if random.random() < _STRANGER_SHARE else self._object()
            # A frame's events are shared among its objects. A slow one has few.
            marks = marks[: max(int(len(marks) * random.uniform(0.4, 1.3) / crowd**0.8), 1)]
            if marks["own"].sum() >= _FEWEST_EVENTS and (place := self._place(marks, rows)):
                brush = Brush(place[0], OWN, reverses=random.random() < 0.5)
                if random.random() < _SCRAMBLED_SHARE * self._unboxed:
                    brush = brush._replace(scrambles=random.uniform(0, 0.5))
                if random.random() < _RELIT_SHARE * self._unboxed:
                    brush = self._relit(brush, *place[1])
                self._paint(marks, brush, frame)
                rows.append([*place[1], label])
        for _ in range(random.integers(3)):
            reel, marks = self._window(self._reels)
            if reel.boxes is not None:
                marks = marks[~reel.boxes.contains(marks["t_us"], marks["x"], marks["y"])]
            matrix = affine(self._sides / 2, self._sides / 2, random.choice([-1.0, 1], 2))
            self._paint(marks, Brush(matrix, CLUTTER, random.random()), frame)
        return rows

    def _relit(self, brush: Brush, x: float, y: float, width: float, height: float) -> Brush:
        blur, fills = self._random.random(2) ** 2 * (1.8, 0.3)
        across, down = self._random.normal(0, 1, 2) / (width, height)
        return brush._replace(
            blur=blur, fills=fills, centre_x=x, centre_y=y, fade_x=across, fade_y=down
        )

    def _object(self) -> tuple[np.ndarray, int]:
        random = self._random
        reel, marks = self._window(self._by_class[random.integers(len(self._by_class))])
        if not (boxes := self._boxes(reel, marks)):
            return marks, reel.label
        ((left, top), (right, bottom)), label = boxes[random.integers(len(boxes))]
        x, y, marks = marks["x"] + 0.5, marks["y"] + 0.5, marks.copy()
        marks["own"] = (left <= x) & (x < right) & (top <= y) & (y < bottom)
        return marks, label

    def _stranger(self) -> tuple[np.ndarray, int]:
        """They are slow to make, so they come up again."""
        random, number = self._random, int(self._random.integers(_STRANGERS))
        if number not in self._strangers:
            real = [marks[marks["own"]] for marks, _ in (self._object(), self._object())]
            if random.random() < _MADE_UP_SHARE or min(map(len, real)) < _FEWEST_EVENTS:
                self._strangers[number] = strangers.made_up(random)[: max(len(real[0]), 300)]
            else:
                self._strangers[number] = strangers.maimed(real.pop, random)[: 2**13]
        return self._strangers[number], STRANGER

    def _place(
        self, marks: np.ndarray, others: Sequence[Sequence[float]]
    ) -> tuple[np.ndarray, list[float]] | None:
        """The matrix and the box of a free place. It may touch another object or the edge."""
        random, origin = self._random, np.zeros(2)
        scales = np.exp(random.uniform(*np.log(_SCALES)) + random.normal(0, _STRETCH, 2))
        scales[0] *= random.choice([-1, 1])
        is_turned = random.random() < _TURNED_SHARE * self._any_way_up
        angle = random.uniform(-np.pi, np.pi) if is_turned else random.normal(0, _ANGLE)
        matrix = affine(origin, origin, scales, angle, random.normal(0, _SHEAR))
        corners = extent(marks, matrix)
        for _ in range(_TRIES):
            size = corners[1] - corners[0]
            room = np.maximum(self._sides - 0.85 * size, 0)
            centre = (self._sides + room * random.uniform(-1, 1, 2)) / 2
            if (size < 1.1 * self._sides).all() and not any(
                (np.abs(centre - other[:2]) < 0.42 * (size + other[2:4])).all() for other in others
            ):
                matrix[:, 2] = centre - corners.mean(axis=0)
                return matrix, [*centre, *size]
            matrix, corners = 0.95 * matrix, 0.95 * corners
        return None

    def _add_noise(self, frame: np.ndarray, most_share: float) -> None:
        """Stray events, up to a share of a frame's, and a few hot pixels."""
        random, flat = self._random, frame.reshape(-1)
        most = min(self._params.front.detect_window, frame[..., 0].size // 4) * most_share
        stray = random.integers(len(flat), size=int(most * random.random() ** 2))
        flat[stray] = np.minimum(flat[stray] + 1, MOST_COUNT)
        flat[random.integers(len(flat), size=random.integers(4))] = MOST_COUNT
