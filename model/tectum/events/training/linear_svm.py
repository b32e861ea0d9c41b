"""A linear SVM for each class against the rest, by dual coordinate descent (Hsieh et al. 2008).

It has no intercept, so the class that leads does not depend on how full the window is.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numba import float32, njit, uint32

from tectum.events.training.histograms import MAX_VALUE, VALUE_BITS, Histograms
from tectum.parallel import spread

_TOLERANCE = 0.05
_MAX_EPOCHS = 40
# Rows this far beyond the margin rest until the others have settled.
_RESTING_MARGIN = 0.15
_SHARPNESS = 6
_SHARED_LEFT = 0.05


class Validation(NamedTuple):
    """`loss` is the error rate with a soft edge, so that it still falls when none is wrong."""

    loss: float
    accuracy: float

    @classmethod
    def of(cls, margins_by_fold: list[np.ndarray]) -> Validation:
        pooled = np.concatenate(margins_by_fold)
        pooled /= max(np.abs(pooled).mean(), 1e-12)
        loss = (1 - np.tanh(_SHARPNESS / 2 * pooled)).mean() / 2
        return cls(float(loss), float((pooled > 0).mean()))


class _Space(NamedTuple):
    """The inner product of two rows is that under `metric`, less the product of their `shared`.

    Histograms are much alike. Unless most of what they share is taken out, every step moves all
    scores at once and the descent takes hundreds of epochs. It folds back into the weights.
    """

    scales: np.ndarray  # by row
    metric: np.ndarray  # by column
    shared: np.ndarray  # by row: its product with `common`
    common: np.ndarray  # by column
    lengths: np.ndarray  # by row: its inner product with itself

    @classmethod
    def of(cls, rows: Histograms, chosen: np.ndarray, whiten: float) -> _Space:
        metric = np.ones(rows.columns, np.float32)
        scales = _unit_scales(rows.starts, rows.entries, metric)
        sums, energy = _moments(rows.starts, rows.entries, scales, chosen, rows.columns)
        if whiten:
            metric[:] = (energy / max(energy.mean(), 1e-12) + 1e-2) ** -whiten
            scales = _unit_scales(rows.starts, rows.entries, metric)
        common = (metric * sums / max(np.sqrt(metric @ sums**2), 1e-12)).astype(np.float32)
        shared = scales * _scores(rows.starts, rows.entries, np.arange(len(scales)), common)
        alike = max(np.square(shared[chosen]).mean(), 1e-6)
        apart = max(1 - alike, 1e-3)
        removed = float(np.sqrt(max(1 - _SHARED_LEFT * apart / alike, 0)))
        own = np.maximum(1 - np.square(removed * shared), 0)
        # What is left has unit length on average, so that one cost suits all data.
        gain = apart**-0.5
        return cls(gain * scales, metric, gain * removed * shared, removed * common, own / apart)


def fit_svm(
    rows: Histograms,
    classes: int,
    cost: float,
    seed: int,
    *,
    whiten: float = 0,
    without_fold: int | None = None,
    task: str | None = None,
) -> np.ndarray:
    """Weights by column and class, for the squared hinge loss on rows of unit length.

    `whiten` from 0 to 1 shrinks the busy columns, which would otherwise drown the rest.
    """
    chosen = np.flatnonzero(rows.folds != without_fold)
    space = _Space.of(rows, chosen, whiten)
    cost *= rows.original.mean()
    jobs = [
        (rows.starts, rows.entries, *space, rows.labels == label, chosen, cost, seed)
        for label in (range(classes) if classes > 2 else [1])
    ]
    weights = list(spread(_solve, jobs, task, local=True))
    return np.column_stack(weights if classes > 2 else [-weights[0], weights[0]])


def scores(rows: Histograms, weights: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """By `chosen` row, at unit length, and class."""
    scales = _unit_scales(rows.starts, rows.entries, np.ones(rows.columns, np.float32))
    by_class = [_scores(rows.starts, rows.entries, chosen, column) for column in weights.T.copy()]
    return np.column_stack(by_class) * scales[chosen, None]


def margins(rows: Histograms, weights: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """How far the true class of each `chosen` row leads the best other one."""
    scored = scores(rows, weights, chosen)
    is_true = np.arange(weights.shape[1]) == rows.labels[chosen, None]
    return scored[is_true] - np.where(is_true, -np.inf, scored).max(axis=1)


def held_out_margins(
    rows: Histograms, classes: int, cost: float, seed: int, fold: int, whiten: float = 0
) -> np.ndarray:
    """Those of the original rows of `fold`, under an SVM that has seen none of that fold."""
    weights = fit_svm(rows, classes, cost, seed, whiten=whiten, without_fold=fold)
    return margins(rows, weights, np.flatnonzero((rows.folds == fold) & rows.original))


def cross_validate(
    rows: Histograms, classes: int, cost: float, seed: int, folds: Iterable[int], whiten: float = 0
) -> Validation:
    return Validation.of([held_out_margins(rows, classes, cost, seed, f, whiten) for f in folds])


@njit(inline="always")
def _split(entry: int) -> tuple[int, float]:
    return uint32(entry >> uint32(VALUE_BITS)), float32(np.int32(entry & uint32(MAX_VALUE)))


@njit(cache=True, nogil=True, fastmath=True)
def _dot(row: np.ndarray, weights: np.ndarray) -> float:
    total = float32(0)
    for i in range(len(row)):
        column, value = _split(row[i])
        total += weights[column] * value
    return total


@njit(cache=True, nogil=True)
def _scores(
    starts: np.ndarray, entries: np.ndarray, chosen: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    scores = np.empty(len(chosen))
    for i, row in enumerate(chosen):
        scores[i] = _dot(entries[starts[row] : starts[row + 1]], weights)
    return scores


@njit(cache=True, nogil=True, fastmath=True)
def _unit_scales(starts: np.ndarray, entries: np.ndarray, metric: np.ndarray) -> np.ndarray:
    scales = np.zeros(len(starts) - 1)
    for row in range(len(scales)):
        own, total = entries[starts[row] : starts[row + 1]], float32(0)
        for i in range(len(own)):
            column, value = _split(own[i])
            total += metric[column] * value * value
        scales[row] = total**-0.5 if total else 0
    return scales


@njit(cache=True, nogil=True)
def _moments(
    starts: np.ndarray, entries: np.ndarray, scales: np.ndarray, chosen: np.ndarray, columns: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's sum, and its sum of squares."""
    moments = np.zeros((columns, 2), np.float32)
    for row in chosen:
        for entry in entries[starts[row] : starts[row + 1]]:
            column, value = _split(entry)
            value *= float32(scales[row])
            moments[column, 0] += value
            moments[column, 1] += value * value
    return moments[:, 0], moments[:, 1]


@njit(cache=True, nogil=True)
def _solve(
    starts: np.ndarray,
    entries: np.ndarray,
    scales: np.ndarray,
    metric: np.ndarray,
    shared: np.ndarray,
    common: np.ndarray,
    lengths: np.ndarray,
    positive: np.ndarray,
    chosen: np.ndarray,
    cost: float,
    seed: int,
) -> np.ndarray:
    np.random.seed(seed)  # noqa: NPY002  (Numba's own generator, one for each thread)
    weights, duals = np.zeros(len(metric), np.float32), np.zeros(len(scales))
    ridge, along_common = 0.5 / cost, 0.0
    order, awake = chosen.copy(), len(chosen)
    for epoch in range(_MAX_EPOCHS):
        everyone, visits = awake == len(order), awake
        awake, squares, moved = 0, 0.0, 0
        for visit in range(visits):
            drawn = np.random.randint(visit, visits)  # noqa: NPY002
            row, order[drawn] = order[drawn], order[visit]
            order[visit] = row
            own = entries[starts[row] : starts[row + 1]]
            sign, curvature = 1 if positive[row] else -1, lengths[row] + ridge
            score = scales[row] * _dot(own, weights) - shared[row] * along_common
            gradient = sign * score - 1 + ridge * duals[row]
            change = max(-gradient / curvature, -duals[row])
            if change:
                duals[row] += change
                squares, moved = squares + (change * curvature) ** 2, moved + 1
                along_common += sign * change * shared[row]
                step = float32(sign * change * scales[row])
                for i in range(len(own)):
                    column, value = _split(own[i])
                    weights[column] += step * value * metric[column]
            if duals[row] or gradient < _RESTING_MARGIN:
                order[visit], order[awake] = order[awake], row
                awake += 1
        settled = squares <= moved * _TOLERANCE**2
        if settled and everyone:
            break
        if settled or epoch % 8 == 2:
            awake = len(order)
    return weights - float32(along_common) * common
