"""What an engine makes of events: a fate and a class for each, and now and then a report."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from tectum_firmware.scene.reporter import REPORT

__all__ = ["REPORT", "Answers", "Fate"]


class Fate(IntEnum):
    """What became of an input row."""

    KEPT = 0
    FILTERED = 1  # by a noise filter, the hot-pixel mask or the crop
    DROPPED = 2  # it lies outside the sensor
    TICK = 3


class Answers(NamedTuple):
    """What the engine makes of some input rows."""

    fates: np.ndarray  # a `Fate` for each row
    words: np.ndarray  # by kept event and tree
    labels: np.ndarray  # the class that leads after each kept event
    is_landmark: np.ndarray  # for each kept event
    report_rows: np.ndarray  # the rows that cause a report
    reports: np.ndarray  # `REPORT`s
    checks: np.ndarray | None = None  # the fold of the scores after each kept event

    @classmethod
    def of_frames(
        cls, fates: np.ndarray, rows: np.ndarray, reports: np.ndarray, scores: np.ndarray
    ) -> Answers:
        """Preset `scene`'s. No event has a word, and all have the class that leads after them."""
        kept = int(np.count_nonzero(fates == Fate.KEPT))
        labels, words = np.full(kept, scores.argmax(), np.uint8), np.zeros((kept, 0), np.uint16)
        return cls(fates, words, labels, np.ones(kept, np.bool_), rows, reports)

    @property
    def forgotten(self) -> int | None:
        """How many of the kept events came before the last expiry, if there was one."""
        rows = self.report_rows[self.reports["expired"]]
        return int(np.count_nonzero(self.fates[: rows[-1]] == Fate.KEPT)) if len(rows) else None
