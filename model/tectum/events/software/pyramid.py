"""The spatial pyramid of word histograms, and its kernel map."""

from dataclasses import dataclass

import numpy as np

from tectum.events.params import EventParams
from tectum.events.software.descriptor import Descriptor
from tectum.events.stages.count_matrix import CountMatrix
from tectum.events.stages.filters import Filters

# The power of each count. The square root is the exact map of the Hellinger kernel.
KERNELS = {"linear": 1.0, "hellinger": 0.5}


@dataclass(frozen=True, eq=False)
class SpatialPyramid:
    """Histograms on grids of 1x1 up to `levels` x `levels` cells, by cell and then word."""

    params: EventParams
    descriptor: Descriptor
    levels: int
    kernel: str

    @property
    def words(self) -> int:
        return len(self.descriptor.centres)

    @property
    def columns(self) -> int:
        return self.words * sum(side * side for side in range(1, self.levels + 1))

    def columns_of(self, kept: np.ndarray, words: np.ndarray) -> np.ndarray:
        """By event and level."""
        (width, height), sides = self.params.field, np.arange(1, self.levels + 1)
        cells = kept["y"][:, None] * sides // height * sides + kept["x"][:, None] * sides // width
        return (np.cumsum(sides**2) - sides**2 + cells) * self.words + words[:, None]

    def histogram(self, events: np.ndarray) -> np.ndarray:
        """What the weights multiply at the last of `events`."""
        _, kept = Filters(self.params)(events)
        count_matrix, window = CountMatrix(self.params), self.params.class_window
        early, late = kept[:-window], kept[-window:]
        count_matrix.patches(early, np.empty(0))
        columns = self.columns_of(late, self.descriptor.words(late, count_matrix))
        counts = np.bincount(columns.ravel(), minlength=self.columns).astype(np.float32)
        return counts ** KERNELS[self.kernel]
