"""Hindsight on the tracker's tracks: each object's score over its neighbouring frames."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np

from tectum.video.classify.evidence import trust_in_gap, with_travel
from tectum_firmware.overlap import around, paired_ious
from tectum_firmware.scene.decoding import Candidates
from tectum_firmware.scene.tracker import Tracker, Tracking

LAG_FRAMES = 4
# NEOVUS looks for an object where it was heading, until it has been unclear for so many frames.
_SOUGHT_FRAMES = 5
_TRAVEL_MEMORY_S = 2.0
# A frame's own share of its score, beside the later ones'. A longer gap in frames is not bridged.
_OWN_SHARE, _LONGEST_GAP = 0.4, 10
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

    def take(self, rows: np.ndarray) -> Objects:
        return Objects(self.boxes[rows], self.labels[rows], self.scores[rows], self.tracks[rows])

    def above(self, threshold: float) -> Objects:
        return self.take(self.scores >= threshold)


def unlinked(found: Candidates) -> Objects:
    scores = np.minimum(found.scores.sum(axis=1), 1)
    return Objects(found.boxes, found.scores.argmax(axis=1), scores, np.full(len(scores), -1))


class _Sighting(NamedTuple):
    """`score` and `label` are the frame's own, and `steady` is the tracker's score up to then."""

    frame: int
    box: np.ndarray
    score: float
    label: int
    steady: float = 0.0


@dataclass
class _History:
    sightings: deque[_Sighting]
    label: int = 0
    number: int = -1
    travel: np.ndarray = field(default_factory=lambda: np.zeros(2))  # Over the ground, lately.


class Linker:
    """Call `expect`, then `update`, for each frame. Frames are answered `lag` late.

    An object gets its track's number once it has reached `threshold`.

    Where objects move more than their length in a frame, a track joins different ones, and would
    invent others between them. So the linker checks how often it foresees the objects of each
    class, and where it seldom does, it leaves them as each frame has shown them.
    """

    def __init__(
        self,
        classes: int,
        fps: float,
        threshold: float,
        motion_weight: float = 0.0,
        lag: int = LAG_FRAMES,
    ) -> None:
        self._tracker, self._lag = Tracker(classes, Tracking.of_video(fps)), lag
        self._threshold, self._motion_weight = threshold, motion_weight
        self._histories: dict[int, _History] = {}  # By the tracker's key.
        self._foreseen: dict[int, np.ndarray] = {}  # By class: of late, so many of so many.
        self._moving: dict[int, MovingShares | None] = {}  # By frame, until it is answered.
        self._travel_kept = np.exp(-1 / (fps * _TRAVEL_MEMORY_S))
        self._registered = False
        self._frames = self._answered = self._numbered = 0

    def expect(self, homography: np.ndarray | None = None) -> np.ndarray:
        """Move the tracks on by a frame, with the camera if it moves, and return their boxes."""
        self._registered = homography is not None
        self._tracker.advance(homography)
        tracks = self._tracker.tracks
        for key, step in zip(tracks["key"].tolist(), tracks["step"], strict=True):
            history = self._histories[key]
            history.travel = self._travel_kept * history.travel + step
        sought = tracks[tracks["unclear"] <= _SOUGHT_FRAMES]
        return around(sought["centre"], sought["size"])

    def update(
        self, found: Candidates, looks: np.ndarray | None = None, moving: MovingShares | None = None
    ) -> list[Objects]:
        """`looks` are the tracker's. `moving` is for a camera that stands still."""
        self._moving[self._frames] = moving
        followed, own = self._tracker.update(found, looks), unlinked(found)
        heading = own.boxes - np.pad(followed.surprises, ((0, 0), (0, 2)))
        is_foreseen = paired_ious(heading, own.boxes) > _FORESEEN_OVERLAP
        for at in np.flatnonzero(followed.keys >= 0):
            history = self._histories.setdefault(
                int(followed.keys[at]), _History(deque(maxlen=self._lag + 2))
            )
            seen, score, label = history.sightings, own.scores[at], int(own.labels[at])
            if score >= _CLEAR and self._frames:
                was_seen = bool(seen) and seen[-1].frame == self._frames - 1
                self._tally(label, was_seen and is_foreseen[at])
            seen.append(_Sighting(self._frames, own.boxes[at], score, label, followed.scores[at]))
            history.label = int(followed.labels[at])
            history.travel = history.travel + followed.surprises[at]
        self._frames += 1
        return self._answer_until(self._frames - self._lag)

    def flush(self) -> list[Objects]:
        return self._answer_until(self._frames)

    def _tally(self, label: int, is_foreseen: bool) -> None:
        lately = self._foreseen.get(label, np.ones(2))
        self._foreseen[label] = _FORESIGHT_MEMORY * lately + (is_foreseen, 1)

    def _trust(self, label: int) -> float:
        foreseen, seen = self._foreseen.get(label, np.ones(2))
        return float(np.interp(foreseen / seen, _TRUSTED_SHARES, (0, 1)))

    def _answer_until(self, end: int) -> list[Objects]:
        answers = [self._objects(frame) for frame in range(self._answered, end)]
        self._answered, alive = max(self._answered, end), set(self._tracker.tracks["key"].tolist())
        self._histories = {
            key: history
            for key, history in self._histories.items()
            if key in alive or history.sightings[-1].frame >= self._answered
        }
        return answers

    def _objects(self, frame: int) -> Objects:
        rows, moving = [], self._moving.pop(frame)
        for history in self._histories.values():
            seen, label = history.sightings, history.label
            if not seen[0].frame <= frame <= seen[-1].frame:
                continue
            later = next(at for at, each in enumerate(seen) if each.frame >= frame)
            own = seen[later]
            if own.frame > frame:
                own = _between(seen[later - 1], own, frame)
            trust = min(self._trust(label), self._trust(own.label))
            change = trust * (self._score(history, own, later) - own.score)
            if change > 0 and moving:
                change *= trust_in_gap(moving(own.box[None])[0], self._motion_weight)
            if own.score + change >= self._threshold and history.number < 0:
                history.number = self._numbered = self._numbered + 1
            label = label if trust > 0.5 else own.label
            rows.append([*own.box, label, own.score + change, history.number])
        table = np.array(rows).reshape(-1, 7)
        return Objects(table[:, :4], table[:, 4].astype(int), table[:, 5], table[:, 6].astype(int))

    def _score(self, history: _History, own: _Sighting, place: int) -> float:
        """The frames before may vouch for an object, or else those after. A flicker has neither."""
        ahead = min(self._frames - 1 - own.frame, LAG_FRAMES)
        near = islice(history.sightings, place, place + LAG_FRAMES + 1)
        later = sum(x.score for x in near if 0 < x.frame - own.frame <= ahead)
        score = max(own.steady, _OWN_SHARE * own.score + (1 - _OWN_SHARE) * later / (ahead or 1))
        if not self._registered:
            return score
        # Differences of frames miss a slow object, but its track does not.
        travel = np.hypot(*history.travel) / own.box[2:].max()
        return with_travel(score, travel, self._motion_weight)


def _between(before: _Sighting, after: _Sighting, frame: int) -> _Sighting:
    """A short gap between two good stretches is bridged."""
    gap = after.frame - before.frame
    box = before.box + (after.box - before.box) * (frame - before.frame) / gap
    steady = before.steady * after.score * (gap <= _LONGEST_GAP)
    return _Sighting(frame, box, 0.0, before.label, steady)
