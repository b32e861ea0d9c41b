"""Landmarks, detection windows and their expiry: what turns classified events into reports."""

import numpy as np
from numba import njit

from tectum.events.heat_map import Place, locate
from tectum.events.params import EventParams
from tectum.events.words import REPORT, Fate

_KEPT, _START_US, _STARTED, _STALE = range(4)
_ENDS, _ENDS_STALE, _EXPIRES = 1, 2, 3


def find_landmarks(
    kept: np.ndarray, words: np.ndarray, labels: np.ndarray, landmarks: np.ndarray, votes: int
) -> np.ndarray:
    """Whether at least `votes` trees call each event a landmark of the class that leads."""
    found = np.empty(len(kept), np.bool_)
    _vote(kept, words, labels, landmarks, votes, found)
    return found


class Detector:
    """Reports once every `params.detect_window` kept events, and once more on expiry.

    A window expires when it has lasted over `params.expiry_us`, counted from the end of the one
    before. It then finds nothing, for its landmarks may be as old as that.
    """

    def __init__(self, params: EventParams) -> None:
        self._params = params
        self._state = np.zeros(4, np.int64)
        self._x = self._y = np.empty(0, np.uint16)

    def __call__(
        self,
        t_us: np.ndarray,
        fates: np.ndarray,
        kept: np.ndarray,
        labels: np.ndarray,
        is_landmark: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The input rows that cause a report, and those reports.

        `t_us` and `fates` have an entry for each input row, the others for each kept event.
        """
        params = self._params
        causes = np.empty((2 * (len(kept) // params.detect_window + 2), 3), np.int64)
        count = _schedule(t_us, fates, params.detect_window, params.expiry_us, self._state, causes)
        reports = np.zeros(count, REPORT)
        reports["t_us"] = t_us[causes[:count, 0]]
        start = 0
        for report, (_, end, cause) in zip(reports, causes, strict=False):
            report["expired"] = cause != _ENDS
            if cause == _EXPIRES:
                continue
            self._collect(kept[start:end], is_landmark[start:end])
            report["label"] = labels[end - 1]
            if cause == _ENDS and report["label"] != params.background:
                _fill(report, locate(self._x, self._y, params), params)
            self._x = self._y = self._x[:0]
            start = end
        self._collect(kept[start:], is_landmark[start:])
        return causes[:count, 0], reports

    def _collect(self, kept: np.ndarray, is_landmark: np.ndarray) -> None:
        chosen = np.flatnonzero(is_landmark)
        self._x = np.concatenate([self._x, kept["x"][chosen]])
        self._y = np.concatenate([self._y, kept["y"][chosen]])


def _fill(report: np.void, place: Place | None, params: EventParams) -> None:
    """Write a place into a report, in the sensor's pixels."""
    if place is None:
        return
    scale, (left, top, width, height) = params.downscale, params.view
    report["found"], report["confidence"] = True, place.confidence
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
    votes: int,
    found: np.ndarray,
) -> None:
    plane_mask = np.uint8(landmarks.shape[3] - 1)
    for i in range(len(kept)):
        count = 0
        for tree in range(words.shape[1]):
            count += landmarks[tree, labels[i], words[i, tree], np.uint8(kept[i].p & plane_mask)]
        found[i] = count >= votes


@njit(cache=True, nogil=True)
def _schedule(
    t_us: np.ndarray,
    fates: np.ndarray,
    window: int,
    expiry_us: int,
    state: np.ndarray,
    causes: np.ndarray,
) -> int:
    """Fills `causes` with the input row, the kept events so far, and why there is a report."""
    if len(t_us) and not state[_STARTED]:
        state[_START_US], state[_STARTED] = t_us[0], 1
    window_end, start_us, stale = window - state[_KEPT], state[_START_US], state[_STALE]
    count = kept = 0
    for i in range(len(t_us)):
        kept += fates[i] == Fate.KEPT
        late = expiry_us != 0 and np.int32(t_us[i] - start_us) > expiry_us
        if kept == window_end:
            causes[count] = i, kept, _ENDS_STALE if stale or late else _ENDS
            count += 1
            window_end, start_us, stale = kept + window, t_us[i], 0
        elif late and not stale:
            causes[count] = i, kept, _EXPIRES
            count += 1
            stale = 1
    state[_KEPT], state[_START_US], state[_STALE] = window - (window_end - kept), start_us, stale
    return count
