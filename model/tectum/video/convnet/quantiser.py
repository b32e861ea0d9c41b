"""From a float graph and sample chips to the integer network."""

from dataclasses import replace

import numpy as np

from tectum.errors import TectumError
from tectum.integers import divide_up
from tectum.video.convnet.activations import Activation
from tectum.video.convnet.arithmetic import (
    MAPPER_SHIFT,
    MAX_BIAS,
    MAX_LEVEL,
    MAX_PRODUCT,
    MAX_SHIFT,
    MAX_WEIGHT,
    MULTIPLIER_BITS,
    SEGMENT_LEVELS,
    SEGMENTS,
)
from tectum.video.convnet.exact import IntegerStage
from tectum.video.convnet.graph import Graph, Stage
from tectum.video.convnet.layers import unsupported
from tectum.video.convnet.network import Network, check_chips, chunks

_MAX_CHIPS = 512
_RANGE_SAMPLES = 100_000
# Chips to come will pass the samples' range now and then.
_HEADROOM = 1.1


def quantise(graph: Graph, chips: np.ndarray, input_scale: float = 1 / 64) -> Network:
    """Calibrate on int8 `chips`, which stand for `chips * input_scale`.

    Weights get a scale for each output channel, and activations one for each stage. Each bias
    then takes up the mean error that rounding has caused in its channel so far.
    """
    check_chips(chips, graph.input_shape)
    if not len(chips):
        raise TectumError("There are no chips to calibrate on. Give a few hundred real ones.")
    maps = chips[:: divide_up(len(chips), _MAX_CHIPS)]
    floats, scale = maps * np.float32(input_scale), input_scale
    stages = []
    for stage in graph.stages:
        wanted = np.concatenate([stage.pooled_sums(chunk) for chunk in chunks(floats)])
        floats = stage.activation(wanted)
        integer = _quantise_stage(stage, scale, wanted, floats)
        totals = np.concatenate([integer.totals(chunk) for chunk in chunks(maps)])
        bias = wanted.mean((0, 1, 2), np.float64) / integer.total_scale - totals.mean((0, 1, 2))
        integer = replace(integer, bias=np.rint(bias.clip(-MAX_BIAS, MAX_BIAS)).astype(np.int32))
        stages.append(integer)
        maps, scale = integer.activate(totals + integer.bias), integer.output_scale.item()
    return Network(graph, tuple(stages), input_scale)


def _quantise_stage(
    stage: Stage, input_scale: float, sums: np.ndarray, outputs: np.ndarray
) -> IntegerStage:
    """The stage with a bias of 0."""
    if np.count_nonzero(stage.weights[0]) * stage.geometry.summed * MAX_PRODUCT > MAX_BIAS:
        raise unsupported(
            stage.name,
            f"a sum of more than {MAX_BIAS // MAX_PRODUCT} products",
            "Pool or narrow the layer before it.",
        )
    step = input_scale / stage.geometry.summed
    # A channel whose weights have died away must still be able to hold its bias.
    peaks = np.abs(stage.weights).max((1, 2, 3)).astype(np.float64)
    weight_scale = np.maximum(peaks / MAX_WEIGHT, 2 * np.abs(stage.bias) / (step * MAX_BIAS))
    weight_scale[weight_scale == 0] = 1
    weights = np.rint(stage.weights / weight_scale[:, None, None, None]).astype(np.int8)

    output_scale = _output_scale(outputs)
    if stage.activation.only_clips:
        reach = 128 * output_scale
    else:
        reach = min(_HEADROOM * float(np.abs(sums).max()) or 1.0, stage.activation.reach)
    level_scale = reach / (MAX_LEVEL + 1)
    total_scale = weight_scale * step
    return IntegerStage(
        stage.geometry,
        weights,
        np.zeros(len(weights), np.int32),
        *_fixed_point(total_scale / level_scale),
        _segments(stage.activation, level_scale, output_scale),
        total_scale,
        np.array([output_scale]),
    )


def _output_scale(outputs: np.ndarray) -> float:
    """The step with the least squared error, between rounding finely and clipping rarely."""
    magnitudes = np.abs(outputs).ravel()
    peak = float(magnitudes.max()) or 1.0
    if len(magnitudes) > _RANGE_SAMPLES:
        magnitudes = np.random.default_rng(0).choice(magnitudes, _RANGE_SAMPLES)
    steps = np.geomspace(peak / 8, peak, 25) / 127
    errors = [
        np.square(np.minimum(np.rint(magnitudes / step), 127) * step - magnitudes).sum()
        for step in steps
    ]
    return min(_HEADROOM * float(steps[np.argmin(errors)]), peak / 127)


def _fixed_point(ratios: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Multipliers and shifts, such that `multiplier / 2**shift` is nearest to each ratio."""
    shift = np.clip(MULTIPLIER_BITS - np.frexp(ratios)[1], 1, MAX_SHIFT)
    multiplier = np.minimum(np.rint(np.ldexp(ratios, shift)), 2**MULTIPLIER_BITS - 1)
    return multiplier.astype(np.int32), shift.astype(np.int32)


def _segments(activation: Activation, level_scale: float, output_scale: float) -> np.ndarray:
    """Rows of (base, slope): the chords of `activation`."""
    levels = (np.arange(SEGMENTS + 1) - SEGMENTS // 2) * SEGMENT_LEVELS
    # Knots may lie outside int8, so that a chord stays true up to where the output clips.
    knots = np.clip(activation(levels * level_scale) / output_scale, -255, 255) * 2**MAPPER_SHIFT
    return np.rint(np.column_stack([knots[:-1], np.diff(knots) / SEGMENT_LEVELS])).astype(np.int32)
