"""Landmarks, and the report that each detection window makes of them."""

from collections.abc import Iterable

import numpy as np
from numba import njit, uint64

from tectum.events.answers import REPORT
from tectum.events.params import EventParams
from tectum.events.stages.heat_map import Place, locate
from tectum.events.stages.windows import Endings


def find_landmarks(
    kept: np.ndarray, words: np.ndarray, labels: np.ndarray, landmarks: np.ndarray, votes: int
) -> np.ndarray:
    """Whether at least `votes` trees call each event a landmark of the class that leads."""
    found = np.empty(len(kept), np.bool_)
    _vote(kept, words, labels, landmarks, (0,) * words.shape[1], votes, found)
    return found


class Detector:
    """Gathers a window's landmarks, and reports at its end. One that has expired finds nothing."""

    def __init__(self, params: EventParams) -> None:
        self._params = params
        self._x = self._y = np.empty(0, np.uint16)

    def __call__(
        self,
        t_us: np.ndarray,
        endings: Endings,
        kept: np.ndarray,
        labels: np.ndarray,
        is_landmark: np.ndarray,
        margins: Iterable[int] = (),
    ) -> np.ndarray:
        """A report for each ending. `t_us` is by input row, and the next three by kept event.

        The `box` detector needs `margins`, one for each ending that has not expired.
        """
        params, start, margins = self._params, 0, iter(margins)
        reports = np.zeros(len(endings.rows), REPORT)
        reports["t_us"], reports["expired"] = t_us[endings.rows], endings.expired
        for report, end in zip(reports, endings.kept, strict=True):
            if not report["expired"]:
                self._collect(kept[start:end], is_landmark[start:end])
                report["label"] = labels[end - 1]
                margin = next(margins) if params.detector == "box" else None
                is_known = margin is None or margin >= params.min_margin
                if is_known and report["label"] != params.background:
                    _fill(report, locate(self._x, self._y, params), margin or 0, params)
            self._x = self._y = self._x[:0]
            start = end
        self._collect(kept[start:], is_landmark[start:])
        return reports

    def _collect(self, kept: np.ndarray, is_landmark: np.ndarray) -> None:
        chosen = np.flatnonzero(is_landmark)
        self._x = np.concatenate([self._x, kept["x"][chosen]])
        self._y = np.concatenate([self._y, kept["y"][chosen]])


def _fill(report: np.void, place: Place | None, margin: int, params: EventParams) -> None:
    """Write a place into a report, in the sensor's pixels."""
    if place is None:
        return
    scale, (left, top, width, height) = params.downscale, params.view
    report["found"], report["confidence"] = True, 256 * margin // (margin + params.even_margin)
    report["x"] = left + min(place.x * scale + scale // 2, width - 1)
    report["y"] = top + min(place.y * scale + scale // 2, height - 1)
    if place.box:
        x0, y0, x1, y1 = (edge * scale for edge in place.box)
        report["box_x"], report["box_w"] = left + x0, min(x1, width) - x0
        report["box_y"], report["box_h"] = top + y0, min(y1, height) - y0


@njit(cache=True, nogil=True)
def _vote(
    kept: np.ndarray,
    words: np.ndarray,
    labels: np.ndarray,
    landmarks: np.ndarray,
    trees: tuple[int, ...],
    votes: int,
    found: np.ndarray,
) -> None:
    """The length of `trees` is known when this is compiled, so their loop is unrolled."""
    plane_mask = np.uint8(landmarks.shape[3] - 1)
    for i in range(uint64(len(kept))):
        count = 0
        for tree in range(len(trees)):
            count += landmarks[tree, labels[i], words[i, tree], np.uint8(kept[i].p & plane_mask)]
        found[i] = count >= votes
