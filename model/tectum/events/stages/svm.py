"""The free-running SVM (equation 12) and its arg-max."""

import numpy as np
from numba import njit, uint64

from tectum.events.params import CHECK_BITS, EventParams

# With more classes, several passes in vectors are quicker than one in scalars.
_FEW_CLASSES = 12


class FreeRunningSvm:
    """Class scores over the last `params.class_window` events. The lowest class wins a tie."""

    def __init__(self, params: EventParams, weights: np.ndarray, bias: np.ndarray) -> None:
        self._params = params
        self._weights = weights
        self.scores = bias.astype(np.int64)
        self._few = (0,) * (len(bias) if len(bias) <= _FEW_CLASSES else 0)
        # Until the window is full, what leaves it has no gain.
        self._bins = np.zeros((params.class_window, params.trees), np.uint32)
        self._gains = np.zeros((params.class_window, params.trees), np.uint8)

    def __call__(
        self, bins: np.ndarray, gains: np.ndarray, stops: np.ndarray, *, check: bool = False
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The class that leads after each event and, only with `check`, the fold of its scores.

        Then all scores after each of the events whose rising indices are `stops`.
        """
        events = len(bins)
        bins, gains = np.concatenate([self._bins, bins]), np.concatenate([self._gains, gains])
        self._bins, self._gains = bins[events:].copy(), gains[events:].copy()
        labels = np.empty(events, np.uint8)
        mixed = np.empty(events if check else 0, np.int64)
        at_stops = np.empty((len(stops), len(self.scores)), np.int64)
        stops = np.append(stops, events).astype(np.uint64)
        _run(bins, gains, self._weights, self.scores, self._few, labels, mixed, stops, at_stops)
        return labels, _fold(mixed, self._params.term_bits) if check else labels[:0], at_stops


def margins(scores: np.ndarray, params: EventParams) -> np.ndarray:
    """How far the best class leads the second, in each row of `scores`."""
    ranked = np.sort(scores >> params.margin_shift)
    return ranked[..., -1] - ranked[..., -2]


def _fold(mixed: np.ndarray, bits: int) -> np.ndarray:
    """The exclusive or of the low `bits` bits, in groups as wide as the check."""
    mixed = mixed & (1 << bits) - 1
    groups = [mixed >> shift for shift in range(0, bits, CHECK_BITS)]
    return (np.bitwise_xor.reduce(groups) & (1 << CHECK_BITS) - 1).astype(np.uint8)


@njit(cache=True, nogil=True)
def _run(
    bins: np.ndarray,
    gains: np.ndarray,
    weights: np.ndarray,
    scores: np.ndarray,
    few: tuple[int, ...],
    labels: np.ndarray,
    mixed: np.ndarray,
    stops: np.ndarray,
    at_stops: np.ndarray,
) -> None:
    """`few` is as long as the classes are many, or empty. That length is known when this is
    compiled, so their loop is unrolled.
    """
    window = uint64(len(bins) - len(labels))
    trees, classes = uint64(weights.shape[0]), uint64(len(few) or weights.shape[2])
    stopped, stop = 0, stops[0]
    for i in range(uint64(len(labels))):
        best, label = np.int64(-(2**63)), uint64(0)
        for tree in range(trees):
            entering, gain = bins[i + window, tree], np.int64(gains[i + window, tree])
            leaving, loss = bins[i, tree], np.int64(gains[i, tree])
            best = np.int64(-(2**63))
            for k in range(classes):
                score = scores[k] + gain * weights[tree, entering, k]
                score -= loss * weights[tree, leaving, k]
                scores[k] = score
                if len(few):
                    label = k if score > best else label
                best = max(best, score)
        if not len(few):
            label = classes
            for k in range(classes):
                label = min(label, k if scores[k] == best else classes)
        labels[i] = label
        if i == stop:
            for k in range(classes):
                at_stops[stopped, k] = scores[k]
            stopped += 1
            stop = stops[stopped]
        if len(mixed):
            mixed[i] = 0
            for k in range(classes):
                mixed[i] ^= scores[k]
