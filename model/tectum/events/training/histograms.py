"""Every clip's histogram, in a sparse form of four bytes an entry.

scikit-learn's linear SVM takes 28 bytes an entry, which would not hold N-CARS in 4 GB.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit, uint32

from tectum.events.params import EventParams
from tectum.events.stages.count_matrix import CountMatrix, Forest
from tectum.events.stages.filters import Filters
from tectum.events.stages.histogram import Gains, bins_of
from tectum.events.stream import Sensor
from tectum.events.training.corpus import Corpus, EventClip
from tectum.events.training.variations import distinct_copies, with_copies
from tectum.parallel import spread

# An entry is its column above its value. Only a row's direction matters, so a row whose values
# would not fit is scaled down.
VALUE_BITS = 12
MAX_VALUE = (1 << VALUE_BITS) - 1
_MAX_ENTRIES = 500_000_000
_PILOT_CLIPS = 100
_POOLING = 1.6

Describe = Callable[[np.ndarray], np.ndarray]


class Histograms(NamedTuple):
    """Row `i` is `entries[starts[i] : starts[i + 1]]`. Varied copies are not `original`."""

    columns: int
    starts: np.ndarray
    entries: np.ndarray
    labels: np.ndarray
    folds: np.ndarray
    original: np.ndarray

    def take(self, chosen: np.ndarray) -> Histograms:
        parts = [self.entries[self.starts[row] : self.starts[row + 1]] for row in chosen]
        starts = np.cumsum([0, *map(len, parts)])
        about = (each[chosen] for each in (self.labels, self.folds, self.original))
        return Histograms(self.columns, starts, np.concatenate(parts), *about)


@dataclass(frozen=True)
class FrontEnd:
    """The exact engine up to its SVM.

    Words don't change when every polarity is inverted. So `tied` bins of ON and OFF, which share
    the first one's weight, do exactly what inverted copies would do only roughly. The `pyramid`
    adds a column for each word over all cells. `fold` turns both back into the engine's weights.
    """

    params: EventParams
    mask: np.ndarray | None
    forest: Forest
    tied: bool = False
    pyramid: bool = False

    @property
    def columns(self) -> int:
        return self.params.trees * (self.params.bins + self.pyramid * self.params.words)

    @property
    def _pooling(self) -> float:
        """What a bin adds to its word's column."""
        return self.pyramid * _POOLING / math.sqrt(math.prod(self.params.cells))

    def words(self, events: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The fates of `events`, those that are kept, and their words."""
        fates, kept = Filters(self.params, self.mask)(events)
        return fates, kept, CountMatrix(self.params).words(kept, self.forest)

    def __call__(self, events: np.ndarray) -> np.ndarray:
        """The entries of `tectum.events.stages.histogram.last_histogram`."""
        params = self.params
        bins = bins_of(*self.words(events)[1:], params)
        gains = Gains(params)(bins)
        window = slice(-params.class_window, None)
        if self.tied:
            bins &= ~np.uint32(1)
        return _add_up(bins[window], gains[window], params.words, params.slots, self._pooling)

    def fold(self, weights: np.ndarray) -> np.ndarray:
        """From weights by column to weights by tree and bin."""
        fine, coarse = np.split(weights, [self.params.trees * self.params.bins])
        fine = np.repeat(fine[::2], 2, axis=0) if self.tied else fine
        if self.pyramid:
            fine = fine + self._pooling * np.repeat(coarse, self.params.slots, axis=0)
        return fine


def pack(values: np.ndarray) -> np.ndarray:
    """The entries of a dense row."""
    columns = np.flatnonzero(values)
    scaled = np.rint(values[columns] * (MAX_VALUE / values.max(initial=1e-9)))
    return columns.astype(np.uint32) << VALUE_BITS | scaled.astype(np.uint32)


def describe_clips(
    corpus: Corpus,
    describe: Describe,
    columns: int,
    variations: Sequence[str] = (),
    copies: int = 0,
    seed: int = 0,
    task: str | None = None,
) -> Histograms:
    """A row for each clip and its varied copies. A `task` is shown, and may go to a cluster."""
    jobs = [
        (batch, describe, variations, copies, corpus.sensor, corpus.background, (seed, index))
        for index, batch in enumerate(corpus.batches)
    ]
    # Pages that are never written cost nothing, and filling these saves a copy of everything.
    room = min(corpus.clips * columns, 14 * corpus.events) * (1 + copies)
    entries, end, rows = np.empty(min(room, 2 * _MAX_ENTRIES), np.uint32), 0, []
    for batch in spread(_describe, jobs, task, local=task is None):
        for row, *about in batch:
            if end + len(row) <= len(entries):
                entries[end : end + len(row)] = row
                end += len(row)
                rows.append((end, *about))
    ends, labels, folds, original = np.array(rows, np.int64).reshape(-1, 4).T
    return Histograms(columns, np.append(0, ends), entries[:end], labels, folds, original == 1)


def describe_within_memory(
    corpus: Corpus, describe: Describe, columns: int, variations: Sequence[str] = (), seed: int = 0
) -> Histograms:
    """The rows of as many clips, and then of as many copies, as 2 GB hold."""
    pilot = describe_clips(corpus.thinned(_PILOT_CLIPS / corpus.clips), describe, columns)
    passes = _MAX_ENTRIES / (corpus.clips * max(np.diff(pilot.starts).mean(), 1))
    copies = min(max(int(passes) - 1, 1), distinct_copies(variations)) if passes > 1 else 0
    corpus = corpus.thinned(passes / (1 + copies))
    return describe_clips(corpus, describe, columns, variations, copies, seed, "Describing clips")


def _describe(
    clips: Iterable[EventClip],
    describe: Describe,
    variations: Sequence[str],
    copies: int,
    sensor: Sensor,
    background: int | None,
    seed: tuple[int, int],
) -> list[tuple[np.ndarray, int, int, bool]]:
    random = np.random.default_rng(seed)
    return [
        (describe(copy.events), copy.label, clip.fold, copy is clip)
        for clip in clips
        for copy in with_copies(clip, variations, copies, random, sensor, background)
    ]


@njit(cache=True, nogil=True)
def _add_up(
    bins: np.ndarray, gains: np.ndarray, words: int, slots: int, pooling: float
) -> np.ndarray:
    trees = bins.shape[1]
    sums, pooled = np.zeros(trees * words * slots, np.uint32), np.zeros(trees * words)
    entries = np.empty(bins.size + len(pooled), np.uint32)
    count = highest = 0
    for tree in range(trees):
        for i in range(len(bins)):
            column = uint32(tree * words * slots + bins[i, tree])
            entries[count] = column
            count += (sums[column] == 0) & (gains[i, tree] != 0)
            sums[column] += gains[i, tree]
            highest = max(highest, sums[column])
    for i in range(count if pooling else 0):
        pooled[uint32(entries[i]) // uint32(slots)] += pooling * sums[entries[i]]
    scale = MAX_VALUE / max(highest, pooled.max(), MAX_VALUE)
    for i in range(count):
        entries[i] = entries[i] << VALUE_BITS | int(sums[entries[i]] * scale + 0.5)
    for word in np.flatnonzero(pooled):
        entries[count] = len(sums) + word << VALUE_BITS | int(pooled[word] * scale + 0.5)
        count += 1
    return entries[:count].copy()
