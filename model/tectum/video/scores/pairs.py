"""Scores that ask which found box is which true one: the confusion of classes, and IDF1."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array, eye_array, hstack
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from tectum.files.model_file import BACKGROUND
from tectum.video.data.labels import Boxes
from tectum.video.scores.matching import Matching, neighbourhoods, overlaps_of


def confusions(
    truth: Boxes, found: Boxes, matching: Matching, iou: float
) -> Counter[tuple[str, str]]:
    """How often each true class was given each name. The background stands for no box.

    Hits keep their boxes. What they leave on both sides is paired without regard to class.
    """
    is_missed = ~truth.ignore
    is_missed[matching.partner[matching.hit]] = False
    hits = zip(truth.label[matching.partner[matching.hit]], found.label[matching.hit], strict=True)
    missed, false, counts = truth[is_missed], found[matching.false], Counter(hits)
    counts.update((name, BACKGROUND) for name in missed.label)
    counts.update((BACKGROUND, name) for name in false.label)
    for true, given, is_close in _frames(missed, false, iou):
        for row, column in zip(*linear_sum_assignment(is_close, maximize=True), strict=True):
            if is_close[row, column]:
                counts[true.label[row], given.label[column]] += 1
                counts.subtract([(true.label[row], BACKGROUND), (BACKGROUND, given.label[column])])
    return +counts


def has_tracks(boxes: Boxes) -> bool:
    return bool((boxes.track[~boxes.ignore] >= 0).all())


def identity_hits(truth: Boxes, found: Boxes, iou: float) -> int:
    """The most boxes that overlap, if each found track may stand for one true track throughout."""
    pairs = [np.empty((0, 2), int)]
    for true, given, is_close in _frames(truth, found, iou):
        rows, columns = np.nonzero(is_close)
        pairs.append(np.unique(np.column_stack([true.track[rows], given.track[columns]]), axis=0))
    places = tuple(np.unique(side, return_inverse=True)[1] for side in np.concatenate(pairs).T)
    # Sparse, since a long clip has thousands of tracks. Each true one also gets a partner to spare,
    # which is worth 1, where a real one is worth 1 more than the frames that they share.
    count, others = (int(side.max(initial=0)) + 1 for side in places)
    shared = csr_array((np.ones(len(places[0])), places), (count, others))
    shared.data += 1
    worths = hstack([shared, eye_array(count)], "csr")
    return int(worths[min_weight_full_bipartite_matching(worths, maximize=True)].sum()) - count


def _frames(truth: Boxes, found: Boxes, iou: float) -> Iterator[tuple[Boxes, Boxes, np.ndarray]]:
    for ours, theirs in neighbourhoods(truth, found):
        true, given = truth[ours], found[theirs]
        yield true, given, overlaps_of(true, given)[1] >= iou - 1e-9
