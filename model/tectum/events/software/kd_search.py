"""Matching features to a codebook by its k-d tree, with or without backtracking (section 2.2)."""

from typing import NamedTuple

import numpy as np
from numba import float32, njit


class KdTree(NamedTuple):
    """By node; the root is node 0. A leaf has no children (0), and an inner node no word (-1)."""

    dimension: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    word: np.ndarray


def match(features: np.ndarray, tree: KdTree, centres: np.ndarray, checks: int) -> np.ndarray:
    """The nearest centre among the first `checks` leaves of a best-bin-first search.

    One check is Algorithm 1, which never backtracks. As many as there are centres is exact.
    """
    words = np.empty(len(features), np.uint16)
    _search(features, *tree, centres, checks, words)
    return words


@njit(cache=True, nogil=True, fastmath=True)
def _search(
    features: np.ndarray,
    dimension: np.ndarray,
    threshold: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    word: np.ndarray,
    centres: np.ndarray,
    checks: int,
    words: np.ndarray,
) -> None:
    # The branches not taken, each with a bound below its squared distance. A positive float's bits
    # sort as it does, so bound and node share one integer, and the nearest is a plain minimum.
    waiting = np.empty(len(word), np.int64)
    bound = np.zeros(1, np.float32)
    bound_bits = bound.view(np.int32)
    for i in range(len(features)):
        feature, node, count, best, reached = features[i], 0, 0, float32(3e38), float32(0)
        for check in range(checks):
            while word[node] < 0:
                gap = feature[dimension[node]] - threshold[node]
                near = right[node] if gap > 0 else left[node]
                bound[0] = max(reached, gap * gap)
                waiting[count] = np.int64(bound_bits[0]) << 32 | left[node] + right[node] - near
                node, count = near, count + 1
            if checks == 1:
                words[i] = word[node]
                break
            centre, distance = centres[word[node]], float32(0)
            for k in range(len(feature)):
                distance += (feature[k] - centre[k]) * (feature[k] - centre[k])
            if distance < best:
                best, words[i] = distance, word[node]
            if not count or check == checks - 1:
                break
            nearest = waiting[0]
            for k in range(count):
                nearest = min(nearest, waiting[k])
            count -= 1
            for k in range(count):
                waiting[k] = waiting[count] if waiting[k] == nearest else waiting[k]
            node, bound_bits[0] = nearest & 0xFFFFFFFF, nearest >> 32
            reached = bound[0]
            if reached >= best:
                break
