"""What ONNX's attributes mean for the windows of a convolution, a pool or a resize."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tectum.video.convnet.geometry import Padding, Pair
from tectum.video.convnet.importing.onnx_file import Node
from tectum.video.convnet.importing.tensors import HostOnly, Tensor

_ROUNDINGS: dict[str, Any] = {
    "floor": np.floor,
    "ceil": np.ceil,
    "round_prefer_floor": lambda x: np.ceil(x - 0.5),
    "round_prefer_ceil": lambda x: np.floor(x + 0.5),
}


def pair(values: Sequence[int], missing: int = 1) -> Pair:
    """Rows and columns. A signal is one row."""
    rows, columns = [missing, missing, *map(int, values)][-2:]
    return rows, columns


def sides(before: Sequence[int], after: Sequence[int]) -> Padding:
    return *pair(before, 0), *pair(after, 0)


def padding_of(node: Node, size: Pair, window: Any, stride: Pair) -> Padding:
    automatic = node.options.get("auto_pad", "NOTSET")
    if not automatic.startswith("SAME"):
        pads = node.options.get("pads", ())
        return sides(pads[: len(pads) // 2], pads[len(pads) // 2 :])
    total = np.maximum((-(-np.array(size) // stride) - 1) * stride + window - size, 0)
    before = total // 2 if automatic == "SAME_UPPER" else total - total // 2
    return sides(before, total - before)


def unsliced(
    source: Tensor, weights: np.ndarray, walk: dict[str, Any]
) -> tuple[Tensor, np.ndarray]:
    """A convolution of every n-th pixel at several offsets, as YOLO's Focus layer takes them.

    It is a larger one of the whole map, and `walk` is changed to that one's.
    """
    height, width = source.size
    if len(source.shape) == 4 and walk["groups"] == 1 and walk["dilation"] == (1, 1):
        _, _, rows, columns = source.shape
        down, across = height // rows, width // columns
        channel, pixel = np.divmod(source.index[0, :, 0, 0], height * width)
        y, x = np.divmod(pixel, width)
        grid = np.arange(rows)[:, None] * down * width + np.arange(columns) * across
        is_tiled = (
            (down * rows, across * columns) == source.size and y.max() < down and x.max() < across
        )
        if is_tiled and np.array_equal(source.index[0], source.index[0, :, :1, :1] + grid):
            channels, place = np.unique(source.channels[channel], return_inverse=True)
            outputs, tall, wide, _ = weights.shape
            larger: np.ndarray = np.zeros((down, across, len(channels), outputs, tall, wide))
            np.add.at(larger, (y, x, place), weights.transpose(3, 0, 1, 2))
            larger = larger.transpose(3, 4, 0, 5, 1, 2).reshape(
                outputs, tall * down, wide * across, -1
            )
            for key in "stride", "padding":
                walk[key] = tuple(n * (down, across)[at % 2] for at, n in enumerate(walk[key]))
            return replace(source, channels=channels, shuffled=None, channels_last=False), larger
    raise HostOnly(
        "a convolution of a map that was cropped, or whose pixels were moved",
        "Before a convolution, only slice, join and shuffle whole channels.",
    )


def resize_taps(
    node: Node, old: Sequence[int], new: Sequence[int], scales: Any, opset: int
) -> list[np.ndarray] | None:
    """For each axis, where each new value lies among the old. None for a way that isn't known."""
    is_old, options = opset < 11, node.options
    way = "asymmetric" if is_old else options.get("coordinate_transformation_mode", "half_pixel")
    rounding = "floor" if is_old else options.get("nearest_mode", "round_prefer_floor")
    mode, taps = options.get("mode", "nearest"), []
    for before, after, scale in zip(old, new, scales, strict=True):
        counted = np.arange(after)
        places = {
            "asymmetric": counted / scale,
            "half_pixel": (counted + 0.5) / scale - 0.5,
            "pytorch_half_pixel": ((counted + 0.5) / scale - 0.5) * (after > 1),
            "tf_half_pixel_for_nn": (counted + 0.5) / scale,
            "align_corners": counted * (before - 1) / max(after - 1, 1),
        }.get(way)
        if places is None or mode == "cubic" or options.get("antialias"):
            return None
        places = _ROUNDINGS[rounding](places) if mode == "nearest" else places
        taps.append(counted if before == after else places.clip(0, before - 1))
    return taps
