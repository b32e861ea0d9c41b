"""Linking over time: where to look next, and each object's score over its neighbouring frames."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from tectum.overlap import around, centres, ious, paired_ious
from tectum.video.classify.evidence import trust_in_gap, with_travel
from tectum.video.classify.head import Verdicts

LAG_FRAMES = 4
_STARTS_A_TRACK = 0.25
_MIN_OVERLAP = 0.1
_MAX_UNSEEN = 5
_LABEL_MEMORY = 0.95
_TRAVEL_MEMORY_S = 2.0
# A clear sighting is foreseen if it overlaps by this much where the frame before put it.
_CLEAR, _FORESEEN_OVERLAP = 0.5, 0.35
_FORESIGHT_MEMORY = 0.98
# Links count for nothing where the first share of sightings is foreseen, and in full at the second.
_TRUSTED_SHARES = (0.55, 0.8)

# The share of each box's pixels that move in one frame.
MovingShares = Callable[[np.ndarray], np.ndarray]


class Objects(NamedTuple):
    """The objects of one frame. `labels` index the model's classes."""

    boxes: np.ndarray
    labels: np.ndarray
    scores: np.ndarray
    tracks: np.ndarray  # -1 if objects are not linked.

    def take(self, rows: np.ndarray) -> "Objects":
        return Objects(self.boxes[rows], self.labels[rows], self.scores[rows], self.tracks[rows])

    def above(self, threshold: float) -> "Objects":
        return self.take(self.scores >= threshold)


def unlinked(verdicts: Verdicts) -> Objects:
    labels = verdicts.probabilities.argmax(axis=1)
    return Objects(verdicts.boxes, labels, verdicts.scores, np.full(len(labels), -1))


class _Sighting(NamedTuple):
    frame: int
    box: np.ndarray
    score: float
    label: int


@dataclass
class _Track:
    number: int
    box: np.ndarray
    votes: np.ndarray
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))
    travel: np.ndarray = field(default_factory=lambda: np.zeros(2))  # Over the ground, lately.
    sightings: deque[_Sighting] = field(default_factory=lambda: deque(maxlen=2 * LAG_FRAMES + 2))
    unseen: int = 0  # Frames since it was last seen clearly.


class Linker:
    """Call `expect`, then `update`, for each frame. Frames are answered `lag` late.

    Where objects move more than their length in a frame, a track joins different ones, and would
    invent others between them. So the linker checks how often it foresees the objects of each
    class, and where it seldom does, it leaves them as each frame has shown them.
    """

    def __init__(self, fps: float, motion_weight: float, lag: int = LAG_FRAMES) -> None:
        self._lag = lag
        self._foreseen: dict[int, np.ndarray] = {}  # By class: of late, so many of so many.
        self._moving: dict[int, MovingShares | None] = {}  # By frame, until it is answered.
        self._travel_kept = np.exp(-1 / (fps * _TRAVEL_MEMORY_S))
        self._motion_weight = motion_weight
        self._registered = False
        self._tracks: list[_Track] = []
        self._made = 0
        self._frames = 0
        self._answered = 0

    def expect(self, homography: np.ndarray | None) -> np.ndarray:
        """Move the tracks on by a frame, with the camera if it moves, and return their boxes."""
        self._registered = homography is not None
        for track in self._live():
            track.travel = self._travel_kept * track.travel + track.velocity
            middle, sides = track.box[:2] + track.box[2:] / 2, track.box[2:]
            if homography is not None:
                x, y, depth = homography @ (*middle, 1)
                middle = np.array([x, y]) / max(depth, 0.1)
            track.box = around((middle + track.velocity)[None], sides[None])[0]
        return self._live_boxes()

    def update(self, verdicts: Verdicts, moving: MovingShares | None = None) -> list[Objects]:
        """`moving` is for a camera that stands still."""
        self._moving[self._frames] = moving
        live, scores = self._live(), verdicts.scores
        overlaps = ious(_widened(self._live_boxes()), _widened(verdicts.boxes))
        gains = np.where(overlaps > _MIN_OVERLAP, overlaps * (0.3 + scores), 0)
        pairs = zip(*linear_sum_assignment(gains, maximize=True), strict=True)
        owners = {column: live[row] for row, column in pairs if gains[row, column]}
        for older in self._tracks:
            older.unseen += 1
        for column, (box, votes, score) in enumerate(zip(*verdicts[:2], scores, strict=True)):
            track, label = owners.get(column), int(votes.argmax())
            if score >= _CLEAR and self._frames:
                self._tally(label, track is not None and _foresaw(track, box))
            if track is None and score >= _STARTS_A_TRACK:
                track = _Track(self._made, box, np.zeros_like(votes))
                self._tracks.append(track)
                self._made += 1
            if track is not None:
                self._see(track, _Sighting(self._frames, box, score, label), votes)
        self._frames += 1
        return self._answer_until(self._frames - self._lag)

    def flush(self) -> list[Objects]:
        return self._answer_until(self._frames)

    def _live(self) -> list[_Track]:
        return [track for track in self._tracks if track.unseen <= _MAX_UNSEEN]

    def _live_boxes(self) -> np.ndarray:
        return np.array([track.box for track in self._live()]).reshape(-1, 4)

    def _tally(self, label: int, is_foreseen: bool) -> None:
        lately = self._foreseen.get(label, np.ones(2))
        self._foreseen[label] = _FORESIGHT_MEMORY * lately + (is_foreseen, 1)

    def _trust(self, label: int) -> float:
        foreseen, seen = self._foreseen.get(label, np.ones(2))
        return float(np.interp(foreseen / seen, _TRUSTED_SHARES, (0, 1)))

    def _see(self, track: _Track, sighting: _Sighting, votes: np.ndarray) -> None:
        surprise = np.diff(centres(np.array([track.box, sighting.box])), axis=0)[0]
        gap = sighting.frame - track.sightings[-1].frame if track.sightings else 1
        track.travel = track.travel + surprise
        track.velocity = track.velocity + 0.5 * surprise / gap
        track.box, track.votes = sighting.box, _LABEL_MEMORY * track.votes + votes
        track.sightings.append(sighting)
        if sighting.score >= _STARTS_A_TRACK:
            track.unseen = 0

    def _answer_until(self, end: int) -> list[Objects]:
        answers = [self._objects(frame) for frame in range(self._answered, end)]
        self._answered = max(self._answered, end)
        self._tracks = [t for t in self._tracks if t.unseen <= _MAX_UNSEEN + LAG_FRAMES]
        return answers

    def _objects(self, frame: int) -> Objects:
        rows, moving = [], self._moving.pop(frame)
        for track in self._tracks:
            seen = track.sightings
            if seen[0].frame <= frame <= seen[-1].frame:
                times, boxes = [s.frame for s in seen], np.array([s.box for s in seen])
                box = np.array([np.interp(frame, times, column) for column in boxes.T])
                label = int(track.votes.argmax())
                own = next((s for s in seen if s.frame == frame), _Sighting(frame, box, 0, label))
                trust = min(self._trust(label), self._trust(own.label))
                change = trust * (self._score(track, frame) - own.score)
                if change > 0 and moving:
                    change *= trust_in_gap(moving(box[None])[0], self._motion_weight)
                rows.append(
                    [*box, label if trust > 0.5 else own.label, own.score + change, track.number]
                )
        table = np.array(rows).reshape(-1, 7)
        return Objects(table[:, :4], table[:, 4].astype(int), table[:, 5], table[:, 6].astype(int))

    def _score(self, track: _Track, frame: int) -> float:
        """A flicker is marked down, and a gap between two good stretches is bridged."""
        scores = {sighting.frame: sighting.score for sighting in track.sightings}
        own = scores.get(frame, 0.0)
        before = range(max(frame - LAG_FRAMES, 0), frame)
        after = range(frame + 1, min(frame + 1 + LAG_FRAMES, self._frames))
        sides = [[scores.get(n, 0.0) for n in side] or [0.0] for side in (before, after)]
        support = max(sum(side) / len(side) for side in sides) if self._frames > 1 else own
        score = max(0.4 * own + 0.6 * support, min(map(max, sides)) * support)
        if not self._registered:
            return score
        # Differences of frames miss a slow object, but its track does not.
        travel = np.hypot(*track.travel) / track.box[2:].max()
        return with_travel(score, travel, self._motion_weight)


def _foresaw(track: _Track, box: np.ndarray) -> bool:
    return track.unseen == 1 and bool(paired_ious(track.box, box) > _FORESEEN_OVERLAP)


def _widened(boxes: np.ndarray) -> np.ndarray:
    """So that a small, fast object still overlaps itself a frame later."""
    return around(centres(boxes), 1.5 * boxes[:, 2:])
