"""The integer formats and the one rounding rule, shared by the model and the gateware.

Activations are int8, and weights lie in -127..127. A stage computes

    total = pool(sum of weight * activation) + bias
    level = clip(round_shift(total * multiplier, shift)), to LEVEL_BITS
    output = clip(round_shift(base + slope * low bits of level, MAPPER_SHIFT)), to int8

where the high bits of `level` choose `base` and `slope`. A small result stays `total`.
"""

from typing import Any

import numpy as np

MAX_WEIGHT = 127
MAX_PRODUCT = 128 * MAX_WEIGHT
TOTAL_BITS = 32
# A bias and an accumulator each stay below this, so that their sum fits TOTAL_BITS.
MAX_BIAS = 2 ** (TOTAL_BITS - 2) - 1
MULTIPLIER_BITS = 15
MAX_SHIFT = 48
LEVEL_BITS = 12
MAX_LEVEL = 2 ** (LEVEL_BITS - 1) - 1
SEGMENT_BITS = 6
SEGMENTS = 2**SEGMENT_BITS
SEGMENT_LEVELS = 2 ** (LEVEL_BITS - SEGMENT_BITS)
MAPPER_SHIFT = 8
# The levels at which segments meet.
KNOTS = (np.arange(SEGMENTS + 1) - SEGMENTS // 2) * SEGMENT_LEVELS
# So many levels an output step let the levels reach all of int8 from any zero.
STRAIGHT_LEVELS = 8


def round_shift(value: Any, shift: Any) -> Any:
    """`value / 2**shift` to the nearest integer. A half goes up, towards plus infinity."""
    return ((value >> (shift - 1)) + 1) >> 1


def mapper_outputs(segments: np.ndarray) -> np.ndarray:
    """The output for every level, lowest first, from `segments` rows of (base, slope)."""
    base, slope = segments.astype(np.int64).T
    lines = base[:, None] + slope[:, None] * np.arange(SEGMENT_LEVELS)
    return np.clip(round_shift(lines.ravel(), MAPPER_SHIFT), -128, 127).astype(np.int8)


def fixed_point(ratios: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Multipliers and shifts, such that `multiplier / 2**shift` is nearest to each ratio."""
    shift = np.clip(MULTIPLIER_BITS - np.frexp(ratios)[1], 1, MAX_SHIFT)
    multiplier = np.minimum(np.rint(np.ldexp(ratios, shift)), 2**MULTIPLIER_BITS - 1)
    return multiplier.astype(np.int32), shift.astype(np.int32)


def chords(knots: np.ndarray) -> np.ndarray:
    """Rows of (base, slope) that join the outputs at the levels `KNOTS`."""
    # Knots may lie outside int8, so that a chord stays true up to where the output clips.
    knots = np.clip(knots, -255, 255) * 2**MAPPER_SHIFT
    return np.rint(np.column_stack([knots[:-1], np.diff(knots) / SEGMENT_LEVELS])).astype(np.int32)


def straight_segments(zero: int, is_rectified: bool = False) -> np.ndarray:
    """The table of a stage that only clips: an output step for each `STRAIGHT_LEVELS`."""
    return chords(zero + (KNOTS.clip(0) if is_rectified else KNOTS) / STRAIGHT_LEVELS)
