"""The integers of one stage. `arithmetic` states what they compute."""

from dataclasses import dataclass

import numpy as np

from tectum.video.convnet.arithmetic import STRAIGHT_LEVELS, fixed_point, straight_segments


@dataclass(frozen=True, eq=False)
class IntegerStage:
    """`weights` is int8 in the shape of the float ones, and `segments` rows of (base, slope).

    `total_scale` is the float value of one step of each channel's total, and `output_scale` that
    of one step of its outputs, from `zero`. The integers depend on none of the three.
    `pad` is the input's byte in the padding.
    """

    weights: np.ndarray
    bias: np.ndarray
    multiplier: np.ndarray
    shift: np.ndarray
    segments: np.ndarray
    total_scale: np.ndarray
    output_scale: np.ndarray
    pad: int = 0
    zero: int = 0

    @classmethod
    def copying(cls, weights: np.ndarray) -> IntegerStage:
        """Gives the bytes that `weights` of 0 and 1 pick, unchanged."""
        ones = np.ones(len(weights))
        scaling = fixed_point(STRAIGHT_LEVELS * ones)
        bias = np.zeros(len(weights), np.int32)
        return cls(weights.astype(np.int8), bias, *scaling, straight_segments(0), ones, ones)

    def scaling(self, summed: int, counted: int) -> tuple[np.ndarray, np.ndarray]:
        """The multipliers and shifts where an average counts only some of its values."""
        if counted == summed:
            return self.multiplier, self.shift
        return fixed_point(np.ldexp(self.multiplier * summed / counted, -self.shift))
