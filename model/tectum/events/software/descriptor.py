"""From events to words: the normalised RECT patch, its projection, and its nearest centre."""

from dataclasses import dataclass

import numpy as np
from numba import float32, njit

from tectum.events.software.kd_search import KdTree, match
from tectum.events.stages.count_matrix import CountMatrix

_PATCHES_AT_ONCE = 16_384


@dataclass(frozen=True, eq=False)
class Descriptor:
    """`projection` is by patch cell and feature. For vPCA it only picks cells."""

    grid: int
    projection: np.ndarray
    centres: np.ndarray
    tree: KdTree
    checks: int

    def words(self, kept: np.ndarray, count_matrix: CountMatrix) -> np.ndarray:
        words = np.empty(len(kept), np.uint16)
        for start in range(0, len(kept), _PATCHES_AT_ONCE):
            part = kept[start : start + _PATCHES_AT_ONCE]
            patches = count_matrix.patches(part, np.arange(len(part)), self.grid)
            features = project(patches.reshape(len(part), -1), self.projection)
            words[start : start + len(part)] = match(features, self.tree, self.centres, self.checks)
        return words


@njit(cache=True, nogil=True, fastmath=True)
def project(patches: np.ndarray, projection: np.ndarray) -> np.ndarray:
    """Each patch at unit length, times `projection`.

    The mean is left in, for it moves features and centres alike. Most cells are empty.
    """
    features = np.zeros((len(patches), projection.shape[1]), np.float32)
    busy = np.empty(patches.shape[1], np.int64)
    for i in range(len(patches)):
        patch, feature, count, squares = patches[i], features[i], 0, float32(0)
        for cell in range(len(patch)):
            busy[count] = cell
            count += patch[cell] != 0
            squares += float32(patch[cell]) ** 2
        for cell in busy[:count]:
            value, row = float32(patch[cell]) / np.sqrt(squares), projection[cell]
            for k in range(len(feature)):
                feature[k] += value * row[k]
    return features
