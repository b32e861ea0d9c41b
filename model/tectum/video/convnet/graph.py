"""The float network as a graph of stages, each one trip through the accelerator's tiles.

Maps are numbered: the input is map 0, and stage `k` makes map `k + 1`.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tectum.errors import TectumError
from tectum.video.convnet.activations import Activation
from tectum.video.convnet.geometry import Geometry, Pair, Shape

# A result of up to so many values comes back as 32-bit totals. A larger one comes as int8.
MAX_TOTALS = 2**16


class Part(NamedTuple):
    """Some neighbouring channels of a map."""

    map: int
    start: int
    stop: int


# Parts side by side. So a concatenation, a split or a shuffle is no stage, but a way to read.
View = tuple[Part, ...]
Maps = Mapping[int, np.ndarray]


def gather(view: View, maps: Maps) -> np.ndarray:
    """The channels of `view`. They are the last axis of `maps`."""
    parts = [maps[part.map][..., part.start : part.stop] for part in view]
    return np.concatenate(parts, axis=-1) if len(parts) > 1 else parts[0]


def width_of(view: View) -> int:
    return sum(part.stop - part.start for part in view)


def unsupported(name: str, what: str, remedy: str) -> TectumError:
    return TectumError(f"Layer {name!r}: the accelerator cannot run {what}. {remedy}")


@dataclass(frozen=True, eq=False)
class Stage:
    """Convolution, pooling, activation. `weights` is (outputs, height, width, inputs of a group).

    A linear layer is a convolution whose kernel covers its input. A pooling, a scale or an
    activation that stands alone is a channelwise one of 1x1, and so is a sum of two `sources`,
    with a weight for each. A `gate` is a vector that multiplies the channels, in place of weights.
    `macs` counts the network's own multiply-adds a chip: none of those.
    """

    name: str
    geometry: Geometry
    sources: tuple[View, ...]
    weights: np.ndarray
    bias: np.ndarray
    macs: int = 0
    activation: Activation = field(default_factory=Activation)
    gate: View = ()

    @classmethod
    def carrying(cls, name: str, view: View, size: Pair) -> Stage:
        """A stage that passes its input on."""
        channels = width_of(view)
        geometry = Geometry((*size, channels), channels, groups=channels)
        return cls(name, geometry, (view,), np.ones((channels, 1, 1, 1)), np.zeros(channels))

    @property
    def joined(self) -> View:
        """All the sources side by side."""
        return sum(self.sources, ())

    @property
    def reads(self) -> set[int]:
        return {part.map for part in self.joined + self.gate}

    @property
    def passes_on(self) -> bool:
        """Whether its weights and its bias change nothing."""
        is_one = self.weights[0].size == 1 and (self.weights == 1).all() and not self.bias.any()
        return bool(is_one) and not (self.macs or self.gate)

    @property
    def only_picks(self) -> bool:
        """Whether each output is one of its inputs, or padding."""
        return self.passes_on and not (self.activation.formula or self.geometry.average)

    @property
    def fan_in(self) -> np.ndarray:
        """(outputs, inputs of a group): the channel of `joined` that each weight is for."""
        outputs, *_, inputs = self.weights.shape
        if len(self.sources) > 1:
            return np.arange(outputs)[:, None] + outputs * np.arange(inputs)
        group = np.arange(outputs) // (outputs // self.geometry.groups)
        return group[:, None] * inputs + np.arange(inputs)

    def windows(self, maps: Maps) -> np.ndarray:
        """(chips, rows, columns, kernel rows, kernel columns, channels) of float32 `maps`."""
        geometry, inputs = self.geometry, gather(self.joined, maps)
        if any(geometry.padding):
            top, left, bottom, right = geometry.padding
            sides = (0, 0), (top, bottom), (left, right), (0, 0)
            inputs = np.pad(inputs, sides, constant_values=-np.inf if geometry.pads_lowest else 0)
        down, across = geometry.dilation
        return _windows(inputs, geometry.window, geometry.stride)[:, :, :, ::down, ::across]

    def pooled_sums(self, maps: Maps) -> np.ndarray:
        """What the activation is given. `maps` are (chips, height, width, channels)."""
        geometry, windows = self.geometry, self.windows(maps)
        sums = (
            windows[:, :, :, 0, 0] * gather(self.gate, maps)
            if self.gate
            else self._convolve(windows)
        )
        if geometry.pooled:
            pools = _windows(sums, geometry.pool, geometry.pool_stride)
            sums = (pools.sum if geometry.average else pools.max)(axis=(3, 4))
            for rows, columns, count in geometry.regions():
                sums[:, rows.start : rows.stop, columns.start : columns.stop] /= count
        sums += self.bias
        for axis, times in enumerate(geometry.repeat, 1):
            sums = sums.repeat(times, axis) if times > 1 else sums
        return sums

    def _convolve(self, windows: np.ndarray) -> np.ndarray:
        geometry, weights = self.geometry, self.weights.transpose(1, 2, 3, 0)
        if geometry.is_channelwise:
            by_source = windows.reshape(*windows.shape[:5], *weights.shape[2:])
            return np.einsum("nyxijsc,ijsc->nyxc", by_source, np.ascontiguousarray(weights))
        groups = (np.split(each, geometry.groups, axis=-1) for each in (windows, weights))
        return np.concatenate([np.tensordot(x, w, 3) for x, w in zip(*groups, strict=True)], -1)


def _windows(maps: np.ndarray, window: Pair, stride: Pair) -> np.ndarray:
    """(chips, rows, columns, window rows, window columns, channels)."""
    view = sliding_window_view(maps, window, axis=(1, 2))[:, :: stride[0], :: stride[1]]
    return np.moveaxis(view, 3, 5)


@dataclass(frozen=True)
class Graph:
    """`results` are the maps that the host gets, end to end in one row for each chip."""

    input_shape: Shape
    stages: tuple[Stage, ...]
    results: tuple[int, ...]

    @cached_property
    def shapes(self) -> list[Shape]:
        return [self.input_shape, *(stage.geometry.output_shape for stage in self.stages)]

    @property
    def outputs(self) -> int:
        return sum(math.prod(self.shapes[result]) for result in self.results)

    @property
    def macs(self) -> int:
        return sum(stage.macs for stage in self.stages)

    @cached_property
    def last_readers(self) -> dict[int, int]:
        """For each map that a stage reads, the last map that is made of it."""
        return {read: made for made, stage in self.numbered() for read in stage.reads}

    def numbered(self) -> Iterator[tuple[int, Stage]]:
        """Each stage with the number of its map."""
        return enumerate(self.stages, 1)

    def gives_totals(self, made: int) -> bool:
        """Whether a map is left as totals, for the host to scale and to activate."""
        is_small = math.prod(self.shapes[made]) <= MAX_TOTALS
        is_even = not self.stages[made - 1].geometry.is_uneven
        return made not in self.last_readers and is_small and is_even

    def forget(self, maps: dict[int, Any], made: int) -> None:
        """Drop the maps that no stage after `made` reads."""
        for number in [each for each in maps if self.last_readers.get(each, 0) <= made]:
            del maps[number]

    def trace(self, inputs: np.ndarray) -> Iterator[np.ndarray]:
        """Each stage's outputs in turn."""
        maps = {0: inputs}
        for made, stage in self.numbered():
            maps[made] = stage.activation(stage.pooled_sums(maps))
            yield maps[made]
            self.forget(maps, made)

    def run(self, inputs: np.ndarray) -> Sequence[np.ndarray]:
        """The maps of `results`."""
        kept = {made: x for made, x in enumerate(self.trace(inputs), 1) if made in self.results}
        return [kept[result] for result in self.results]
