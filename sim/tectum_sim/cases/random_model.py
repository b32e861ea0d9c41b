"""Seeded models of any shape, for checking the engine where no trained model would go."""

import numpy as np

from tectum.events.fpga.patterns import busy_stream
from tectum.events.model import EventModel
from tectum.events.params import EventParams
from tectum.events.stages.count_matrix import CountMatrix, Forest
from tectum.events.stages.filters import Filters
from tectum.events.stages.histogram import bins_of, last_histogram
from tectum.events.stages.kd_tree import MAX_THRESHOLD, Levels, from_levels

_SIDE = 8


def random_model(params: EventParams, seed: int = 0) -> EventModel:
    """On a `busy_stream`, its trees take both sides of their branches and its lead changes."""
    random = np.random.default_rng(seed)
    kept = Filters(params)(busy_stream(params, 3000))[1]
    patches = CountMatrix(params).patches(kept, np.arange(len(kept)), _SIDE)
    trees = tuple(_random_tree(patches, params, random) for _ in range(params.trees))

    bins = bins_of(kept, CountMatrix(params).words(kept, Forest.of(trees, params)), params)
    usual, limit = last_histogram(bins, params), 1 << params.weight_bits - 1
    weights = random.integers(-limit, limit, (params.trees, params.bins, params.classes))
    weights -= np.rint(np.tensordot(usual / usual.sum(), weights, 2)).astype(np.int64)
    return EventModel(
        params,
        tuple(map(str, range(params.classes))),
        trees,
        np.clip(weights, -limit, limit - 1),
        random.integers(-limit, limit, params.classes),
        random.random((params.trees, params.classes, params.words, params.planes)) < 0.5,
        random.random(params.field[::-1]) < 0.05 if params.hot_pixel_mask else None,
    )


def _random_tree(
    patches: np.ndarray, params: EventParams, random: np.random.Generator
) -> np.ndarray:
    """Each node's threshold is at or just under the count of some patch that reaches it."""
    size = 1 << params.depth
    dx, dy = random.integers(-_SIDE // 2, _SIDE // 2, (2, size))
    other_plane, threshold = random.integers(0, 2, (2, size))
    highest = min(MAX_THRESHOLD, (1 << params.count_bits) - 2)
    rows, node = np.arange(len(patches)), np.ones(len(patches), np.intp)
    for _ in range(params.depth):
        at = other_plane[node] % params.planes, dy[node] + _SIDE // 2, dx[node] + _SIDE // 2
        counts, order = patches[rows, *at].astype(int), random.permutation(rows)
        threshold[node[order]] = np.clip(counts[order] - order % 2, 0, highest)
        node = 2 * node + (counts > threshold[node])
    words = random.permutation(size) % params.words
    return from_levels(Levels(dx, dy, other_plane, threshold, words))
