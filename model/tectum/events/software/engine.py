"""A software model over a stream, with an answer at every event as the exact engine gives."""

import numpy as np
from numba import njit

from tectum.events.answers import Answers
from tectum.events.software.model import SoftwareModel
from tectum.events.software.pyramid import KERNELS
from tectum.events.stages.count_matrix import CountMatrix
from tectum.events.stages.detector import Detector
from tectum.events.stages.filters import Filters
from tectum.events.stages.windows import Windows


class SoftwareEngine:
    """One stream through a model, from reset. Give it the stream in chunks of any size."""

    def __init__(self, model: SoftwareModel) -> None:
        params, pyramid = model.params, model.pyramid
        self._model = model
        self._filters = Filters(params)
        self._count_matrix = CountMatrix(params)
        self._windows = Windows(params)
        self._detector = Detector(params)
        self._counts = np.zeros(pyramid.columns, np.int32)
        self._window = np.empty((0, pyramid.levels), np.int64)
        self.scores = np.zeros(params.classes)

    def __call__(self, events: np.ndarray) -> Answers:
        model, pyramid = self._model, self._model.pyramid
        window, power = model.params.class_window, KERNELS[pyramid.kernel]
        fates, kept = self._filters(events)
        words = pyramid.descriptor.words(kept, self._count_matrix)
        columns = np.concatenate([self._window, pyramid.columns_of(kept, words)])
        self._window = columns[-window:]
        labels = np.empty(len(kept), np.uint8)
        gains = np.diff(np.arange(min(len(columns), window) + 1) ** power)
        _run(columns, window, self._counts, gains, model.weights, self.scores, labels)
        is_landmark = model.landmarks[labels, words]
        endings = self._windows(events["t_us"], fates)
        reports = self._detector(events["t_us"], endings, kept, labels, is_landmark)
        return Answers(fates, words[:, None], labels, is_landmark, endings.rows, reports)


@njit(cache=True, nogil=True)
def _run(
    columns: np.ndarray,
    window: int,
    counts: np.ndarray,
    gains: np.ndarray,
    weights: np.ndarray,
    scores: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Equation 12 under a kernel map: a count rising from h adds `gains[h]` times its weight."""
    first = len(columns) - len(labels)
    for i in range(first, len(columns)):
        for level in range(columns.shape[1]):
            if i >= window:
                column = columns[i - window, level]
                counts[column] -= 1
                for k in range(len(scores)):
                    scores[k] -= gains[counts[column]] * weights[column, k]
            column = columns[i, level]
            for k in range(len(scores)):
                scores[k] += gains[counts[column]] * weights[column, k]
            counts[column] += 1
        labels[i - first] = scores.argmax()
