"""The float network as a chain of stages, each one trip through the accelerator's tiles."""

from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tectum.video.convnet.activations import Activation
from tectum.video.convnet.layers import NO_PADDING, Padding, Pair, Shape


@dataclass(frozen=True)
class Geometry:
    """Which inputs make each output of a convolution and the pooling behind it."""

    input_shape: Shape
    channels: int
    kernel: Pair = (1, 1)
    stride: Pair = (1, 1)
    padding: Padding = NO_PADDING
    pool: Pair = (1, 1)
    pool_stride: Pair = (1, 1)
    average: bool = False

    @property
    def padded(self) -> Pair:
        top, left, bottom, right = self.padding
        return self.input_shape[0] + top + bottom, self.input_shape[1] + left + right

    @property
    def convolved(self) -> Pair:
        return _positions(self.padded, self.kernel, self.stride)

    @property
    def output_shape(self) -> Shape:
        return *_positions(self.convolved, self.pool, self.pool_stride), self.channels

    @property
    def pooled(self) -> bool:
        return (self.pool, self.pool_stride) != ((1, 1), (1, 1))

    @property
    def summed(self) -> int:
        """How many convolution results add up in one accumulator."""
        return self.pool[0] * self.pool[1] if self.average else 1

    def pad(self, maps: np.ndarray) -> np.ndarray:
        top, left, bottom, right = self.padding
        if not any(self.padding):
            return maps
        return np.pad(maps, ((0, 0), (top, bottom), (left, right), (0, 0)))


def _positions(size: Pair, window: Pair, stride: Pair) -> Pair:
    return (size[0] - window[0]) // stride[0] + 1, (size[1] - window[1]) // stride[1] + 1


def _windows(maps: np.ndarray, window: Pair, stride: Pair) -> np.ndarray:
    """(chips, rows, columns, window rows, window columns, channels)."""
    view = sliding_window_view(maps, window, axis=(1, 2))[:, :: stride[0], :: stride[1]]
    return np.moveaxis(view, 3, 5)


@dataclass(frozen=True, eq=False)
class Stage:
    """Convolution, pooling, activation. `weights` is (outputs, height, width, inputs).

    A linear layer is a convolution whose kernel covers its input. A pooling or an activation that
    stands alone has identity weights. `macs` counts the useful multiply-adds a chip: not those.
    """

    name: str
    geometry: Geometry
    weights: np.ndarray
    bias: np.ndarray
    macs: int
    activation: Activation = field(default_factory=Activation)

    def pooled_sums(self, maps: np.ndarray) -> np.ndarray:
        """What the activation is given, for float32 `maps` (chips, height, width, channels)."""
        geometry = self.geometry
        windows = _windows(geometry.pad(maps), geometry.kernel, geometry.stride)
        sums = np.tensordot(windows, self.weights.transpose(1, 2, 3, 0), 3)
        pools = _windows(sums, geometry.pool, geometry.pool_stride)
        return (pools.mean if geometry.average else pools.max)(axis=(3, 4)) + self.bias


@dataclass(frozen=True)
class Graph:
    stages: tuple[Stage, ...]

    @property
    def input_shape(self) -> Shape:
        return self.stages[0].geometry.input_shape

    @property
    def outputs(self) -> int:
        return self.stages[-1].geometry.channels

    @property
    def macs(self) -> int:
        return sum(stage.macs for stage in self.stages)

    def trace(self, maps: np.ndarray) -> list[np.ndarray]:
        """Each stage's values before its activation."""
        traced = []
        for stage in self.stages:
            traced.append(stage.pooled_sums(maps))
            maps = stage.activation(traced[-1])
        return traced
