"""Makes a stage of each layer. `fusion` joins them afterwards."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tectum.errors import TectumError
from tectum.video.convnet.activations import Activation
from tectum.video.convnet.geometry import Geometry, Padding, Pair
from tectum.video.convnet.graph import Stage
from tectum.video.convnet.importing.tensors import HostOnly, Tensor

# Eight channels of a larger pool would crowd the smallest line buffer.
_MOST_POOL_PIXELS = 1500
# A clip that cuts no more than this share off a range is left out.
_CLIP_TOLERANCE = 0.005


class Builder:
    """Each method adds stages, and returns the last one's map in the form of its input."""

    def __init__(self) -> None:
        self.stages: list[Stage] = []
        # What is known of the range of each map.
        self._limits = [(-np.inf, np.inf)]

    def _add(
        self, stage: Stage, like: Tensor, limits: tuple[float, float] = (-np.inf, np.inf)
    ) -> Tensor:
        if not (np.isfinite(stage.weights).all() and np.isfinite(stage.bias).all()):
            raise TectumError(
                f"Layer {stage.name!r} has weights that are not finite. Train it again."
            )
        weights, bias = (np.ascontiguousarray(x, np.float32) for x in (stage.weights, stage.bias))
        self.stages.append(replace(stage, weights=weights, bias=bias))
        self._limits.append(limits)
        return Tensor.of_map(
            len(self.stages), stage.geometry.output_shape, like.shape, like.channels_last
        )

    def _limits_of(self, source: Tensor) -> tuple[float, float]:
        lows, highs = zip(*(self._limits[part.map] for part in source.view), strict=True)
        return min(lows), max(highs)

    def convolve(
        self, name: str, source: Tensor, weights: np.ndarray, bias: Any, **walk: Any
    ) -> Tensor:
        """`weights` is (outputs, height, width, inputs of a group). `walk` is of `Geometry`."""
        geometry = Geometry(source.map_shape, len(weights), weights.shape[1:3], **walk)
        bias = np.broadcast_to(0 if bias is None else np.ravel(bias), len(weights))
        macs = math.prod(geometry.convolved) * weights.size
        return self._add(Stage(name, geometry, (source.view,), weights, bias, macs), source)

    def weigh(
        self, name: str, sources: Sequence[Tensor], gains: Sequence[Any], offset: Any = 0
    ) -> Tensor:
        """The sum of `sources`, each times its gain. Those may be one for each channel."""
        stage, channels = _carrier(name, sources[0]), len(sources[0].channels)
        weights = np.column_stack([np.broadcast_to(gain, channels) for gain in gains])
        stage = replace(
            stage, sources=tuple(each.view for each in sources), weights=weights[:, None, None]
        )
        return self._add(replace(stage, bias=stage.bias + offset), sources[0])

    def activate(self, name: str, source: Tensor, activation: Activation) -> Tensor:
        if not activation.is_finite:
            raise HostOnly("a function that is not finite everywhere")
        if line := activation.line:
            return self.weigh(name, [source], line[:1], line[1])
        (low, high), (least, most) = activation.limits, self._limits_of(source)
        slack = _CLIP_TOLERANCE * (most - least) if most - least < np.inf else 0
        if activation.only_clips and low - slack <= least and most <= high + slack:
            return source
        return self._add(
            replace(_carrier(name, source), activation=activation), source, (low, high)
        )

    def gate(self, name: str, source: Tensor, gate: Tensor) -> Tensor:
        return self._add(replace(_carrier(name, source), gate=gate.view), source)

    def carry(self, name: str, source: Tensor, **walk: Any) -> Tensor:
        """Pad, pool or repeat. `walk` is of `Geometry`."""
        stage, (low, high) = _carrier(name, source), self._limits_of(source)
        stage = replace(stage, geometry=replace(stage.geometry, **walk))
        return self._add(stage, source, (min(low, 0), max(high, 0)))

    def pool(
        self,
        name: str,
        source: Tensor,
        average: bool,
        size: Pair,
        stride: Pair,
        padding: Padding,
        ignored: Padding,
    ) -> Tensor:
        """A large pool goes along the rows first, which leaves short rows to pool across."""
        is_large = math.prod(size) > _MOST_POOL_PIXELS and min(size) > 1
        for axes in ({1}, {0}) if is_large else ({0, 1},):
            given = {"pool": size, "pool_stride": stride, "padding": padding, "ignored": ignored}
            walk = {
                key: tuple(
                    x if at % 2 in axes else int(len(values) == 2) for at, x in enumerate(values)
                )
                for key, values in given.items()
            }
            source = self.carry(name, source, average=average, **walk)
        return source


def _carrier(name: str, source: Tensor) -> Stage:
    return Stage.carrying(name, source.view, source.size)
