"""From trained parts to the integer model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tectum.events.model import EventModel
from tectum.events.params import EventParams
from tectum.events.training.linear_svm import quantise


def assemble(
    params: EventParams,
    classes: Sequence[str],
    trees: Sequence[np.ndarray],
    weights: np.ndarray,
    landmarks: np.ndarray,
    mask: np.ndarray | None,
    notes: dict[str, Any],
) -> EventModel:
    integers, floats = quantise(weights.reshape(params.trees, params.bins, -1), params.weight_bits)
    # The smallest bias there is: it makes the answer "nothing here" until an event is kept.
    bias = (np.arange(params.classes) == params.background).astype(np.int64)
    return EventModel(
        params,
        tuple(classes),
        tuple(trees),
        integers,
        bias,
        landmarks,
        mask,
        notes,
        floats,
        bias.astype(np.float32),
    )
