"""A teacher's look at a frame: whole, and in tiles where that shows objects that are too small."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product

import numpy as np

from tectum_firmware.overlap import ious, shares_inside, survivors
from tectum_firmware.scene.decoding import Candidates

# From a BGR image to its objects, the surest first.
Detect = Callable[[np.ndarray], Candidates]

SURE = 0.85
# Tiles along each side. They overlap by this share, and have at least so many pixels a side.
GRIDS, _OVERLAP, _LEAST_TILE = (1, 2, 4), 0.2, 200
# Finer tiles must add this share to the sure objects, since they take four times as long.
_WORTH_TILING = 0.25
_SAME_OBJECT, _INSIDE = 0.55, 0.85
# Larger objects, as a share of a tile, are left to the coarser look.
_LARGEST_IN_A_TILE = 0.25


def choose_grid(detect: Detect, samples: Sequence[np.ndarray]) -> int:
    """How many tiles along each side are worth their time, going by some frames."""
    chosen, found = 1, [detect(image) for image in samples]
    for grid in GRIDS[1:]:
        if min(min(image.shape[:2]) for image in samples) < grid * _LEAST_TILE:
            break
        before = _count_sure(found)
        pairs = zip(found, samples, strict=True)
        found = [_merged([had, *_in_tiles(detect, image, grid)]) for had, image in pairs]
        if _count_sure(found) > (1 + _WORTH_TILING) * before:
            chosen = grid
        elif before:
            break
    return chosen


def look(detect: Detect, image: np.ndarray, grid: int) -> Candidates:
    """With every grid up to `grid`."""
    finer = (part for each in GRIDS[1:] if each <= grid for part in _in_tiles(detect, image, each))
    return _merged([detect(image), *finer])


def _in_tiles(detect: Detect, image: np.ndarray, grid: int) -> Iterator[Candidates]:
    frame = np.array(image.shape[1::-1])
    tile = np.ceil(frame / (grid - (grid - 1) * _OVERLAP)).astype(int)
    for place in product(range(grid), repeat=2):
        x, y = corner = (frame - tile) * place // (grid - 1)
        centres, sizes, scores = detect(image[y : y + tile[1], x : x + tile[0]])
        # What a tile's inner edge cuts shows whole in its neighbour.
        is_cut = (centres - sizes / 2 < 2) & (corner > 0)
        is_cut |= (centres + sizes / 2 > tile - 2) & (corner + tile < frame)
        own = ~(is_cut | (sizes > _LARGEST_IN_A_TILE * tile)).any(axis=1)
        yield Candidates(centres[own] + corner, sizes[own], scores[own])


def _merged(parts: Sequence[Candidates]) -> Candidates:
    """The surest box of each object. One of the same class that is mostly inside it is a part."""
    every = Candidates(*map(np.concatenate, zip(*parts, strict=True)))
    order = np.argsort(-every.scores.max(axis=1), kind="stable")
    boxes, labels = every.boxes[order], every.scores[order].argmax(axis=1)
    is_part = (shares_inside(boxes, boxes) > _INSIDE) & (labels[:, None] == labels)
    kept = order[survivors((ious(boxes, boxes) > _SAME_OBJECT) | is_part | is_part.T)]
    return Candidates(*(each[kept] for each in every))


def _count_sure(found: Sequence[Candidates]) -> int:
    return sum(int((each.scores.max(axis=1) >= SURE).sum()) for each in found)
