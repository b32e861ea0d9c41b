"""Chips: what the network sees of a candidate. The same for every back end."""

from dataclasses import dataclass

import cv2
import numba
import numpy as np

from tectum.video.attention.retina import ImagePyramid
from tectum_firmware.overlap import centres, sizes

CHIP_SCALE = 1 / 64  # The float network's input is the int8 chip times this.
OUTSIDE = (112, 112, 112)  # The colour beyond the frame's edge.
_CELL = 4  # Y's local mean and deviation are taken over 5x5 cells of this many pixels a side.
_MIN_DEVIATION = 4.0
_Y_GAIN, _CHROMA_GAIN = 36.0, 2.0


@dataclass(frozen=True)
class Framing:
    """How a box becomes a chip of `side` pixels, which shows `context` times the box.

    The paper stretches the box to fit. A `square` chip keeps shapes, and so tells their aspect.
    """

    side: int = 86
    context: float = 1.75
    square: bool = True
    channels: int = 3  # 1 is Y alone.

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.side, self.side, self.channels

    def extents(self, boxes: np.ndarray) -> np.ndarray:
        """The width and height that stand for each box."""
        return np.repeat(sizes(boxes)[:, None], 2, axis=1) if self.square else boxes[:, 2:]

    def steps(self, boxes: np.ndarray) -> np.ndarray:
        """For each box, the 2x2 matrix from steps in the chip to steps in the frame."""
        return self.extents(boxes)[:, :, None] * np.eye(2) * (self.context / self.side)

    def chips(self, pyramid: ImagePyramid, boxes: np.ndarray) -> np.ndarray:
        """int8 (N, side, side, channels)."""
        chips = normalise(sample(pyramid, centres(boxes), self.steps(boxes), self.side))
        return np.ascontiguousarray(chips[..., : self.channels])


def sample(
    pyramid: ImagePyramid,
    middles: np.ndarray,
    steps: np.ndarray,
    side: int,
    repeats_edge: bool = False,
) -> np.ndarray:
    """Square cuts around `middles`, each from the level of the pyramid that does not alias."""
    stride = np.sqrt(np.square(steps).sum(axis=(1, 2)) / 2)
    levels = np.clip(np.log2(np.maximum(stride, 1e-6)) + 0.4, 0, pyramid.depth).astype(int)
    origins = middles - steps.sum(axis=2) * (side - 1) / 2
    affines = np.dstack([steps, origins]) / (1 << levels)[:, None, None]
    affines[:, :, 2] -= 0.5  # OpenCV counts from the centre of the first pixel.
    cuts = np.empty((len(steps), side, side, 3), np.uint8)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    border = cv2.BORDER_REPLICATE if repeats_edge else cv2.BORDER_CONSTANT
    for cut, affine, level in zip(cuts, affines, levels.tolist(), strict=True):
        cv2.warpAffine(pyramid.level(level), affine, (side, side), cut, flags, border, OUTSIDE)
    return cuts


def normalise(cuts: np.ndarray) -> np.ndarray:
    """BGR cuts as chips: U and V centred, Y less its local mean and over its local deviation."""
    count, side = cuts.shape[:2]
    chips = np.empty(cuts.shape, np.int8)
    _normalise(cuts.reshape(count, side, 3 * side), chips.reshape(count, side, 3 * side))
    return chips


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _normalise(cuts: np.ndarray, chips: np.ndarray) -> None:
    f32 = np.float32
    side = cuts.shape[1]
    cells = -(-side // _CELL)
    luma = np.empty((side, side), f32)
    columns = np.empty((2, side), f32)
    sums = np.zeros((3, cells + 1, cells + 1))  # Summed-area tables of 1, Y and its square.
    coarse = np.empty((2, cells, cells), f32)
    wide = np.empty((2, cells, side), f32)
    for n in range(len(cuts)):
        for row in range(cells):
            columns[:] = 0
            top, bottom = row * _CELL, min((row + 1) * _CELL, side)
            for y in range(top, bottom):
                cut, line = cuts[n, y], luma[y]
                for x in range(side):
                    blue, green, red = f32(cut[3 * x]), f32(cut[3 * x + 1]), f32(cut[3 * x + 2])
                    line[x] = f32(0.114) * blue + f32(0.587) * green + f32(0.299) * red
                for x in range(side):
                    columns[0, x] += line[x]
                    columns[1, x] += line[x] * line[x]
            total = squares = 0.0
            for x in range(side):
                total += columns[0, x]
                squares += columns[1, x]
                at = x // _CELL + 1
                sums[0, row + 1, at] = bottom * (x + 1)
                sums[1, row + 1, at] = sums[1, row, at] + total
                sums[2, row + 1, at] = sums[2, row, at] + squares
        _local_statistics(sums, coarse)
        for x in range(side):
            left, right, share = _between_cells(x, cells)
            for k in range(2):
                for row in range(cells):
                    low = coarse[k, row, left]
                    wide[k, row, x] = low + share * (coarse[k, row, right] - low)
        for y in range(side):
            upper, lower, share = _between_cells(y, cells)
            cut, chip, line = cuts[n, y], chips[n, y], luma[y]
            for x in range(side):
                mean = wide[0, upper, x] + share * (wide[0, lower, x] - wide[0, upper, x])
                gain = wide[1, upper, x] + share * (wide[1, lower, x] - wide[1, upper, x])
                columns[0, x] = (line[x] - mean) * gain
            for x in range(side):
                chip[3 * x] = _to_int8(columns[0, x])
                chip[3 * x + 1] = _to_int8(f32(0.492 * _CHROMA_GAIN) * (f32(cut[3 * x]) - line[x]))
                chip[3 * x + 2] = _to_int8(
                    f32(0.877 * _CHROMA_GAIN) * (f32(cut[3 * x + 2]) - line[x])
                )


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _local_statistics(sums: np.ndarray, coarse: np.ndarray) -> None:
    """Each cell's mean and gain. As in LeCun (2010), no deviation counts as below the average."""
    cells = coarse.shape[1]
    average = 0.0
    for row in range(cells):
        top, bottom = max(row - 2, 0), min(row + 3, cells)
        for column in range(cells):
            left, right = max(column - 2, 0), min(column + 3, cells)
            count = _window(sums[0], top, bottom, left, right)
            mean = _window(sums[1], top, bottom, left, right) / count
            variance = _window(sums[2], top, bottom, left, right) / count - mean * mean
            coarse[0, row, column], coarse[1, row, column] = mean, np.sqrt(max(variance, 0.0))
            average += coarse[1, row, column] / cells**2
    for row in range(cells):
        for column in range(cells):
            coarse[1, row, column] = _Y_GAIN / max(coarse[1, row, column], average, _MIN_DEVIATION)


@numba.njit(inline="always")
def _window(table: np.ndarray, top: int, bottom: int, left: int, right: int) -> float:
    return table[bottom, right] - table[top, right] - table[bottom, left] + table[top, left]


@numba.njit(inline="always")
def _between_cells(pixel: int, cells: int) -> tuple[int, int, np.float32]:
    place = min(max((pixel + 0.5) / _CELL - 0.5, 0.0), cells - 1)
    return int(place), min(int(place) + 1, cells - 1), np.float32(place - int(place))


@numba.njit(inline="always")
def _to_int8(value: np.float32) -> np.int8:
    return np.int8(np.int32(np.rint(min(max(value, np.float32(-127)), np.float32(127)))))
