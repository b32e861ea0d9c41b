"""Which inputs make each output of a stage."""

from dataclasses import dataclass
from itertools import groupby, product

import numpy as np

Pair = tuple[int, int]
# Top, left, bottom, right.
Padding = tuple[int, int, int, int]
# Height, width, channels.
Shape = tuple[int, int, int]

NO_PADDING = (0, 0, 0, 0)
CHIP_SHAPE = (86, 86, 3)


@dataclass(frozen=True)
class Geometry:
    """Padding, a convolution, a pooling behind it, and each pixel repeated."""

    input_shape: Shape
    channels: int
    kernel: Pair = (1, 1)
    stride: Pair = (1, 1)
    padding: Padding = NO_PADDING
    pool: Pair = (1, 1)
    pool_stride: Pair = (1, 1)
    average: bool = False
    dilation: Pair = (1, 1)
    groups: int = 1
    # The outer part of the padding that a pool leaves out: it is no maximum, and in no average.
    ignored: Padding = NO_PADDING
    repeat: Pair = (1, 1)

    @property
    def padded(self) -> Pair:
        top, left, bottom, right = self.padding
        return self.input_shape[0] + top + bottom, self.input_shape[1] + left + right

    @property
    def window(self) -> Pair:
        """The kernel with the gaps of its dilation."""
        return _extent(self.kernel, self.dilation, (1, 1))

    @property
    def field(self) -> Pair:
        """The input pixels under one pooled output."""
        return _extent(self.pool, self.stride, self.window)

    @property
    def step(self) -> Pair:
        """The input pixels from one pooled output to the next."""
        return self.stride[0] * self.pool_stride[0], self.stride[1] * self.pool_stride[1]

    @property
    def convolved(self) -> Pair:
        return _positions(self.padded, self.window, self.stride)

    @property
    def pooled_size(self) -> Pair:
        return _positions(self.convolved, self.pool, self.pool_stride)

    @property
    def output_shape(self) -> Shape:
        rows, columns = self.pooled_size
        return rows * self.repeat[0], columns * self.repeat[1], self.channels

    @property
    def pooled(self) -> bool:
        return (self.pool, self.pool_stride) != ((1, 1), (1, 1))

    @property
    def summed(self) -> int:
        """How many convolution results add up in one accumulator."""
        return self.pool[0] * self.pool[1] if self.average else 1

    @property
    def is_channelwise(self) -> bool:
        """Whether each output channel depends on its own input channel alone."""
        return self.groups == self.channels == self.input_shape[2]

    @property
    def pads_lowest(self) -> bool:
        """Whether the padding is lower than any value, and not 0."""
        return any(self.ignored) and not self.average

    @property
    def is_uneven(self) -> bool:
        return any(self.ignored) and self.average

    def regions(self) -> list[tuple[range, range, int]]:
        """Rows and columns of pooled outputs whose averages count the same number of values."""
        if not self.is_uneven:
            return [(range(self.pooled_size[0]), range(self.pooled_size[1]), self.summed)]
        pairs = product(self._runs(0), self._runs(1))
        return [(rows, columns, down * across) for (rows, down), (columns, across) in pairs]

    def _runs(self, axis: int) -> list[tuple[range, int]]:
        starts = np.arange(self.pooled_size[axis]) * self.pool_stride[axis]
        limits = self.ignored[axis], self.padded[axis] - self.ignored[axis + 2]
        counts = np.maximum((starts + self.pool[axis]).clip(*limits) - starts.clip(*limits), 1)
        runs = (list(run) for _, run in groupby(range(len(counts)), counts.__getitem__))
        return [(range(run[0], run[-1] + 1), int(counts[run[0]])) for run in runs]


def _extent(count: Pair, stride: Pair, last: Pair) -> Pair:
    return (count[0] - 1) * stride[0] + last[0], (count[1] - 1) * stride[1] + last[1]


def _positions(size: Pair, window: Pair, stride: Pair) -> Pair:
    return (size[0] - window[0]) // stride[0] + 1, (size[1] - window[1]) // stride[1] + 1
