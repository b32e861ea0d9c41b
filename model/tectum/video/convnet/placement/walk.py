"""A stage's geometry in the accelerator's terms: bytes of a stream of maps, and clocks."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tectum.integers import divide_up
from tectum.video.convnet.graph import Geometry, Graph
from tectum.video.convnet.params import GROUP_CHANNELS, LANES, WORD_BYTES

# The last stage's totals take four bytes each.
TOTALS_PER_GROUP = WORD_BYTES // 4
# A pooler compares on one clock, and keeps the greater on the next.
_LEAST_WINDOW_STEPS = 2


@dataclass(frozen=True)
class Walk:
    """`geometry` has the input's channels as the memory holds them, unused ones included."""

    geometry: Geometry
    totals: bool

    @property
    def groups(self) -> int:
        return divide_up(
            self.geometry.channels, TOTALS_PER_GROUP if self.totals else GROUP_CHANNELS
        )

    @property
    def row_bytes(self) -> int:
        return math.prod(self.geometry.input_shape[1:])

    @property
    def chip_words(self) -> int:
        return divide_up(math.prod(self.geometry.input_shape), WORD_BYTES)

    @property
    def pixels(self) -> int:
        return math.prod(self.geometry.output_shape[:2])

    @property
    def row_steps(self) -> int:
        """The clocks that one row of the kernel takes."""
        rows, columns = self.geometry.kernel
        steps = divide_up(columns * self.geometry.input_shape[2], LANES)
        return max(steps, divide_up(_LEAST_WINDOW_STEPS, rows))

    @property
    def window_steps(self) -> int:
        return self.geometry.kernel[0] * self.row_steps

    @property
    def group_cycles(self) -> int:
        return math.prod(self.geometry.pool) * self.window_steps

    @property
    def span_bytes(self) -> int:
        """The whole rows under one output pixel."""
        geometry = self.geometry
        return ((geometry.pool[0] - 1) * geometry.stride[0] + geometry.kernel[0]) * self.row_bytes

    def pause_cycles(self, tiles: int) -> int:
        """The wait after each group, if the tiles finish it faster than its results can leave."""
        return max(2 * tiles - self.group_cycles, 0)

    def rounds(self, tiles: int, chips: int) -> tuple[np.ndarray, np.ndarray]:
        """For each round of `tiles` pixels, the first byte of its rows and the one past them."""
        first = np.arange(0, chips * self.pixels, tiles)
        last = np.minimum(first + tiles, chips * self.pixels) - 1
        return self._line(first), self._line(last) + self.span_bytes

    def _line(self, pixel: np.ndarray) -> np.ndarray:
        geometry = self.geometry
        chip, row = np.divmod(pixel // geometry.output_shape[1], geometry.output_shape[0])
        y = row * geometry.stride[0] * geometry.pool_stride[0] - geometry.padding[0]
        return chip * self.chip_words * WORD_BYTES + y * self.row_bytes

    def pixel_fields(self) -> dict[str, int]:
        """The instruction's fields for the walk over output pixels."""
        geometry = self.geometry
        height, _, channels = geometry.input_shape
        rows, columns, _ = geometry.output_shape
        y_step, x_step = np.multiply(geometry.stride, geometry.pool_stride).tolist()
        y_step, x_step = y_step * (rows > 1), x_step * (columns > 1)
        return {
            "chip_words": self.chip_words,
            "height": height,
            "row_bytes": self.row_bytes,
            "more_columns": columns - 1,
            "more_rows": rows - 1,
            "x_start": -geometry.padding[1] * channels,
            "y_start": -geometry.padding[0],
            "line_start": -geometry.padding[0] * self.row_bytes,
            "x_step": x_step * channels,
            "y_step": y_step,
            "line_step": y_step * self.row_bytes,
            "span_bytes": self.span_bytes,
        }

    def window_fields(self) -> dict[str, int]:
        """The instruction's fields for the walk under one output pixel."""
        geometry = self.geometry
        y_step = geometry.stride[0] * (geometry.pool[0] > 1)
        x_step = geometry.stride[1] * (geometry.pool[1] > 1)
        return {
            "more_steps": self.row_steps - 1,
            "more_kernel_rows": geometry.kernel[0] - 1,
            "more_pool_columns": geometry.pool[1] - 1,
            "more_pool_rows": geometry.pool[0] - 1,
            "pool_x_step": x_step * geometry.input_shape[2],
            "pool_y_step": y_step,
            "pool_line_step": y_step * self.row_bytes,
            "average": int(geometry.average),
        }


def lay_out(graph: Graph) -> list[Walk]:
    walks: list[Walk] = []
    for stage in graph.stages:
        geometry = stage.geometry
        height, width, channels = geometry.input_shape
        if walks:
            channels = walks[-1].groups * GROUP_CHANNELS
        if geometry.kernel == (height, width) and not any(geometry.padding):
            # A kernel that covers its input is one long row, which wastes no lanes at row ends.
            height, width = 1, height * width
            geometry = replace(geometry, kernel=(height, width))
        geometry = replace(geometry, input_shape=(height, width, channels))
        walks.append(Walk(geometry, totals=stage is graph.stages[-1]))
    return walks
