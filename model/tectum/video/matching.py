"""Which detections are hits: optimal assignment of oriented boxes, frame by frame."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import connected_components

from tectum.overlap import areas, intersections, upright
from tectum.video.labels import Boxes

_IGNORED_SHARE = 0.5
_MERGE_IOU = 0.2
_ROUNDING = 1e-9


class Matching(NamedTuple):
    """One entry for each detection. One that is neither a hit nor false is in an ignored region."""

    hit: np.ndarray
    false: np.ndarray


def match(truth: Boxes, found: Boxes, iou: float) -> Matching:
    """As many hits as can be had. A truth box without a label matches any class.

    Higher scores are served first, so the hits above any score are also as many as can be had
    with those detections alone.
    """
    hit, ignored = np.zeros(len(found), bool), np.zeros(len(found), bool)
    truths = truth.by_frame()
    for frame, rows in found.frame_rows().items():
        if (here := truths.get(frame)) is None:
            continue
        rows = rows[np.argsort(found.score[rows], kind="stable")]
        detections = found[rows]
        shared, overlaps = _overlaps(detections, here)
        close = overlaps >= iou - _ROUNDING
        same = (detections.label[:, None] == here.label) | (here.label == "")
        gains = (close & same & ~here.ignore) * np.arange(1, len(rows) + 1)[:, None]
        pairs = linear_sum_assignment(gains, maximize=True)
        hit[rows[pairs[0]]] = gains[pairs] > 0
        inside = shared > _IGNORED_SHARE * areas(detections.xywh)[:, None]
        ignored[rows] = ((close | inside) & here.ignore).any(axis=1)
    return Matching(hit, ~hit & ~ignored)


def merged(boxes: Boxes) -> Boxes:
    """Without labels, and with each group of overlapping boxes replaced by its union."""
    counted = boxes[~boxes.ignore]
    xywh, angle, kept = counted.xywh.copy(), counted.angle.copy(), np.ones(len(counted), bool)
    for rows in counted.frame_rows().values():
        touching = _overlaps(counted[rows], counted[rows])[1] > _MERGE_IOU
        if np.count_nonzero(np.triu(touching, 1)):
            groups = connected_components(touching, directed=False)[1]
            for group in np.flatnonzero(np.bincount(groups) > 1):
                members = rows[groups == group]
                xywh[members[0]], angle[members[0]] = _union(counted[members])
                kept[members[1:]] = False
    unions = Boxes(counted.frame, xywh, "", angle, images=boxes.images)
    return Boxes.concatenate([unions[kept], boxes[boxes.ignore]])


def _union(boxes: Boxes) -> tuple[tuple[float, ...], float]:
    points = boxes.corners().reshape(-1, 2)
    if not boxes.angle.any():
        return (*points.min(axis=0), *np.ptp(points, axis=0)), 0.0
    (x, y), (w, h), angle = cv2.minAreaRect(points.astype(np.float32))
    return (x - w / 2, y - h / 2, w, h), angle


def _overlaps(first: Boxes, second: Boxes) -> tuple[np.ndarray, np.ndarray]:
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
