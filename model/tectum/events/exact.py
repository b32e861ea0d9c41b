"""The exact integer model: the CPU back end, and the golden model of the RTL."""

import numpy as np

from tectum.events.answers import Answers
from tectum.events.model import EventModel
from tectum.events.stages.count_matrix import CountMatrix
from tectum.events.stages.detector import Detector, find_landmarks
from tectum.events.stages.filters import Filters
from tectum.events.stages.histogram import Gains, bins_of
from tectum.events.stages.svm import FreeRunningSvm, margins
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
        lasts = endings.kept[~endings.expired] - 1
        runs: list[tuple[np.ndarray, ...]] = []
        for run in endings.runs(kept):
            if runs:
                self._restart()
            runs.append(self._classify(run, lasts[lasts < len(run)]))
            lasts = lasts[lasts >= len(run)] - len(run)
        joined = map(np.concatenate, zip(*runs, strict=True)) if runs[1:] else runs[0]
        words, labels, checks, scores = joined
        is_landmark = find_landmarks(kept, words, labels, model.landmarks, model.params.votes)
        leads = margins(scores, model.params).tolist()
        reports = self._detector(t_us, endings, kept, labels, is_landmark, leads)
        checked = checks if self._check else None
        return Answers(fates, words, labels, is_landmark, endings.rows, reports, checked)

    def _restart(self) -> None:
        """Forget every event that could bear on a later class."""
        model = self._model
        self._count_matrix = CountMatrix(model.params)
        self._gains = Gains(model.params)
        self._svm = FreeRunningSvm(model.params, model.svm_weights, model.bias)

    def _classify(self, kept: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, ...]:
        words = self._count_matrix.words(kept, self._model.forest)
        bins = bins_of(kept, words, self._model.params)
        return words, *self._svm(bins, self._gains(bins), stops, check=self._check)
