"""Seeded models of any shape, for checking the engine where no trained model would go."""

import numpy as np

from tectum.events.count_matrix import CountMatrix, Forest
from tectum.events.filters import Filters
from tectum.events.histogram import bins_of, last_histogram
from tectum.events.kd_tree import Levels, from_levels
from tectum.events.model import EventModel
from tectum.events.params import EventParams
from tectum.events.patterns import busy_stream


def random_model(params: EventParams, seed: int = 0) -> EventModel:
    """Most thresholds are low, so that every branch is taken.

    The classes score alike on `busy_stream`, so that the lead changes.
    """
    random = np.random.default_rng(seed)
    nodes, limit = 1 << params.depth, 1 << params.weight_bits - 1
    levels = [
        Levels(
            *random.integers(-4, 4, (2, nodes)),
            random.integers(0, 2, nodes),
            random.choice([0, 0, 0, 1, 1, 2, 3, 6, 7, 14, 15, 62, 63], nodes),
            random.integers(0, params.words, nodes),
        )
        for _ in range(params.trees)
    ]
    trees = tuple(map(from_levels, levels))
    kept = Filters(params)(busy_stream(params, 3000))[1]
    bins = bins_of(kept, CountMatrix(params).words(kept, Forest.of(trees, params)), params)
    usual = last_histogram(bins, params)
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
