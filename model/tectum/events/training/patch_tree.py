"""Trees grown on the patches themselves, with no codebook between."""

import numpy as np
from numba import njit, uint64

from tectum.events.params import EventParams
from tectum.events.stages.kd_tree import MAX_THRESHOLD, Levels, from_levels
from tectum.events.training.patches import Pool

# The hardware reads 8x8 cells, and the node's offsets reach them all.
SIDE = 8
# A node chooses among this share of the cells, so that trees differ.
_OFFERED = 0.6
_NOISE = 0.15
_PATCHES_A_NODE = 4_000


def grow_trees(
    pool: Pool, params: EventParams, supervised: bool, seed: int
) -> tuple[np.ndarray, ...]:
    """Full trees whose splits halve their patches and, if `supervised`, part their labels too."""
    ceiling = min((1 << params.count_bits) - 1, MAX_THRESHOLD + 1)
    counts = np.minimum(pool.counts, ceiling).astype(np.uint8).reshape(len(pool.counts), -1)
    labels = np.unique(pool.labels * supervised, return_inverse=True)[1]
    trees = []
    for tree_seed in np.random.SeedSequence(seed).generate_state(params.trees):
        cells, thresholds = _grow(counts, labels, ceiling, params.depth, tree_seed)
        plane, row, column = np.unravel_index(cells, pool.counts.shape[1:])
        words = np.arange(1 << params.depth)
        levels = Levels(column - SIDE // 2, row - SIDE // 2, plane, thresholds, words)
        trees.append(from_levels(levels))
    return tuple(trees)


@njit(cache=True, nogil=True)
def _grow(
    counts: np.ndarray, labels: np.ndarray, ceiling: int, depth: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    np.random.seed(seed)  # noqa: NPY002  (Numba's own generator, one for each thread)
    cells, thresholds = np.zeros(1 << depth, np.int64), np.zeros(1 << depth, np.int64)
    # A node owns `order[first[node] : last[node]]`.
    order, spare = np.arange(len(counts)), np.empty(len(counts), np.int64)
    first, last = np.zeros(2 << depth, np.int64), np.full(2 << depth, len(counts))
    tally = np.zeros((counts.shape[1], ceiling + 1, labels.max() + 1), np.int32)
    for node in range(1, 1 << depth):
        own = order[first[node] : last[node]]
        tally[:] = 0
        for patch in own[:_PATCHES_A_NODE]:
            row, label = counts[patch], uint64(labels[patch])
            for cell in range(uint64(len(row))):
                tally[cell, row[cell], label] += 1
        cell, threshold = cells[node], thresholds[node] = _best_split(tally)
        left = right = 0
        for patch in own:
            goes_right = counts[patch, cell] > threshold
            own[left] = spare[right] = patch
            left += not goes_right
            right += goes_right
        for i in range(right):
            own[left + i] = spare[i]
        first[2 * node], last[2 * node + 1] = first[node], last[node]
        last[2 * node] = first[2 * node + 1] = first[node] + left
    return cells, thresholds


@njit(cache=True, nogil=True)
def _best_split(tally: np.ndarray) -> tuple[int, int]:
    """Scores each split by its balance, times its drop in Gini impurity if there are labels."""
    cells, values, classes = tally.shape
    total, left = np.zeros(classes), np.zeros(classes)
    for value in range(values):
        for k in range(classes):
            total[k] += tally[0, value, k]
    patches = total.sum()
    best, split = 0.0, (0, 0)
    for cell in range(cells):
        if np.random.random() > _OFFERED:  # noqa: NPY002
            continue
        left[:] = below = 0.0
        for threshold in range(values - 1):
            for k in range(classes):
                left[k] += tally[cell, threshold, k]
                below += tally[cell, threshold, k]
            above = patches - below
            if above == 0:
                break
            if below == 0:
                continue
            balance = 4 * below * above / patches**2
            score = balance * (1 + _NOISE * np.random.random())  # noqa: NPY002
            if classes > 1:
                parted = 1e-6
                for k in range(classes):
                    parted += (left[k] / below - (total[k] - left[k]) / above) ** 2
                score *= balance**2 * parted
            if score > best:
                best, split = score, (cell, threshold)
    return split
