"""Which detections are hits: optimal assignment of oriented boxes, frame by frame."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from tectum.video.data.labels import Boxes
from tectum.video.data.labels.boxes import Pardon, rows_by_value
from tectum_firmware.overlap import areas, intersections, upright

_IGNORED_SHARE = 0.5
_MERGE_IOU = 0.2
_ROUNDING = 1e-9
# Up to so many boxes are each compared with all the others.
_CROWD = 200


class Matching(NamedTuple):
    """One entry for each detection. One that is neither a hit nor false is in an ignored region."""

    hit: np.ndarray
    false: np.ndarray
    partner: np.ndarray  # A hit's row in the truth.


def match(truth: Boxes, found: Boxes, *ious: float) -> list[Matching]:
    """At each of `ious`, as many hits as can be had.

    A truth box without a label matches any class. Higher scores are served first, so the hits
    above any score are also as many as can be had with those detections alone.
    """
    hit, ignored = np.zeros((2, len(ious), len(found)), bool)
    least = np.array(ious)[:, None, None] - _ROUNDING
    partner = np.zeros(hit.shape, int)
    for true_rows, rows in neighbourhoods(truth, found):
        here = truth[true_rows]
        rows = rows[np.argsort(found.score[rows], kind="stable")]
        detections = found[rows]
        shared, overlaps = overlaps_of(detections, here)
        close = overlaps >= least
        same = (detections.label[:, None] == here.label) | (here.label == "")
        gains = (close & same & ~here.ignore) * np.arange(1, len(rows) + 1)[:, None]
        for own_ignored, own_gains, own_close in zip(ignored, gains, close, strict=True):
            excused = _matching_distractors(overlaps * own_close, here)
            own_ignored[rows[excused]], own_gains[excused] = True, 0
        for own_hits, own_partners, own_gains in zip(hit, partner, gains, strict=True):
            pairs = linear_sum_assignment(own_gains, maximize=True)
            own_hits[rows[pairs[0]]] = own_gains[pairs] > 0
            own_partners[rows[pairs[0]]] = true_rows[pairs[1]]
        if (regions := here.ignore & (here.pardon == Pardon.INSIDE)).any():
            inside = shared > _IGNORED_SHARE * areas(detections.xywh)[:, None]
            ignored[:, rows] |= ((close | inside) & regions).any(axis=2)
    return list(map(Matching, hit, ~hit & ~ignored, partner, strict=True))


def neighbourhoods(first: Boxes, second: Boxes) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Rows of both that may overlap: those of a frame, and in a crowded frame those of a part."""
    firsts = rows_by_value(first.frame)
    for frame, theirs in rows_by_value(second.frame).items():
        if (ours := firsts.get(frame)) is None:
            continue
        if len(ours) * len(theirs) <= _CROWD**2:
            yield ours, theirs
            continue
        both = np.vstack([upright(first[ours].corners()), upright(second[theirs].corners())])
        groups = _touching_groups(both)
        # Small groups are taken several at a time, since each look costs a fixed time.
        parts = (np.cumsum(np.bincount(groups)) // _CROWD)[groups]
        for members in rows_by_value(parts).values():
            own, other = members[members < len(ours)], members[members >= len(ours)] - len(ours)
            if len(own) and len(other):
                yield ours[own], theirs[other]


def _touching_groups(boxes: np.ndarray) -> np.ndarray:
    """A number for each upright box. Boxes that overlap share theirs."""
    order = np.argsort(boxes[:, 0])
    boxes, pairs = boxes[order], []
    for start in range(0, len(boxes), _CROWD):
        band = boxes[start : start + _CROWD]
        stop = np.searchsorted(boxes[:, 0], (band[:, 0] + band[:, 2]).max(), "right")
        pairs.append(order[start + np.argwhere(intersections(band, boxes[start:stop]) > 0)])
    return _groups(np.concatenate(pairs), len(boxes))


def _groups(pairs: np.ndarray, count: int) -> np.ndarray:
    touching = coo_array((np.ones(len(pairs), bool), pairs.T), shape=(count, count))
    return connected_components(touching, directed=False)[1]


def _matching_distractors(overlaps: np.ndarray, truth: Boxes) -> np.ndarray:
    """The detections that go to a distractor when all boxes compete for them, as in TrackEval."""
    if not (is_distractor := truth.ignore & (truth.pardon == Pardon.MATCH)).any():
        return np.empty(0, int)
    rows, columns = linear_sum_assignment(overlaps, maximize=True)
    return rows[(overlaps[rows, columns] > 0) & is_distractor[columns]]


def merged(boxes: Boxes) -> Boxes:
    """Without labels, and with each group of overlapping boxes replaced by its union."""
    counted = boxes[~boxes.ignore]
    xywh, angle, kept = counted.xywh.copy(), counted.angle.copy(), np.ones(len(counted), bool)
    pairs = [np.empty((0, 2), int)]
    for rows, _ in neighbourhoods(counted, counted):
        here = counted[rows]
        pairs.append(rows[np.argwhere(overlaps_of(here, here)[1] > _MERGE_IOU)])
    groups = _groups(np.concatenate(pairs), len(counted))
    crowded = np.flatnonzero(np.bincount(groups)[groups] > 1)
    for members in rows_by_value(groups[crowded]).values():
        first, *others = rows = crowded[members]
        xywh[first], angle[first] = _union(counted[rows])
        kept[others] = False
    unions = Boxes(counted.frame, xywh, "", angle, images=boxes.images)
    return Boxes.concatenate([unions[kept], boxes[boxes.ignore]])


def _union(boxes: Boxes) -> tuple[tuple[float, ...], float]:
    if not boxes.angle.any():
        low, high = boxes.xywh[:, :2].min(0), (boxes.xywh[:, :2] + boxes.xywh[:, 2:]).max(0)
        return (*low, *high - low), 0.0
    (x, y), (w, h), angle = cv2.minAreaRect(boxes.corners().reshape(-1, 2).astype(np.float32))
    return (x - w / 2, y - h / 2, w, h), angle


def overlaps_of(first: Boxes, second: Boxes) -> tuple[np.ndarray, np.ndarray]:
    """The areas that boxes share, and those over the areas of their unions."""
    if first.angle.any() or second.angle.any():
        shared = intersections(upright(first.corners()), upright(second.corners()))
        ours, theirs = first.corners(), second.corners()
        for row, column in zip(*np.nonzero(shared), strict=True):
            shared[row, column] = _shared_area(ours[row], theirs[column])
    else:
        shared = intersections(first.xywh, second.xywh)
    union = areas(first.xywh)[:, None] + areas(second.xywh) - shared
    return shared, shared / np.maximum(union, _ROUNDING)


def _shared_area(polygon: np.ndarray, window: np.ndarray) -> float:
    """Sutherland-Hodgman clipping, in doubles: OpenCV's misses equal boxes by its rounding."""
    points, corners = [complex(*p) for p in polygon], [complex(*p) for p in window]
    turn = np.sign(_signed_area(corners))
    for start, end in zip(corners, corners[1:] + corners[:1], strict=True):
        depths = [turn * ((point - start) * (end - start).conjugate()).imag for point in points]
        clipped = []
        for at, (point, depth) in enumerate(zip(points, depths, strict=True)):
            if (depth < 0) != (depths[at - 1] < 0):
                clipped.append(point + (points[at - 1] - point) * depth / (depth - depths[at - 1]))
            if depth >= 0:
                clipped.append(point)
        points = clipped
    return abs(_signed_area(points))


def _signed_area(points: list[complex]) -> float:
    return sum((points[at - 1].conjugate() * point).imag for at, point in enumerate(points)) / 2
