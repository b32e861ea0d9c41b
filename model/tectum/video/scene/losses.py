"""What the networks should answer, and the cost of what they do."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tectum_firmware.scene.decoding import CENTRE, CLASSES, OFFSET, SIZE

# An object is a row of its centre's x and y, its width and height, and one of these or its class.
# Within a box that is IGNORED, nothing is taken for background.
IGNORED, ABSENT, STRANGER = -3, -2, -1
OBJECT_COLUMNS = 5
# The spread of an object's heat, as a share of its size, and at least so many cells.
_SPREAD, _LEAST_SPREAD = 0.12, 0.45
# Cells with more heat learn the object's box and its class.
_WARM, _COLD = 0.25, 0.01
_SMOOTHING = 0.05


def no_objects(frames: int, most: int) -> np.ndarray:
    return np.tile(np.array([0, 0, 1, 1, ABSENT], np.float32), (frames, most, 1))


def detection_loss(maps: Tensor, objects: Tensor, stride: int, alarm_cost: float = 1) -> Tensor:
    """`maps` is a `Detector`'s, and `objects` (frames, objects, OBJECT_COLUMNS) in pixels.

    A mistake far from every centre counts `alarm_cost` times.
    """
    frames, _, rows, columns = maps.shape
    cells = maps.permute(0, 2, 3, 1).reshape(frames, rows * columns, -1)
    grid = torch.cartesian_prod(torch.arange(rows), torch.arange(columns)).flip(1).to(maps) + 0.5
    centres, sizes, labels = objects[..., :2] / stride, objects[..., 2:4] / stride, objects[..., 4]
    spread = (_SPREAD * sizes).clamp(min=_LEAST_SPREAD)
    heat = (-0.5 * ((grid[:, None] - centres[:, None]) / spread[:, None]).square().sum(3)).exp()
    # The cell nearest to each centre has a heat of 1. Each cell serves its hottest object.
    heat *= (labels > ABSENT)[:, None] / heat.amax(1, keepdim=True).clamp(min=1e-6)
    heat, owner = heat.max(2)
    count = (labels > ABSENT).sum().clamp(min=1)

    # The quality focal loss (Li and others, 2020) spends little on the many empty cells.
    logits = cells[..., CENTRE]
    misses = functional.binary_cross_entropy_with_logits(logits, heat, reduction="none")
    misses = misses * torch.where(heat < _COLD, alarm_cost, 1)
    if (labels == IGNORED).any():
        inside = ((grid[:, None] - centres[:, None]).abs() < sizes[:, None] / 2 + 0.5).all(3)
        misses = misses * ((heat > _WARM) | ~(inside & (labels == IGNORED)[:, None]).any(2))
    finding = (misses * (logits.sigmoid() - heat).square()).sum() / count

    frame, cell = (heat > _WARM).nonzero(as_tuple=True)
    warm, own, weight = cells[frame, cell], (frame, owner[frame, cell]), heat[frame, cell]
    # Each object counts once, however many cells it warms.
    weight = weight / torch.zeros_like(labels).index_put_(own, weight, accumulate=True)[own]
    offsets = (warm[:, OFFSET] - centres[own] + grid[cell]) / spread[own]
    placing = offsets.abs().sum(1) / 4 + (warm[:, SIZE] - sizes[own].log()).abs().sum(1)
    # One question for each class, so that a stranger can be none of them.
    wanted = labels[own][:, None] == torch.arange(warm[:, CLASSES].shape[1], device=maps.device)
    naming = functional.binary_cross_entropy_with_logits(
        warm[:, CLASSES], wanted.float(), reduction="none"
    )
    return finding + (weight * (placing + naming.sum(1))).sum() / count


def class_loss(logits: Tensor, labels: Tensor) -> Tensor:
    return functional.cross_entropy(logits, labels, label_smoothing=_SMOOTHING)
