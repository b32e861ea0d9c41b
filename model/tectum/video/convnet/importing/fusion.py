"""Joins each scale, activation, padding and small max-pool to the stage beside it."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from tectum.video.convnet.geometry import Geometry
from tectum.video.convnet.graph import Part, Stage, View

# A larger pool leaves so few pixels that tiles would idle during the convolution.
_MOST_FUSED_POOL = 16


def fuse(stages: Sequence[Stage], wanted: Sequence[View]) -> tuple[list[Stage], list[View]]:
    """The stages that lead to the `wanted` views, and those views. Maps are numbered anew."""
    kept = _needed(dict(enumerate(stages, 1)), wanted)
    readers = Counter(part.map for view in wanted for part in view)
    readers.update(number for stage in kept.values() for number in stage.reads)
    for made in list(kept):
        stage = kept[made]
        source = stage.joined[0].map
        is_alone = source and readers[source] == 1 and _reads_whole(stage, source, kept[source])
        if is_alone and (joined := _joined(kept[source], stage)):
            kept[made] = joined
            del kept[source]
    return renumbered(kept, wanted)


def _reads_whole(stage: Stage, number: int, maker: Stage) -> bool:
    return stage.sources == ((Part(number, 0, maker.geometry.channels),),) and not stage.gate


def is_pointwise(stage: Stage) -> bool:
    """Whether it only scales, offsets and activates each channel."""
    shape = stage.geometry.input_shape
    return stage.geometry == Geometry(shape, shape[2], groups=shape[2]) and not stage.macs


def renumbered(
    stages: dict[int, Stage], wanted: Sequence[View], source: int = 0
) -> tuple[list[Stage], list[View]]:
    """`stages` and `wanted` with their maps numbered in order, from `source` as the input."""
    numbers = {old: new for new, old in enumerate([source, *stages])}

    def moved(view: View) -> View:
        return tuple(part._replace(map=numbers[part.map]) for part in view)

    anew = [
        replace(x, sources=tuple(map(moved, x.sources)), gate=moved(x.gate))
        for x in stages.values()
    ]
    return anew, list(map(moved, wanted))


def _needed(stages: dict[int, Stage], wanted: Iterable[View]) -> dict[int, Stage]:
    needed = {part.map for view in wanted for part in view}
    for made in reversed(stages):
        if made in needed:
            needed |= stages[made].reads
    return {made: stage for made, stage in stages.items() if made in needed}


def _joined(first: Stage, second: Stage) -> Stage | None:
    early, late = first.geometry, second.geometry
    is_linear = not first.activation.formula
    if first.only_picks and not early.pooled and early.repeat == (1, 1):
        return _padded(first, second)
    if early.is_uneven:
        return None
    if is_pointwise(second) and second.passes_on:
        return replace(first, activation=first.activation.then(second.activation))
    if is_pointwise(second) and is_linear and not (early.pooled or first.gate):
        gain = second.weights.ravel()
        weights, bias = first.weights * gain[:, None, None, None], first.bias * gain + second.bias
        return replace(first, weights=weights, bias=bias)
    # A maximum moves ahead of a rising activation, so that the mapper sees fewer values.
    is_apart = all(np.less_equal(late.pool, late.pool_stride)) and not any(late.padding)
    is_small = late.pooled and not late.average and math.prod(late.pool) <= _MOST_FUSED_POOL
    if is_small and is_apart and first.macs and not early.pooled and first.activation.rising:
        return replace(first, geometry=replace(early, pool=late.pool, pool_stride=late.pool_stride))
    return None


def _padded(first: Stage, second: Stage) -> Stage | None:
    """`second` with the padding that is all that `first` does, if both pad with the same."""
    early, late = first.geometry, second.geometry
    padding = tuple(np.add(early.padding, late.padding).tolist())
    is_maximum = late.pooled and not late.average and not second.macs
    if not is_maximum if early.pads_lowest else late.pads_lowest:
        return None
    ignored = padding if early.pads_lowest else late.ignored
    geometry = replace(late, input_shape=early.input_shape, padding=padding, ignored=ignored)
    return replace(second, geometry=geometry, sources=first.sources)
