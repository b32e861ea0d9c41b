"""An engine's answers as the rows of a table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tectum.events.answers import REPORT, Answers, Fate
from tectum.files.tables import Labels

_PLACE = ("x", "y")
_BOX = ("box_x", "box_y", "box_w", "box_h")
REPORT_COLUMNS = ("t_us", "label", "status", *_PLACE, *_BOX, "confidence", "track")
_STATUSES = ("nothing", "found", "expired")


class OneTrack:
    """PCA-RECT sees one object. Its track lasts while each report finds the same class."""

    def __init__(self) -> None:
        self._label, self._tracks = -1, 0

    def number(self, reports: np.ndarray) -> None:
        if len(reports):
            labels = np.where(reports["found"], reports["label"].astype(int), -1)
            begins = reports["found"] & (np.diff(labels, prepend=self._label) != 0)
            reports["track"] = self._tracks + np.cumsum(begins)
            self._label, self._tracks = labels[-1], int(reports["track"][-1])


def event_rows(events: np.ndarray, answers: Answers, classes: Sequence[str]) -> dict[str, Any]:
    kept = events.compress(answers.fates == Fate.KEPT)
    return {
        **{name: kept[name] for name in ("t_us", "x", "y", "p")},
        **{f"word{tree or ''}": words for tree, words in enumerate(answers.words.T)},
        "label": Labels(answers.labels, classes),
        "landmark": answers.is_landmark.astype(np.uint8),
    }


def report_rows(reports: np.ndarray, classes: Sequence[str]) -> dict[str, Any]:
    found, expired, boxed = reports["found"], reports["expired"], reports["box_w"] > 0
    return {
        "t_us": reports["t_us"],
        "label": Labels(np.where(expired, -1, reports["label"].astype(int)), classes),
        "status": Labels(found + 2 * expired, _STATUSES),
        **{name: np.where(found, reports[name], np.nan) for name in _PLACE},
        **{name: np.where(boxed, reports[name], np.nan) for name in _BOX},
        "confidence": np.where(boxed, np.round(reports["confidence"] / 256, 3), np.nan),
        "track": np.where(found, reports["track"], np.nan),
    }


def last_row(t_us: int, label: int, classes: Sequence[str]) -> dict[str, Any]:
    """The class that leads at the end, which a recording shorter than a window needs."""
    report = np.zeros(1, REPORT)
    report["t_us"], report["label"] = t_us, label
    return report_rows(report, classes) | {"status": ["end"]}
