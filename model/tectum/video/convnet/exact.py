"""One stage of the exact integer model. `arithmetic` states what it computes."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tectum.integers import divide_up
from tectum.video.convnet.arithmetic import mapper_outputs
from tectum.video.convnet.graph import Geometry
from tectum.video.convnet.kernels import (
    BLOCK_CHANNELS,
    BLOCK_PIXELS,
    TAP_BYTES,
    VALUE_BYTES,
    pooled_totals,
    scale_and_map,
)

# The kernel takes unsigned activations, and the bias takes this out again.
_OFFSET = 128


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
        geometry, (chips, height, width, channels) = self.geometry, maps.shape
        chip_size = math.prod(geometry.padded) * channels
        # A row's last tap may read past its end, against weights of 0.
        flat = np.empty(chips * chip_size + TAP_BYTES, f"u{VALUE_BYTES}")
        if any(geometry.padding):
            flat[:] = _OFFSET
        top, left, *_ = geometry.padding
        padded = flat[:-TAP_BYTES].reshape(chips, *geometry.padded, channels)
        inner = padded[:, top : top + height, left : left + width]
        np.bitwise_xor(maps.view(np.uint8), _OFFSET, out=inner)

        origins = (np.arange(chips)[:, None] * chip_size + self._origins).ravel()
        blocks = np.zeros((divide_up(len(origins), BLOCK_PIXELS), BLOCK_PIXELS), np.int64)
        blocks.ravel()[: len(origins)] = origins
        totals = pooled_totals(flat, blocks, self._window_taps, *self._groups, geometry.average)
        totals = totals.reshape(blocks.size, -1)[: len(origins), : geometry.channels]
        return totals.reshape(chips, *geometry.output_shape)

    def activate(self, totals: np.ndarray) -> np.ndarray:
        rows = np.ascontiguousarray(totals).reshape(len(totals), -1)
        return scale_and_map(rows, *self._scaling, self._outputs).reshape(totals.shape)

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
        taps = (
            rows[:, None] + np.arange(0, self.weights[0, 0].size, TAP_BYTES // VALUE_BYTES)
        ).ravel()
        return self._grid(self.geometry.pool, self.geometry.stride)[:, None] + taps

    @cached_property
    def _groups(self) -> tuple[np.ndarray, np.ndarray]:
        """The weights and the bias, as `pooled_totals` takes them."""
        rows = self.weights.reshape(*self.weights.shape[:2], -1).astype(
            f"i{VALUE_BYTES}", order="C"
        )
        unused = (0, -len(rows) % BLOCK_CHANNELS)
        rows = np.pad(rows, (unused, (0, 0), (0, -rows.shape[2] % (TAP_BYTES // VALUE_BYTES))))
        taps = rows.view(f"i{TAP_BYTES}").reshape(len(rows) // BLOCK_CHANNELS, BLOCK_CHANNELS, -1)
        excess = _OFFSET * self.geometry.summed * rows.sum(axis=(1, 2), dtype=np.int32)
        bias = (np.pad(self.bias, unused) - excess).reshape(-1, BLOCK_CHANNELS)
        return np.ascontiguousarray(taps.transpose(0, 2, 1)), bias

    @cached_property
    def _scaling(self) -> tuple[np.ndarray, np.ndarray]:
        """The multiplier and the shift of every value of a chip."""
        return np.tile(self.multiplier, len(self._origins)), np.tile(self.shift, len(self._origins))

    @cached_property
    def _outputs(self) -> np.ndarray:
        return mapper_outputs(self.segments)
