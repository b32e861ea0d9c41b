"""The exact integer model: the CPU back end, and the golden model of the RTL."""

import numpy as np

from tectum.events.answers import Answers
from tectum.events.model import EventModel
from tectum.events.stages.count_matrix import CountMatrix
from tectum.events.stages.detector import Detector, find_landmarks
from tectum.events.stages.filters import Filters
from tectum.events.stages.histogram import Gains, bins_of
from tectum.events.stages.svm import FreeRunningSvm
from tectum.events.stages.windows import Windows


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
