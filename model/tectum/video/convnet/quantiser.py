"""From a float graph and sample chips to the integer network."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tectum.errors import TectumError
from tectum.integers import divide_up
from tectum.video.convnet.activations import Activation
from tectum.video.convnet.arithmetic import (
    KNOTS,
    MAX_BIAS,
    MAX_LEVEL,
    MAX_PRODUCT,
    SEGMENT_LEVELS,
    SEGMENTS,
    STRAIGHT_LEVELS,
    chords,
    fixed_point,
    mapper_outputs,
    straight_segments,
)
from tectum.video.convnet.calibration.ranges import HEADROOM, Coding, choose_coding, fixed_zeros
from tectum.video.convnet.calibration.rounding import round_weights
from tectum.video.convnet.exact import IntegerStage
from tectum.video.convnet.graph import Graph, Maps, Stage, gather, unsupported
from tectum.video.convnet.network import Network, check_chips

_MOST_CHIPS = 512
# Of the largest map, over all the chips that are calibrated on, and over those worked on at once.
_MOST_VALUES, _CHUNK_VALUES = 40_000_000, 1_000_000
_SAMPLE_WINDOWS = 4096
# The mapper's range ends where its output has less than so many steps left to move.
_STILL_STEPS = 0.25


class _Mapping(NamedTuple):
    """From a stage's sums to its outputs. Level 0 lies at `centre`."""

    coding: Coding
    level_scale: np.ndarray
    centre: float
    segments: np.ndarray


def calibration_count(graph: Graph) -> int:
    """The most chips that `quantise` uses."""
    return min(max(_MOST_VALUES // max(map(math.prod, graph.shapes)), 2), _MOST_CHIPS)


def quantise(
    graph: Graph, chips: np.ndarray, input_scale: float = 1 / 64, input_zero: int = 0
) -> Network:
    """Calibrate on int8 `chips`, which stand for `(chips - input_zero) * input_scale`.

    Weights get a scale for each output channel, and each map a `Coding`. Each bias then takes up
    the mean error that rounding has caused in its channel so far.
    """
    check_chips(chips, graph.input_shape)
    if not len(chips):
        raise TectumError("There are no chips to calibrate on. Give a few hundred real ones.")
    zeros, stages = fixed_zeros(graph), []
    codings = {0: Coding(np.full(graph.input_shape[2], input_scale), input_zero)}
    # The float network's maps, and beside them what the integer one's stand for.
    floats = {0: codings[0].floats(chips[:: divide_up(len(chips), calibration_count(graph))])}
    rounded = dict(floats)
    for made, stage in graph.numbered():
        wanted = _sums(stage, floats)
        floats[made] = stage.activation(wanted)
        if not np.isfinite(floats[made]).all():
            raise TectumError(
                f"Layer {stage.name!r} gives values that are not finite. Train it again."
            )
        mapping = _inherited(stage, codings, zeros.get(made)) or _mapping(
            stage.activation, wanted, floats[made], zeros.get(made)
        )
        if graph.gives_totals(made):
            mapping = mapping._replace(centre=0.0)
        integer, sums = _integer_stage(stage, codings, mapping, wanted, rounded)
        stages.append(integer)
        codings[made], rounded[made] = mapping.coding, _mapped(sums, mapping)
        for maps in floats, rounded:
            graph.forget(maps, made)
    return Network(graph, tuple(stages), input_scale, input_zero)


def _sums(stage: Stage, maps: Maps) -> np.ndarray:
    count, shape = len(maps[stage.joined[0].map]), stage.geometry.output_shape
    size = max(_CHUNK_VALUES // max(math.prod(shape), math.prod(stage.geometry.input_shape)), 1)
    sums = np.empty((count, *shape), np.float32)
    for some in (slice(start, start + size) for start in range(0, count, size)):
        sums[some] = stage.pooled_sums({number: maps[number][some] for number in stage.reads})
    return sums


def _sample_inputs(stage: Stage, maps: Maps, scale: np.ndarray) -> np.ndarray:
    """Some of the windows that the stage multiplies its weights by, in steps of their `scale`."""
    windows = stage.windows(maps)
    places = np.random.default_rng(0).permutation(math.prod(windows.shape[:3]))[:_SAMPLE_WINDOWS]
    return windows[np.unravel_index(places, windows.shape[:3])] / scale.astype(np.float32)


def _mapped(sums: np.ndarray, mapping: _Mapping) -> np.ndarray:
    """What the outputs for `sums` stand for. It uses them up."""
    steps = mapper_outputs(mapping.segments).astype(np.float32) - mapping.coding.zero
    gain, scale = (x.astype(np.float32) for x in (1 / mapping.level_scale, mapping.coding.scale))
    for chip in sums:
        levels = ((chip - mapping.centre) * gain + (MAX_LEVEL + 1.5)).clip(0, len(steps) - 1)
        np.multiply(steps.take(levels.astype(np.intp)), scale, out=chip)
    return sums


def _straight(coding: Coding, is_rectified: bool = False) -> _Mapping:
    segments = straight_segments(coding.zero, is_rectified)
    return _Mapping(coding, coding.scale / STRAIGHT_LEVELS, 0.0, segments)


def _inherited(stage: Stage, codings: Mapping[int, Coding], zero: int | None) -> _Mapping | None:
    """A stage that only picks among its inputs keeps their steps, and so adds no error."""
    zeros = {codings[number].zero for number in stage.reads} | {zero} - {None}
    if stage.only_picks and len(zeros) == 1:
        scale = gather(stage.joined, {number: codings[number].scale for number in stage.reads})
        return _straight(Coding(scale, codings[stage.joined[0].map].zero))
    return None


def _mapping(
    activation: Activation, sums: np.ndarray, outputs: np.ndarray, zero: int | None
) -> _Mapping:
    if activation.only_clips:
        # One straight table serves channels of any scale, if the ends of int8 do the clipping.
        (low, high), coding = activation.limits, choose_coding(outputs, zero, by_channel=True)
        below, above = 128 + coding.zero, 127 - coding.zero
        widest = min(high / max(above, 1e-9), -low / max(below, 1e-9) if low else np.inf)
        if coding.scale.max() <= HEADROOM * widest:
            return _straight(coding._replace(scale=np.minimum(coding.scale, widest)), not low)
    coding = choose_coding(outputs, zero, by_channel=False)

    def steps(x: np.ndarray) -> np.ndarray:
        return activation(x) / coding.scale[0] + coding.zero

    reach = 4 * float(np.abs(sums).max()) or 1.0
    grid = np.linspace(-reach, reach, 2**14)
    moves = steps(grid).clip(-128, 127)
    first = int(np.argmax(np.abs(moves - moves[0]) > _STILL_STEPS))
    last = len(grid) - 1 - int(np.argmax(np.abs(moves[::-1] - moves[-1]) > _STILL_STEPS))
    low, high = grid[max(first - 1, 0)], grid[min(last + 1, len(grid) - 1)]
    # Many functions have a kink at 0, so a knot falls there.
    width = (high - low) / (SEGMENTS - 1)
    centre, level_scale = (math.floor(low / width) + SEGMENTS // 2) * width, width / SEGMENT_LEVELS
    segments = chords(steps(centre + KNOTS * level_scale))
    return _Mapping(coding, np.array([level_scale]), float(centre), segments)


def _integer_stage(
    stage: Stage,
    codings: Mapping[int, Coding],
    mapping: _Mapping,
    wanted: np.ndarray,
    rounded: Maps,
) -> tuple[IntegerStage, np.ndarray]:
    """The stage, and what its totals stand for on the `rounded` maps."""
    geometry = stage.geometry
    if stage.weights[0].size * geometry.summed * MAX_PRODUCT > MAX_BIAS:
        what = f"a sum of more than {MAX_BIAS // MAX_PRODUCT} products"
        raise unsupported(stage.name, what, "Pool or narrow the layer before it.")
    scales = {number: codings[number].scale for number in stage.reads}
    zeros = {number: np.full(len(scales[number]), codings[number].zero) for number in stage.reads}
    input_scale, input_zero = (
        gather(stage.joined, x)[stage.fan_in][:, None, None] for x in (scales, zeros)
    )
    if stage.gate:
        weights, step = (
            np.zeros_like(stage.weights, np.int8),
            input_scale.ravel() * gather(stage.gate, scales),
        )
    else:
        # A channel whose weights have died away must still be able to hold its bias.
        least = 4 * np.abs(stage.bias - mapping.centre) * geometry.summed / MAX_BIAS
        is_dense = geometry.groups == 1 and not geometry.is_channelwise
        inputs = _sample_inputs(stage, rounded, input_scale[0]) if is_dense else None
        weights, step = round_weights(stage.weights * input_scale, least, inputs)
    as_floats = (weights * step[:, None, None, None] / input_scale).astype(np.float32)
    sums, bias = _sums(replace(stage, weights=as_floats), rounded), stage.bias.astype(float)
    if not (stage.only_picks or geometry.is_uneven):
        error = wanted.mean((0, 1, 2), np.float64) - sums.mean((0, 1, 2), np.float64)
        sums, bias = np.add(sums, error.astype(np.float32), out=sums), bias + error

    total_scale = step / geometry.summed
    bias = (bias - mapping.centre) / total_scale - geometry.summed * (weights * input_zero).sum(
        (1, 2, 3)
    )
    integer = IntegerStage(
        weights,
        np.rint(bias.clip(-MAX_BIAS, MAX_BIAS)).astype(np.int32),
        *fixed_point(total_scale / mapping.level_scale),
        mapping.segments,
        total_scale,
        mapping.coding.scale,
        pad=-128 if geometry.pads_lowest else codings[stage.joined[0].map].zero,
        zero=mapping.coding.zero,
    )
    return integer, sums
