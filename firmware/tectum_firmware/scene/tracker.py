"""Follows candidates from frame to frame, so that each object has a number and a steady class."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tectum_firmware.scene.decoding import Candidates

# A frame's weight in a track's scores, over that of the frame after it.
_MEMORY = 0.6
# How far a candidate may lie from where its track was heading, in sizes of the object.
_REACH = 0.75
_MOST_MISSES = 3


@dataclass
class _Track:
    centre: np.ndarray
    size: np.ndarray
    step: np.ndarray
    scores: np.ndarray
    weight: float = 0.0
    misses: int = 0
    number: int = 0


class Sighted(NamedTuple):
    track: int
    label: int
    score: float
    centre: np.ndarray
    size: np.ndarray


class Tracker:
    """An object is reported while its score, averaged along its track, reaches `threshold`."""

    def __init__(self, threshold: float) -> None:
        self._threshold, self._numbered = threshold, 0
        self._tracks: list[_Track] = []

    def __call__(self, seen: Candidates) -> list[Sighted]:
        """The objects of the next frame, the surest first. Tracks count from 1."""
        owners, sighted = self._owners(seen), []
        for track in self._tracks:
            track.misses += 1
        for at, (centre, size, scores) in enumerate(zip(*seen, strict=True)):
            if at not in owners:
                owners[at] = _Track(centre, size, np.zeros(2), scores, misses=1)
                self._tracks.append(owners[at])
            track = owners[at]
            track.step += ((centre - track.centre) / track.misses - track.step) / 2
            track.centre, track.size, track.misses = centre, size, 0
            track.weight = 1 + _MEMORY * track.weight
            track.scores = track.scores + (scores - track.scores) / track.weight
            label = int(track.scores.argmax())
            if (score := float(track.scores[label])) >= self._threshold:
                if not track.number:
                    track.number = self._numbered = self._numbered + 1
                sighted.append(Sighted(track.number, label, score, centre, size))
        self._tracks = [track for track in self._tracks if track.misses <= _MOST_MISSES]
        return sorted(sighted, key=lambda each: -each.score)

    def _owners(self, seen: Candidates) -> dict[int, _Track]:
        """The nearest pairs first. A change of size counts as distance too."""
        if not self._tracks or not len(seen.centres):
            return {}
        ahead = np.array([each.centre + each.step * (each.misses + 1) for each in self._tracks])
        sizes = np.array([each.size for each in self._tracks])[:, None]
        apart = np.abs(seen.centres - ahead[:, None]) / np.maximum(sizes, seen.sizes)
        distances = np.hypot(apart[..., 0], apart[..., 1])
        distances += np.abs(np.log(seen.sizes / sizes)).mean(axis=2) / 2
        owners: dict[int, _Track] = {}
        taken = set()
        near = np.argwhere(distances < _REACH)
        for track, at in near[np.argsort(distances[distances < _REACH], kind="stable")].tolist():
            if track not in taken and at not in owners:
                owners[at] = self._tracks[track]
                taken.add(track)
        return owners
