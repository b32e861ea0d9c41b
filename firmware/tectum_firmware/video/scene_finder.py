"""Preset `scene` on video: a frame and its motion in tiles, and their maps joined again."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from tectum_firmware.scene.decoding import Candidates, candidates
from tectum_firmware.tail.interface import as_floats
from tectum_firmware.video.motion import Motion
from tectum_firmware.video.pictures import Picture, Planes

# The integer network, on the CPU or the accelerator: a row of results for each input.
Classify = Callable[[np.ndarray], np.ndarray]

# An input pixel has the brightness of 2x2 of the frame's, their two colours, and two motions.
CHANNELS = 8
# The frame's pixels in a cell of the map, and in the network's coarsest cell.
STRIDE, COARSEST = 8, 32
_OVERLAP = 96
# A frame is shrunk to this share of its proper size, if that saves cutting it up.
_SQUEEZE = 0.8
# Turns the six unsigned bytes of an input pixel into signed ones.
_SIGNS = np.uint64(0x0000_8080_8080_8080)


class Span(NamedTuple):
    """Along one axis, in the frame's pixels: where a tile starts, and what it answers for."""

    start: int
    first: int
    stop: int


class SceneFinder:
    """One stream's. `head` is `WholeFrameModel.head`. An `fps` of 0 is for unrelated stills."""

    def __init__(self, head: Mapping[str, Any], classify: Classify, fps: float) -> None:
        self._head, self._classify, self._fps = head, classify, fps * head["has_motion"]
        self._tile = 2 * head["input_shape"][1], 2 * head["input_shape"][0]
        self._size = 0, 0

    def working_size(self, size: tuple[int, int]) -> tuple[int, int]:
        return working_size(size, self._tile, self._head["least_side"], self._head["most_side"])

    def __call__(self, picture: Picture) -> Candidates:
        if picture.size != self._size:
            self._size, self._motion = picture.size, Motion(self._fps)
        width, height = working = self.working_size(picture.size)
        planes = picture.planes(width, height)
        down, across = _spans(height, self._tile[1]), _spans(width, self._tile[0])
        shape = (down[-1].start + self._tile[1]) // 2, (across[-1].start + self._tile[0]) // 2
        inputs = packed(planes, self._motion(planes.y) if self._fps else (), shape)
        places, (rows, columns, _) = list(product(down, across)), self._head["input_shape"]
        tiles = [inputs[y.start // 2 :, x.start // 2 :][:rows, :columns] for y, x in places]
        results = self._classify(np.stack(tiles) if len(tiles) > 1 else inputs[None])
        (coding,) = self._head["codings"]["results"]
        maps = as_floats(results.reshape(-1, *coding["shape"]), coding)
        parts = [
            one[_own_cells(y), _own_cells(x)] for one, (y, x) in zip(maps, places, strict=True)
        ]
        bands = [
            np.hstack(parts[at : at + len(across)]) for at in range(0, len(parts), len(across))
        ]
        found = candidates(np.vstack(bands) if len(bands) > 1 else bands[0], STRIDE)
        return found.within(*picture.size, np.divide(picture.size, working))


def packed(planes: Planes, motions: Sequence[np.ndarray], shape: tuple[int, int]) -> np.ndarray:
    """int8 of `shape` by `CHANNELS`. Beyond the frame its last row and column are repeated."""
    rows, columns = planes.u.shape
    whole = np.empty((*shape, CHANNELS), np.uint8)
    # Two neighbours move as one 16-bit number, which halves the copying.
    pairs, own = np.ascontiguousarray(planes.y).view(np.uint16), whole[:rows, :columns]
    for row in 0, 1:
        whole.view(np.uint16)[:rows, :columns, row] = pairs[row::2]
    for channel, plane in enumerate((planes.u, planes.v, *(motions or (0, 0))), 4):
        own[..., channel] = plane
    pixels = whole.view("<u8")
    pixels[:rows, columns:] = pixels[:rows, columns - 1 : columns]
    pixels[rows:] = pixels[rows - 1]
    pixels ^= _SIGNS
    return whole.view(np.int8)


def working_size(
    size: tuple[int, int], tile: tuple[int, int], least_side: float, most_side: float
) -> tuple[int, int]:
    """A side is the square root of an area. Training saw frames from the least to the most."""
    side = math.sqrt(size[0] * size[1])
    scale = min(max(side, least_side), most_side) / side
    fitting = min(tile[0] / size[0], tile[1] / size[1])
    scale = fitting if _SQUEEZE * scale <= fitting < scale else scale
    return max(round(size[0] * scale / 2), 1) * 2, max(round(size[1] * scale / 2), 1) * 2


@lru_cache(16)
def _spans(length: int, tile: int) -> list[Span]:
    """Tiles overlap, and each answers for what lies nearer to its own middle than to another's."""
    spare = -(-max(length - tile, 0) // COARSEST)
    steps = -(-spare // ((tile - min(_OVERLAP, tile // 2)) // COARSEST))
    starts = [COARSEST * (spare * step // (steps or 1)) for step in range(steps + 1)]
    seams = [0, *((starts[at] + tile + starts[at + 1]) // 2 for at in range(steps)), length]
    return list(map(Span, starts, seams, seams[1:]))


def _own_cells(span: Span) -> slice:
    return slice((span.first - span.start) // STRIDE, -((span.start - span.stop) // STRIDE))
