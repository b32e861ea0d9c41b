"""Which bytes of each pixel some groups of a task's outputs read, and in how many steps."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tectum.integers import divide_up
from tectum.video.convnet.geometry import Pair
from tectum.video.convnet.grid import GROUP_CHANNELS, LANES, WORD_BYTES
from tectum.video.convnet.placement.buffers import LEAST_WINDOW_STEPS, Task


@dataclass(frozen=True, eq=False)
class Reach:
    """A window is rows of taps, and a tap is `steps` of LANES bytes, or one diagonal step of eight.

    The line buffers get only the `words` of each pixel that these groups need. The first group's
    taps start `start` bytes into a pixel, and each later group's `group_step` further.
    """

    task: Task
    groups: range

    @property
    def channels(self) -> slice:
        return slice(self.groups.start * GROUP_CHANNELS, self.groups.stop * GROUP_CHANNELS)

    @cached_property
    def _limits(self) -> list[np.ndarray]:
        return [each[self.groups.start : self.groups.stop] for each in self.task.slot_limits]

    @cached_property
    def words(self) -> range:
        low, high = self._limits
        first = 0 if self.task.is_packed else int(low.min()) // WORD_BYTES
        return range(first, divide_up(int(high.max()), WORD_BYTES))

    @cached_property
    def pixel_bytes(self) -> int:
        task = self.task
        return (
            task.sources[0].pitch
            if task.is_packed
            else len(task.sources) * len(self.words) * WORD_BYTES
        )

    @cached_property
    def diagonal(self) -> bool:
        slots = self.task.slots[self.channels]
        return (
            slots.shape[1] == 1
            and self.task.stage.geometry.is_channelwise
            and bool((np.diff(slots[:, 0]) == 1).all())
        )

    @cached_property
    def is_flat(self) -> bool:
        """A kernel that covers its input is one long row, which wastes no lanes at row ends."""
        geometry = self.task.stage.geometry
        is_all = geometry.kernel == geometry.window == geometry.input_shape[:2] == geometry.padded
        return is_all and geometry.groups == 1

    @property
    def kernel(self) -> Pair:
        rows, columns = self.task.stage.geometry.kernel
        return (1, rows * columns) if self.is_flat else (rows, columns)

    @cached_property
    def _stretch(self) -> tuple[int, int, int]:
        """The start, the step and the length of a moving stretch that holds each group's bytes."""
        if self.diagonal:
            return int(self._limits[0][0]) - self.words.start * WORD_BYTES, GROUP_CHANNELS, 1
        low, high = (each - self.words.start * WORD_BYTES for each in self._limits)
        choices = []
        for step in 0, max(round((low[-1] - low[0]) / max(len(low) - 1, 1)), 0):
            moved = step * np.arange(len(low))
            start = int((low - moved).min())
            choices.append((start, step, int((high - moved).max()) - start))
        return min(choices, key=lambda choice: choice[2])

    @property
    def start(self) -> int:
        return self._stretch[0]

    @property
    def group_step(self) -> int:
        return self._stretch[1]

    @property
    def column_bytes(self) -> int:
        """From one column of the kernel to the next. A sum's second source is such a column."""
        if len(self.task.sources) > 1:
            return len(self.words) * WORD_BYTES
        return self.pixel_bytes * self.task.stage.geometry.dilation[1]

    @cached_property
    def _row(self) -> tuple[int, int]:
        """The taps of a row, and the steps of each. One tap may run over all of its columns."""
        columns, length = self.kernel[1] * len(self.task.sources), self._stretch[2]
        apart = divide_up(length, LANES)
        together = divide_up((columns - 1) * self.column_bytes + length, LANES)
        taps, steps = (
            (columns, apart) if self.diagonal or columns * apart < together else (1, together)
        )
        return taps, max(steps, divide_up(LEAST_WINDOW_STEPS, self.kernel[0] * taps))

    @property
    def taps(self) -> int:
        return self._row[0]

    @property
    def steps(self) -> int:
        return self._row[1]

    @property
    def window_steps(self) -> int:
        return self.kernel[0] * self.taps * self.steps

    @property
    def weight_steps(self) -> int:
        return len(self.groups) * self.window_steps

    def weight_words(self, weights: np.ndarray) -> np.ndarray:
        """By group, row, tap, step and lane: a word with a byte for each channel of the group."""
        slots = self.task.slots[self.channels] - self.words.start * WORD_BYTES
        weights = weights[self.channels].reshape(len(slots), self.kernel[0], -1, slots.shape[1])
        group = np.arange(len(slots)) // GROUP_CHANNELS
        # A diagonal step's eighth byte goes to the first lane's multiplier for the last channel.
        lanes = slots - (self.start + group * self.group_step)[:, None]
        lanes = lanes % LANES if self.diagonal else lanes
        apart = self.steps * LANES if self.taps > 1 else self.column_bytes
        places = lanes[:, None, None] + apart * np.arange(weights.shape[2])[:, None]
        shape = len(self.groups) * GROUP_CHANNELS, self.kernel[0], self.taps * self.steps * LANES
        rows = np.zeros(shape, np.int8)
        flat = weights.reshape(*weights.shape[:2], -1)
        np.put_along_axis(rows[: len(slots)], places.reshape(len(slots), 1, -1), flat, axis=2)
        by_group = rows.reshape(len(self.groups), GROUP_CHANNELS, -1).transpose(0, 2, 1)
        return np.ascontiguousarray(by_group).view("<u8").ravel()
