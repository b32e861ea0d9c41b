"""The exact integer model: the CPU back end, and the golden model of the RTL."""

from typing import NamedTuple

import numpy as np

from tectum.events.count_matrix import CountMatrix
from tectum.events.detector import Detector, find_landmarks
from tectum.events.filters import Filters
from tectum.events.histogram import Gains, bins_of
from tectum.events.model import EventModel
from tectum.events.svm import FreeRunningSvm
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
        self._count_matrix = CountMatrix(params)
        self._gains = Gains(params)
        self._svm = FreeRunningSvm(params, model.svm_weights, model.bias)
        self._detector = Detector(params)

    @property
    def scores(self) -> np.ndarray:
        """Each class's score now. Before any event is kept, they are the biases."""
        return self._svm.scores.copy()

    def __call__(self, events: np.ndarray) -> Answers:
        model, params = self._model, self._model.params
        fates, kept = self._filters(events)
        words = self._count_matrix.words(kept, model.forest)
        bins = bins_of(kept, words, params)
        labels, checks = self._svm(bins, self._gains(bins), check=self._check)
        is_landmark = find_landmarks(kept, words, labels, model.landmarks, params.votes)
        rows, reports = self._detector(events["t_us"], fates, kept, labels, is_landmark)
        return Answers(fates, words, labels, is_landmark, rows, reports, checks)
