"""The k-means codebook, its k-d tree, and the virtual PCA (sections 2.2 and 2.3)."""

import warnings

import numpy as np
from sklearn.cluster import MiniBatchKMeans
from threadpoolctl import threadpool_limits

from tectum.events.software.kd_search import KdTree

_PATCHES_A_WORD = 4
_BATCH = 4096
_PASSES = 5


def learn_codebook(features: np.ndarray, words: int, seed: int) -> np.ndarray:
    """Up to `words` distinct centres: fewer if `features` is too small to support them."""
    words = max(min(words, len(features) // _PATCHES_A_WORD), 2)
    k_means = MiniBatchKMeans(
        words,
        init="random",
        n_init=1,
        batch_size=_BATCH,
        max_iter=_PASSES,
        max_no_improvement=None,
        compute_labels=False,
        random_state=seed,
    )
    # Sums over several threads come in any order, and so would not repeat exactly.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        return np.unique(k_means.fit(features).cluster_centers_, axis=0)


def build_kd_tree(centres: np.ndarray) -> KdTree:
    """Halve the centres along their dimension of largest variance, down to one in each leaf."""
    members, nodes = [np.arange(len(centres))], list[tuple[object, ...]]()
    for own in members:
        if len(own) == 1:
            nodes.append((0, 0.0, 0, 0, own[0]))
            continue
        dimension = centres[own].var(axis=0).argmax()
        ranked = own[np.argsort(centres[own, dimension], kind="stable")]
        half = (len(own) + 1) // 2
        threshold = centres[ranked[half - 1 : half + 1], dimension].mean()
        nodes.append((dimension, threshold, len(members), len(members) + 1, -1))
        members += [ranked[:half], ranked[half:]]
    dimension, threshold, left, right, word = np.array(nodes).T
    dimension, left, right, word = (a.astype(np.int32) for a in (dimension, left, right, word))
    return KdTree(dimension, threshold.astype(np.float32), left, right, word)


def used_dimensions(features: np.ndarray, words: int, seed: int) -> np.ndarray:
    """The virtual projection: the dimensions that the tree of a small codebook splits on."""
    tree = build_kd_tree(learn_codebook(features, words, seed))
    used = np.unique(tree.dimension[tree.word < 0])
    return used if len(used) else np.arange(features.shape[1])
