import numpy as np
from sklearn.svm import LinearSVC

from tectum.events.training.fpga_model import quantise
from tectum.events.training.histograms import Histograms, pack
from tectum.events.training.linear_svm import cross_validate, fit_svm


def histograms(count, seed, signal=0.12):
    """Counts that are much alike, as real ones are, and a little different by class."""
    rates = 30 * np.exp(signal * np.random.default_rng(0).normal(size=(3, 60)))
    labels = np.arange(count) % 3
    dense = np.random.default_rng(seed).poisson(rates[labels]).astype(float)
    rows = [pack(row) for row in dense]
    starts = np.cumsum([0, *map(len, rows)])
    folds = np.arange(count) * 3 // count
    return dense, Histograms(60, starts, np.concatenate(rows), labels, folds, labels >= 0)


def test_it_is_as_accurate_as_scikit_learns_svm():
    (dense, rows), (unseen, test) = histograms(300, 1, 0.07), histograms(3000, 2, 0.07)
    mean, spread = dense.mean(axis=0), np.sqrt(dense.var(axis=0).sum())
    peer = LinearSVC(C=1).fit((dense - mean) / spread, rows.labels)
    ours = ((unseen @ fit_svm(rows, 3, 1.0, 0)).argmax(axis=1) == test.labels).mean()
    assert 0.8 < peer.score((unseen - mean) / spread, test.labels) < ours + 0.02


def test_validation_never_sees_its_own_fold():
    assert cross_validate(histograms(90, 1)[1], 3, 100.0, 0, range(3)).accuracy > 0.9
    _, noise = histograms(45, 1, signal=0)
    assert cross_validate(noise, 3, 100.0, 0, range(3)).accuracy < 0.6


def test_rounding_keeps_the_differences_between_classes():
    random = np.random.default_rng(0)
    weights = random.normal(size=(1, 500, 4)) + 100 * random.normal(size=(1, 500, 1))
    integers, floats = quantise(weights, 6)
    assert np.abs(integers).max() == 31 and np.abs(integers - floats).mean() < 0.3
    assert np.corrcoef(np.diff(integers).ravel(), np.diff(weights).ravel())[0, 1] > 0.998
