"""A pass's geometry in the accelerator's terms: bytes of a stream of maps, and clocks."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tectum.integers import divide_up
from tectum.video.convnet.geometry import Pair
from tectum.video.convnet.grid import WORD_BYTES
from tectum.video.convnet.placement.buffers import Task
from tectum.video.convnet.placement.reach import Reach


class Axis(NamedTuple):
    """Rows or columns. The DMA `reads` those of the source, and the rest counts among them."""

    reads: range
    outputs: int
    start: int
    step: int
    field: int


@dataclass(frozen=True, eq=False)
class Pass:
    """Some groups of a rectangle of a task's pooled outputs, `tiles` pixels a round, for all chips.

    An average there counts `counted` values. A repeated pixel takes a pass for each `phase`.
    """

    reach: Reach
    rows: range
    columns: range
    counted: int
    tiles: int
    phase: Pair = (0, 0)

    @property
    def task(self) -> Task:
        return self.reach.task

    @cached_property
    def axes(self) -> tuple[Axis, Axis]:
        return self._axis(0, self.rows), self._axis(1, self.columns)

    def _axis(self, axis: int, outputs: range) -> Axis:
        geometry = self.task.stage.geometry
        size, step, field = geometry.input_shape[axis], geometry.step[axis], geometry.field[axis]
        first = outputs[0] * step - geometry.padding[axis]
        end = first + (len(outputs) - 1) * step + field
        is_all = len(outputs) == geometry.pooled_size[axis]
        if not self.task.is_packed and field == 1 < step and first >= 0 and end <= size:
            # The pixels that a stride passes over are not even read.
            return Axis(range(first, end, step), len(outputs), 0, 1, 1)
        low = min(max(first, 0), size - 1)
        reads = range(size) if is_all else range(low, min(max(end, low + 1), size))
        return Axis(reads, len(outputs), first - reads.start, step * (len(outputs) > 1), field)

    @property
    def _down(self) -> Axis:
        return Axis(range(1), 1, 0, 0, 1) if self.reach.is_flat else self.axes[0]

    @cached_property
    def _chip_bytes(self) -> int:
        return math.prod(len(axis.reads) for axis in self.axes) * self.reach.pixel_bytes

    @property
    def chip_words(self) -> int:
        return divide_up(self._chip_bytes, WORD_BYTES)

    @property
    def row_bytes(self) -> int:
        return self._chip_bytes // len(self._down.reads)

    @property
    def line_step(self) -> int:
        return self._down.step * self.row_bytes

    @property
    def pixels(self) -> int:
        return len(self.rows) * len(self.columns)

    @property
    def pixel_words(self) -> int:
        """Of its outputs."""
        return len(self.reach.groups) * self.task.group_words

    @property
    def _early_rows(self) -> int:
        """A window wholly below its map must keep the next chip's rows. So all start early."""
        down = self._down
        return max(down.start + (down.outputs - 1) * down.step - len(down.reads), 0)

    @cached_property
    def span_bytes(self) -> int:
        """The whole rows under an output. One wholly above its map waits for the last chip."""
        return (self._early_rows + max(self._down.field, -self._down.start)) * self.row_bytes

    @property
    def _group_cycles(self) -> int:
        return math.prod(self.task.stage.geometry.pool) * self.reach.window_steps

    @property
    def pause_cycles(self) -> int:
        """The wait after each group, if the tiles finish it faster than its results can leave."""
        return max(2 * self.tiles - self._group_cycles, 0)

    @property
    def round_cycles(self) -> int:
        return len(self.reach.groups) * (self._group_cycles + self.pause_cycles)

    def lines(self, rows: np.ndarray) -> np.ndarray:
        """Where the span of each row of outputs starts. They are counted on from chip to chip."""
        chip, row = np.divmod(rows, len(self.rows))
        start = (self._down.start - self._early_rows) * self.row_bytes
        return chip * self.chip_words * WORD_BYTES + start + row * self.line_step

    def rounds(self, chips: int) -> tuple[np.ndarray, np.ndarray]:
        """For each round, the first byte of its rows and the one past them."""
        first = np.arange(0, chips * self.pixels, self.tiles)
        last = np.minimum(first + self.tiles, chips * self.pixels) - 1
        columns = len(self.columns)
        return self.lines(first // columns), self.lines(last // columns) + self.span_bytes

    def footprint(self, chips: int) -> int:
        """The most bytes that a round reads from, in a job of up to `chips`."""
        columns = len(self.columns)
        crossed = (columns - math.gcd(self.tiles, columns) + self.tiles - 1) // columns
        rows = np.arange(len(self.rows))
        ahead = [np.minimum(rows + more, chips * len(self.rows) - 1) for more in range(crossed + 1)]
        return int((self.lines(np.array(ahead)) - self.lines(rows)).max()) + self.span_bytes

    def fields(self) -> dict[str, int]:
        """The instruction's fields for the walks over the output pixels, and under each."""
        reach, geometry, down, across = (
            self.reach,
            self.task.stage.geometry,
            self._down,
            self.axes[1],
        )
        pool_y, pool_x = (
            n * (size > 1) for n, size in zip(geometry.stride, geometry.pool, strict=True)
        )
        row_y = geometry.dilation[0] * (reach.kernel[0] > 1)
        return {
            "chip_words": self.chip_words,
            "height": len(down.reads),
            "row_bytes": self.row_bytes,
            "more_columns": across.outputs - 1,
            "more_rows": down.outputs - 1,
            "x_start": across.start * reach.pixel_bytes,
            "y_start": down.start,
            "line_start": (down.start - self._early_rows) * self.row_bytes,
            "x_step": across.step * reach.pixel_bytes,
            "y_step": down.step,
            "line_step": self.line_step,
            "span_bytes": self.span_bytes,
            "more_tiles": self.tiles - 1,
            "more_groups": len(reach.groups) - 1,
            "group_x_start": reach.start,
            "group_x_step": reach.group_step,
            "more_pool_rows": geometry.pool[0] - 1,
            "pool_line_start": self._early_rows * self.row_bytes,
            "pool_y_step": pool_y,
            "pool_line_step": pool_y * self.row_bytes,
            "more_pool_columns": geometry.pool[1] - 1,
            "pool_x_step": pool_x * reach.pixel_bytes,
            "more_kernel_rows": reach.kernel[0] - 1,
            "row_y_step": row_y,
            "row_line_step": row_y * self.row_bytes,
            "more_taps": reach.taps - 1,
            "tap_x_step": reach.column_bytes * (reach.taps > 1),
            "more_steps": reach.steps - 1,
            "diagonal": int(reach.diagonal),
            "average": int(geometry.average),
            "pause_cycles": self.pause_cycles,
            "totals": int(self.task.totals),
            "round_words": self.tiles * self.pixel_words,
        }
