"""The exact integer model: the CPU back end, and the golden model of the RTL."""

from typing import NamedTuple

import numpy as np

from tectum.events.count_matrix import CountMatrix
from tectum.events.detector import Detector, find_landmarks
from tectum.events.filters import Filters
from tectum.events.histogram import Gains, bins_of
from tectum.events.model import EventModel
from tectum.events.svm import FreeRunningSvm
from tectum.events.windows import Windows
from tectum.events.words import RESULT, Fate


class Answers(NamedTuple):
    """What the engine makes of some input rows."""

    fates: np.ndarray  # a `Fate` for each row
    words: np.ndarray  # by kept event and tree
    labels: np.ndarray  # the class that leads after each kept event
    is_landmark: np.ndarray  # for each kept event
    report_rows: np.ndarray  # the rows that cause a report
    reports: np.ndarray  # `REPORT`s
    checks: np.ndarray | None = None  # the fold of the scores after each kept event

    @property
    def forgotten(self) -> int | None:
        """How many of the kept events came before the last expiry, if there was one."""
        rows = self.report_rows[self.reports["expired"]]
        return int(np.count_nonzero(self.fates[: rows[-1]] == Fate.KEPT)) if len(rows) else None

    def result_words(self) -> np.ndarray:
        """The `RESULT` word of each row. Needs `checks`."""
        fields = {f"word{tree}": words for tree, words in enumerate(self.words.T)}
        fields |= {"label": self.labels, "landmark": self.is_landmark, "check": self.checks}
        results = RESULT.pack(fate=self.fates.astype(np.uint64))
        results[self.fates == Fate.KEPT] |= RESULT.pack(
            **{name: values.astype(np.uint64) for name, values in fields.items()}
        )
        results[self.report_rows] |= RESULT.pack(reports=1)
        return results


class ExactEngine:
    """One stream through a model, from reset. Give it the stream in chunks of any size."""

    def __init__(self, model: EventModel, *, check: bool = False) -> None:
        self._model, self._check, params = model, check, model.params
        self._filters = Filters(params, model.hot_pixels)
        self._windows = Windows(params)
        self._detector = Detector(params)
        self._restart()

    @property
    def scores(self) -> np.ndarray:
        """Each class's score now. After a reset or an expiry, they start from the biases."""
        return self._svm.scores.copy()

    def __call__(self, events: np.ndarray) -> Answers:
        model, t_us = self._model, events["t_us"]
        fates, kept = self._filters(events)
        endings = self._windows(t_us, fates)
        first, *later = endings.runs(kept)
        runs = [self._classify(first)]
        for run in later:
            self._restart()
            runs.append(self._classify(run))
        words, labels, checks = map(np.concatenate, zip(*runs, strict=True)) if later else runs[0]
        is_landmark = find_landmarks(kept, words, labels, model.landmarks, model.params.votes)
        reports = self._detector(t_us, endings, kept, labels, is_landmark)
        checked = checks if self._check else None
        return Answers(fates, words, labels, is_landmark, endings.rows, reports, checked)

    def _restart(self) -> None:
        """Forget every event that could bear on a later class."""
        model = self._model
        self._count_matrix = CountMatrix(model.params)
        self._gains = Gains(model.params)
        self._svm = FreeRunningSvm(model.params, model.svm_weights, model.bias)

    def _classify(self, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        words = self._count_matrix.words(kept, self._model.forest)
        bins = bins_of(kept, words, self._model.params)
        return words, *self._svm(bins, self._gains(bins), check=self._check)
