"""From trained parts to the integer model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tectum.events.model import EventModel
from tectum.events.params import EventParams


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


def quantise(weights: np.ndarray, bits: int) -> tuple[np.ndarray, np.ndarray]:
    """Integer weights, and the float ones on their scale. The last axis is the class.

    Adding to all classes of a bin changes no answer, so each bin is centred first. The scale
    is the one with the least squared error, which may clip a few.
    """
    centred = weights - (weights.max(-1, keepdims=True) + weights.min(-1, keepdims=True)) / 2
    top, offset = (1 << bits - 1) - 1, 0.25 * (weights.shape[-1] == 2)
    unclipped = top / max(float(np.abs(centred).max()), 1e-12)

    def rounded(scale: float) -> np.ndarray:
        # Two classes mirror each other. Rounded off centre, their difference takes every step.
        return np.clip(np.rint(centred * scale + offset), -top, top) - offset

    scales = unclipped * 1.2 ** np.arange(8)
    scale = min(scales, key=lambda scale: np.square(rounded(scale) / scale - centred).sum())
    return (rounded(scale) + offset).astype(np.int64), (centred * scale).astype(np.float32)
