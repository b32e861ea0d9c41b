"""Follows candidates from frame to frame, so that each object has a number and a steady class.

Whatever finds several objects uses it, in both engines, on the host and on the board.
"""

from typing import NamedTuple

import numpy as np

from tectum_firmware.scene.decoding import Candidates

# How far a candidate may lie from where its track was heading, in sizes of the object.
_REACH = 0.9
# What else counts as distance: a change of size, by its logarithm, and one of colour, in levels.
_SIZE_COST, _LOOK_COST = 0.7, 1 / 40
# Sure candidates and proven tracks are paired first, as if they were nearer by so much.
_HEAD_START = 0.4
_LOOK_MEMORY = 0.85
# A look is the mean Y, U and V of so many bands of an object, from its top to its bottom.
LOOK_BANDS = 3
LOOK_VALUES = 3 * LOOK_BANDS
# A track is proven once its scores have added up to this. Others end after so many misses.
_PROVEN, _UNPROVEN_MISSES = 3.0, 3


class Tracking(NamedTuple):
    """The defaults suit frames of events. A memory is a frame's weight over the next one's."""

    memory: float = 0.6
    label_memory: float = 0.6
    speed_memory: float = 0.5
    most_misses: int = 3
    # A fainter candidate starts no track, and does not keep one alive.
    least_clear: float = 0.0
    # The weight of a score of 0 that a new track starts with, and that each miss adds.
    doubt: float = 0.0
    # How far the other classes' scores count for the leading one, where no stranger is feared.
    leniency: float = 0.0

    @classmethod
    def of_video(cls, fps: float) -> "Tracking":
        label_memory, speed_memory = (1 - 1 / max(fps * seconds, 2) for seconds in (10, 0.4))
        most_misses = min(max(round(2.5 * fps), _UNPROVEN_MISSES), 250)
        return cls(0.6, label_memory, speed_memory, most_misses, 0.25, 0.5, 0.8)


class Followed(NamedTuple):
    """For each candidate. One without a track has a key of -1."""

    keys: np.ndarray
    labels: np.ndarray
    scores: np.ndarray  # Averaged along the track.
    surprises: np.ndarray  # From where the track was heading, in pixels.


class Sighted(NamedTuple):
    track: int
    label: int
    score: float
    centre: np.ndarray
    size: np.ndarray


class Tracker:
    """Call it for each frame, or else call `advance` and then `update`. `tracks` has a row each."""

    def __init__(self, classes: int, tracking: Tracking) -> None:
        self._tracking, self._made, self._numbered, self._frames = tracking, 0, 0, 0
        pairs = [(name, float, 2) for name in ("centre", "size", "step")]
        by_class = [(name, float, (classes,)) for name in ("scores", "votes")]
        counts = [(name, int) for name in ("key", "number", "misses", "unclear")]
        others = [("weight", float), ("proof", float), ("look", float, LOOK_VALUES)]
        self.tracks = np.zeros(0, [*pairs, *by_class, *counts, *others])

    def __call__(
        self, seen: Candidates, threshold: float, looks: np.ndarray | None = None
    ) -> list[Sighted]:
        """The next frame's objects whose score reaches `threshold`, the surest first."""
        self.advance()
        keys, labels, scores = (each.tolist() for each in self.update(seen, looks)[:3])
        sighted = [
            Sighted(self.number(key), label, score, seen.centres[at], seen.sizes[at])
            for at, (key, label, score) in enumerate(zip(keys, labels, scores, strict=True))
            if score >= threshold and key >= 0
        ]
        return sorted(sighted, key=lambda each: -each.score)

    def number(self, key: int) -> int:
        """Tracks count from 1, in the order in which they are first asked for."""
        row, numbers = self.tracks["key"].searchsorted(key), self.tracks["number"]
        if not numbers[row]:
            numbers[row] = self._numbered = self._numbered + 1
        return int(numbers[row])

    def advance(self, homography: np.ndarray | None = None) -> None:
        """Move the tracks on by a frame. A `homography` says how the ground has moved."""
        tracks, tracking = self.tracks, self._tracking
        most = np.where(tracks["proof"] < _PROVEN, _UNPROVEN_MISSES, tracking.most_misses)
        tracks = self.tracks = tracks.compress(tracks["unclear"] <= most)
        if homography is not None:
            moved = tracks["centre"] @ homography[:, :2].T + homography[:, 2]
            tracks["centre"] = moved[:, :2] / np.maximum(moved[:, 2:], 0.1)
        tracks["centre"] += tracks["step"]

    def update(self, seen: Candidates, looks: np.ndarray | None = None) -> Followed:
        """`looks` has `LOOK_VALUES` colours of each candidate, where the camera gives any."""
        tracking, sureness = self._tracking, np.minimum(seen.scores.sum(axis=1), 1)
        rows = self._owners(seen, sureness, looks)
        is_new = (rows < 0) & (sureness >= tracking.least_clear)
        if count := int(is_new.sum()):
            new = np.zeros(count, self.tracks.dtype)
            new["key"], new["centre"] = self._made + np.arange(count), seen.centres[is_new]
            new["weight"] = tracking.doubt * bool(self._frames) / tracking.memory
            new["look"] = 0 if looks is None else looks[is_new]
            rows[is_new] = len(self.tracks) + np.arange(count)
            self.tracks, self._made = np.concatenate([self.tracks, new]), self._made + count
        tracks, has_track = self.tracks, rows >= 0
        rows, (centres, sizes, scores) = rows[has_track], (each[has_track] for each in seen)
        own, sure = tracks.take(rows), sureness[has_track]

        tracks["misses"] += 1
        tracks["unclear"] += 1
        tracks["scores"] *= tracking.memory
        tracks["weight"] = tracking.memory * tracks["weight"] + tracking.doubt

        surprises = centres - own["centre"]
        # A young track has no speed to keep yet.
        gains = np.maximum(1 - tracking.speed_memory, 1 / (1 + own["proof"])) / (own["misses"] + 1)
        own["step"] += gains[:, None] * surprises
        own["centre"], own["size"], own["misses"] = centres, sizes, 0
        own["unclear"] = np.where(sure >= tracking.least_clear, 0, own["unclear"] + 1)
        own["proof"] += sure
        own["scores"] = tracking.memory * own["scores"] + scores
        own["weight"] = tracking.memory * own["weight"] + 1
        own["votes"] = tracking.label_memory * own["votes"] + scores
        if looks is not None:
            own["look"] += (1 - _LOOK_MEMORY) * sure[:, None] * (looks[has_track] - own["look"])
        tracks[rows], self._frames = own, self._frames + 1

        count, labels = len(has_track), own["votes"].argmax(axis=1)
        leading = own["scores"][np.arange(len(own)), labels]
        pooled = leading + tracking.leniency * (own["scores"].sum(axis=1) - leading)
        followed = Followed(
            np.full(count, -1), np.zeros(count, int), np.zeros(count), np.zeros((count, 2))
        )
        values = own["key"], labels, np.minimum(pooled / own["weight"], 1), surprises
        for column, value in zip(followed, values, strict=True):
            column[has_track] = value
        return followed

    def _owners(
        self, seen: Candidates, sureness: np.ndarray, looks: np.ndarray | None
    ) -> np.ndarray:
        """The row of each candidate's track, or -1. The likeliest pairs are made first."""
        tracks, owners = self.tracks, np.full(len(sureness), -1)
        if not len(tracks) or not len(owners):
            return owners
        sizes = tracks["size"][:, None]
        # A slim object steps further sideways than its width would say.
        larger = np.maximum(sizes, seen.sizes)
        units = larger + np.sqrt(larger[..., :1] * larger[..., 1:])
        apart = 2 * (seen.centres - tracks["centre"][:, None]) / units
        distances = np.hypot(apart[..., 0], apart[..., 1])
        # The longer that a track has been lost, the further it may have strayed.
        lost = np.sqrt(tracks["misses"] / self._tracking.most_misses)[:, None]
        growths = np.abs(np.log(seen.sizes / sizes))
        costs = distances / (1 + lost) + _SIZE_COST / 2 * (growths[..., 0] + growths[..., 1])
        is_near = costs < _REACH
        if looks is not None:
            unlike = _LOOK_COST / LOOK_VALUES * np.abs(looks - tracks["look"][:, None]).sum(axis=2)
            is_near &= costs + lost * unlike < _REACH
            costs += unlike
        proven = np.minimum(tracks["proof"] / _PROVEN, 1)[:, None]
        costs += _HEAD_START * (lost - proven - sureness)
        rows, columns = np.nonzero(is_near)
        order, taken = np.argsort(costs[is_near], kind="stable"), set()
        for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
            if row not in taken and owners[column] < 0:
                owners[column] = row
                taken.add(row)
        return owners
