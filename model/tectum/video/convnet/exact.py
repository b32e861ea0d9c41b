"""One stage of the exact integer model. `arithmetic` states what it computes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tectum.video.convnet.arithmetic import mapper_outputs
from tectum.video.convnet.graph import Geometry
from tectum.video.convnet.kernels import BLOCK_CHANNELS, BLOCK_PIXELS, pooled_dots, scale_and_map


@dataclass(frozen=True, eq=False)
class IntegerStage:
    """`weights` is int8 (outputs, height, width, inputs), and `segments` rows of (base, slope).

    `total_scale` is the float value of one step of each channel's total, and `output_scale` that
    of one step of the outputs. The integers don't depend on either.
    """

    geometry: Geometry
    weights: np.ndarray
    bias: np.ndarray
    multiplier: np.ndarray
    shift: np.ndarray
    segments: np.ndarray
    total_scale: np.ndarray
    output_scale: np.ndarray

    def totals(self, maps: np.ndarray) -> np.ndarray:
        """int32 (chips, rows, columns, channels) from int8 `maps`, bias included."""
        padded = self.geometry.pad(maps)
        # A kernel row of odd length reads one value too many, against a weight of 0.
        flat = np.empty(padded.size + 1, np.int16)
        flat[:-1] = padded.reshape(-1)
        origins = (np.arange(len(maps))[:, None] * padded[0].size + self._origins).ravel()
        blocks = np.zeros((-(-len(origins) // BLOCK_PIXELS), BLOCK_PIXELS), np.int64)
        blocks.ravel()[: len(origins)] = origins
        sums = pooled_dots(flat, blocks, self._window_taps, self._pairs, self.geometry.average)
        sums = sums.reshape(blocks.size, -1)[: len(origins), : self.geometry.channels]
        return (sums + self.bias).reshape(len(maps), *self.geometry.output_shape)

    def activate(self, totals: np.ndarray) -> np.ndarray:
        rows = totals.reshape(-1, self.geometry.channels)
        return scale_and_map(rows, self.multiplier, self.shift, self._outputs).reshape(totals.shape)

    def _grid(self, counts: tuple[int, ...], steps: tuple[int, ...] | np.ndarray) -> np.ndarray:
        """The places in a flat padded map of `counts` rows and columns, `steps` pixels apart."""
        rows, columns = np.arange(counts[0]) * steps[0], np.arange(counts[1]) * steps[1]
        pixels = rows[:, None] * self.geometry.padded[1] + columns
        return pixels.ravel() * self.geometry.input_shape[2]

    @cached_property
    def _origins(self) -> np.ndarray:
        geometry = self.geometry
        return self._grid(geometry.output_shape, np.multiply(geometry.stride, geometry.pool_stride))

    @cached_property
    def _window_taps(self) -> np.ndarray:
        rows = self._grid((self.geometry.kernel[0], 1), (1, 1))
        taps = (rows[:, None] + np.arange(0, self.weights[0, 0].size, 2)).ravel()
        return self._grid(self.geometry.pool, self.geometry.stride)[:, None] + taps

    @cached_property
    def _pairs(self) -> np.ndarray:
        rows = self.weights.reshape(*self.weights.shape[:2], -1).astype(np.int16)
        rows = np.pad(rows, ((0, -len(rows) % BLOCK_CHANNELS), (0, 0), (0, rows.shape[2] % 2)))
        groups = rows.reshape(len(rows) // BLOCK_CHANNELS, BLOCK_CHANNELS, -1, 2)
        return np.ascontiguousarray(groups.transpose(0, 2, 1, 3))

    @cached_property
    def _outputs(self) -> np.ndarray:
        return mapper_outputs(self.segments)
