"""Objects cut out and pasted into other frames, so that no class is known by its scene."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from tectum.video.training.augment import Variety, poses, repainting
from tectum.video.training.examples import Example
from tectum_firmware.overlap import around, centres, intersections, sizes

_PER_CLASS, _AT_MOST = 60, 400
_SIDE_PX = 64
_MARGIN = 1.4


class Cutout(NamedTuple):
    pixels: np.ndarray
    alpha: np.ndarray
    sides: np.ndarray  # Of the object's box, which is in the middle.
    size: float  # Relative to the frame that it came from.
    label: int


def cut_out(examples: Sequence[Example], rng: np.random.Generator) -> list[Cutout]:
    """Some objects of each class that stand alone, parted from their ground by GrabCut."""
    alone: dict[int, list[tuple[Example, np.ndarray]]] = {}
    for example in examples:
        apart = (intersections(example.boxes, example.boxes) > 0).sum(axis=1) == 1
        usable = apart & (sizes(example.boxes) >= 20)
        for box, label in zip(example.boxes[usable], example.labels[usable], strict=True):
            alone.setdefault(int(label), []).append((example, box))
    cutouts = []
    for label, objects in alone.items():
        for chosen in rng.permutation(len(objects))[: min(_PER_CLASS, _AT_MOST // len(alone))]:
            example, box = objects[chosen]
            if cutout := _segment(example, box, label):
                cutouts.append(cutout)
    return cutouts


def _segment(example: Example, box: np.ndarray, label: int) -> Cutout | None:
    width, height = (box[2:] * _MARGIN + 8).astype(int).tolist()
    middle = tuple((centres(box[None])[0] - 0.5).tolist())
    pixels = cv2.getRectSubPix(example.image(), (width, height), middle)
    scale = min(_SIDE_PX / box[2:].max(), 1)
    size = max(round(width * scale), 8), max(round(height * scale), 8)
    pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    sides = box[2:] * scale
    inner = around(np.array([size]) / 2, np.maximum(sides[None], 2))[0].round().astype(int)
    mask = np.zeros(pixels.shape[:2], np.uint8)
    cv2.setRNGSeed(0)
    cv2.grabCut(pixels, mask, tuple(inner.tolist()), None, None, 2, cv2.GC_INIT_WITH_RECT)
    alpha = cv2.morphologyEx(mask & 1, cv2.MORPH_CLOSE, None)
    # GrabCut drops thin parts, and a cyclist without the bicycle is a person.
    least = (0.85 if example.camera_moves else 0.7) * sides
    if alpha.sum() < 0.25 * sides.prod() or (cv2.boundingRect(alpha)[2:] < least).any():
        return None
    soft = cv2.GaussianBlur(alpha.astype(np.float32), (3, 3), 0.6)
    return Cutout(pixels, soft, sides, box[2:].max() / example.side, label)


def paste(
    image: np.ndarray, cutout: Cutout, taken: np.ndarray, variety: Variety, rng: np.random.Generator
) -> np.ndarray | None:
    """Paint `cutout` somewhere in `image`, and return its box. None if the place was `taken`."""
    frame = np.array(image.shape[1::-1])
    longer_px = np.clip(cutout.size * np.sqrt(frame.prod()) * 2 ** rng.normal(0, 0.5), 16, 130)
    pose = poses(rng, 1, variety)[0] * longer_px / cutout.sides.max()
    sides = np.sqrt(np.square(pose) @ np.square(cutout.sides))
    span = (np.abs(pose) @ cutout.sides).astype(int) + 4
    if (span >= frame).any():
        return None
    x, y = corner = rng.integers(frame - span)
    if intersections(np.array([[*corner, *span]]), taken).any():
        return None
    shift = (span - 1) / 2 - pose @ (np.array(cutout.alpha.shape[::-1]) - 1) / 2
    affine, size = np.column_stack([pose, shift]), span.tolist()
    pixels = cv2.warpAffine(cutout.pixels, affine, size)
    if rng.random() < 0.7:
        pixels = cv2.transform(pixels, repainting(rng))
    alpha = cv2.warpAffine(cutout.alpha, affine, size)
    place = image[y : y + span[1], x : x + span[0]]
    place[:] = cv2.blendLinear(pixels, place, alpha, 1 - alpha)
    return around((corner + span / 2)[None], sides[None])[0]
