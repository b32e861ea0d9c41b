"""Cuts each stage into passes that fit the buffers, and chooses how many tiles each one uses."""

from dataclasses import dataclass

import numpy as np

from tectum.errors import TectumError
from tectum.integers import divide_up
from tectum.video.convnet.params import (
    BURST_BYTES,
    BURST_WORDS,
    LANES,
    WORD_BYTES,
    ConvnetParams,
)
from tectum.video.convnet.placement.walk import Walk

# Weights arrive in whole bursts, which may reach so many steps past a pass's own.
_BURST_STEPS = divide_up(BURST_WORDS, LANES)
# Passes are tuned for a batch of this size, or the largest that the memory holds.
_USUAL_CHIPS = 32


@dataclass(frozen=True)
class Pass:
    """Some groups of one stage's channels, over every chip, `tiles` output pixels a round."""

    stage: int
    walk: Walk
    groups: range
    tiles: int

    @property
    def weight_steps(self) -> int:
        return len(self.groups) * self.walk.window_steps

    @property
    def round_cycles(self) -> int:
        return len(self.groups) * (self.walk.group_cycles + self.walk.pause_cycles(self.tiles))


def check_buffers(walk: Walk, params: ConvnetParams) -> None:
    """Refuse a stage of which not even one pixel and one group fit."""
    if walk.window_steps > params.weight_steps - _BURST_STEPS:
        raise TectumError(
            f"each output has {walk.window_steps * LANES} weights, padding included, and the "
            f"weight buffer holds {(params.weight_steps - _BURST_STEPS) * LANES}. "
            "Pool or narrow the layer before it."
        )
    if walk.span_bytes > params.line_bytes - BURST_BYTES:
        raise TectumError(
            f"the input rows under one output take {walk.span_bytes} bytes, and the line buffer "
            f"holds {params.line_bytes - BURST_BYTES}. Pool or narrow the layer before it."
        )


def tile(stage: int, walk: Walk, params: ConvnetParams, max_chips: int) -> list[Pass]:
    choices = [
        _split(stage, walk, tiles, params)
        for tiles in range(1, min(params.tiles, params.output_words // 2) + 1)
        if _footprint(walk, tiles, max_chips) <= params.line_bytes - BURST_BYTES
    ]
    chips = min(max_chips, _USUAL_CHIPS)
    return min(choices, key=lambda passes: len(passes) * _rough_cycles(passes[0], params, chips))


def _footprint(walk: Walk, tiles: int, max_chips: int) -> int:
    """The most bytes that a round reads from. Rounds repeat after `tiles` chips."""
    starts, ends = walk.rounds(tiles, min(tiles, max_chips))
    return max(int((ends - starts).max()), walk.span_bytes)


def _split(stage: int, walk: Walk, tiles: int, params: ConvnetParams) -> list[Pass]:
    """A stage too large for the weight buffer takes half of it, while the other half fills."""
    steps = params.weight_steps - _BURST_STEPS
    if walk.groups * walk.window_steps > steps:
        steps //= 2
    most = min(max(steps // walk.window_steps, 1), params.output_words // (2 * tiles))
    size = divide_up(walk.groups, divide_up(walk.groups, most))
    return [
        Pass(stage, walk, range(first, min(first + size, walk.groups)), tiles)
        for first in range(0, walk.groups, size)
    ]


def _rough_cycles(one: Pass, params: ConvnetParams, chips: int) -> int:
    """A round waits for whatever of its input had no room, or no time, to arrive ahead of it."""
    starts, ends = one.walk.rounds(one.tiles, chips)
    fresh = np.diff(ends)
    crowded = np.clip(ends[1:] - starts[:-1] - params.line_bytes, 0, None)
    late = np.maximum(crowded // WORD_BYTES, fresh // WORD_BYTES - one.round_cycles)
    return int((ends[0] - starts[0]) // WORD_BYTES + len(starts) * one.round_cycles + late.sum())
