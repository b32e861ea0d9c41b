"""The presets as scikit-learn classifiers. `X` is a sequence of event arrays, or of paths.

They are users of the front door, like any other program.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted

import tectum
from tectum.boards import DEFAULT_BOARD
from tectum.events.recording import Events, recording_of
from tectum.events.software.model import SoftwareModel
from tectum.events.stream import Sensor


class _Classifier(ClassifierMixin, BaseEstimator):
    """`sensor` is by default the training events' extent. `model_file_` is the trained model."""

    sensor: Sensor | None
    random_state: int
    n_jobs: int | None

    def fit(self, X: Sequence[Events], y: Sequence[object] | np.ndarray) -> Self:
        check_consistent_length(X, y)
        self.classes_ = np.unique(np.asarray(y))
        jobs = None if self.n_jobs == -1 else self.n_jobs or 1
        self.model_file_ = tectum.events.train(
            X, y, sensor=self.sensor, seed=self.random_state, jobs=jobs, **self._options()
        )
        return self

    def decision_function(self, X: Sequence[Events]) -> np.ndarray:
        check_is_fitted(self)
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Sequence[Events]) -> np.ndarray:
        check_is_fitted(self)
        return self.classes_[self._scores(X).argmax(axis=1)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags

    def _scores(self, X: Sequence[Events]) -> np.ndarray:
        return self.model_file_.scores(X)

    def _options(self) -> dict[str, Any]:
        raise NotImplementedError


class FpgaClassifier(_Classifier):
    """Preset `default` or `paper-fpga`, which answers exactly as `board` would.

    `settings` pins what `--set` does, so a grid search takes a list of such dictionaries.
    """

    def __init__(
        self,
        preset: str = "default",
        *,
        settings: dict[str, Any] | None = None,
        board: str = DEFAULT_BOARD,
        sensor: Sensor | None = None,
        random_state: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.preset, self.settings, self.board = preset, settings, board
        self.sensor, self.random_state, self.n_jobs = sensor, random_state, n_jobs

    def _options(self) -> dict[str, Any]:
        return {"preset": self.preset, "settings": self.settings, "board": self.board}


class PcaRect(TransformerMixin, _Classifier):
    """Preset `pca-rect`. The parameters are its settings, and None leaves one to the preset."""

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
        self.grid, self.subsample, self.count_window = grid, subsample, count_window
        self.components, self.first_words, self.words = components, first_words, words
        self.checks, self.pyramid, self.kernel, self.svm_cost = checks, pyramid, kernel, svm_cost
        self.sensor, self.random_state, self.n_jobs = sensor, random_state, n_jobs

    @property
    def model_(self) -> SoftwareModel:
        return SoftwareModel.from_file(self.model_file_)

    def transform(self, X: Sequence[Events]) -> np.ndarray:
        """The kernel-mapped pyramid of each recording, at unit length."""
        check_is_fitted(self)
        return np.array(list(self._histograms(X)))

    def _scores(self, X: Sequence[Events]) -> np.ndarray:
        weights = self.model_.weights
        return np.array([row @ weights for row in self._histograms(X)])

    def _histograms(self, X: Sequence[Events]) -> Iterator[np.ndarray]:
        pyramid = self.model_.pyramid
        for recording in X:
            row = pyramid.histogram(recording_of(recording).read())
            yield row / max(float(np.linalg.norm(row)), 1)

    def _options(self) -> dict[str, Any]:
        settings = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in self.get_params().items()
            if value is not None and name not in ("sensor", "random_state", "n_jobs")
        }
        return {"preset": self._preset, "settings": settings}


class VpcaRect(PcaRect):
    """Preset `vpca-rect`: as `PcaRect`, but a first codebook picks cells in the place of PCA."""

    _preset = "vpca-rect"
