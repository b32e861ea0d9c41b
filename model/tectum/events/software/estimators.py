"""The software presets as scikit-learn classifiers."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from tectum.events.recording import as_events
from tectum.events.software.model import SoftwareModel
from tectum.events.stream import Sensor
from tectum.events.training import train_arrays


class PcaRect(ClassifierMixin, TransformerMixin, BaseEstimator):
    """Preset `pca-rect`. `X` is a sequence of event arrays, as of Tectum, faery or tonic.

    The parameters are the preset's settings, and None leaves one to the preset. `sensor` is else
    the extent of the training events. `model_file_.save(path)` keeps the model for `tectum`.
    """

    _preset = "pca-rect"

    def __init__(
        self,
        *,
        grid: int | None = None,
        subsample: int | None = None,
        count_window: int | None = None,
        components: int | None = None,
        first_words: int | None = None,
        words: int | None = None,
        checks: int | None = None,
        pyramid: int | None = None,
        kernel: str | None = None,
        svm_cost: float | None = None,
        sensor: Sensor | None = None,
        random_state: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.grid = grid
        self.subsample = subsample
        self.count_window = count_window
        self.components = components
        self.first_words = first_words
        self.words = words
        self.checks = checks
        self.pyramid = pyramid
        self.kernel = kernel
        self.svm_cost = svm_cost
        self.sensor = sensor
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Sequence[np.ndarray], y: Sequence[object] | np.ndarray) -> Self:
        check_consistent_length(X, y)
        self.classes_, labels = np.unique(np.asarray(y), return_inverse=True)
        settings = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in self.get_params().items()
            if value is not None and name not in ("sensor", "random_state", "n_jobs")
        }
        self.model_file_ = train_arrays(
            X,
            labels,
            [str(name) for name in self.classes_],
            self._preset,
            sensor=self.sensor,
            seed=self.random_state,
            settings=settings,
            jobs=None if self.n_jobs == -1 else self.n_jobs or 1,
        )
        self.model_ = SoftwareModel.from_file(self.model_file_)
        return self

    def transform(self, X: Sequence[np.ndarray]) -> np.ndarray:
        """The kernel-mapped pyramid of each recording, at unit length."""
        return np.array(list(self._histograms(X)))

    def decision_function(self, X: Sequence[np.ndarray]) -> np.ndarray:
        scores = self._scores(X)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def predict(self, X: Sequence[np.ndarray]) -> np.ndarray:
        labels = self._scores(X).argmax(axis=1)
        return self.classes_[labels]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags

    def _scores(self, X: Sequence[np.ndarray]) -> np.ndarray:
        return np.array([row @ self.model_.weights for row in self._histograms(X)])

    def _histograms(self, X: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
        check_is_fitted(self)
        for recording in X:
            row = self.model_.pyramid.histogram(as_events(recording))
            yield row / max(float(np.linalg.norm(row)), 1)


class VpcaRect(PcaRect):
    """Preset `vpca-rect`: as `PcaRect`, but a first codebook picks cells in the place of PCA."""

    _preset = "vpca-rect"
