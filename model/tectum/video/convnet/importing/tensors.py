"""An ONNX tensor as a way to look at the accelerator's maps.

Reshapes, transposes, splits and joins are carried out on an array of indices. What comes of that
tells the next layer which channels it reads, however an exporter has spelt it.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tectum.video.convnet.activations import Activation
from tectum.video.convnet.geometry import Pair, Shape
from tectum.video.convnet.graph import Part, View

# A channel's number has its map's above these bits.
_CHANNEL_BITS = 32


class HostOnly(Exception):
    """The accelerator cannot run `what`. That is no fault while only light work comes after it."""

    def __init__(self, what: str, remedy: str = "Move it behind the last convolution.") -> None:
        self.what, self.remedy = what, remedy


@dataclass(frozen=True, eq=False)
class Tensor:
    """Some `channels` of maps of one `size`, as a tensor of `shape`.

    It is in order, channel by channel or else `channels_last`, unless `shuffled` has each value's
    `channel * pixels + pixel`.
    """

    channels: np.ndarray
    size: Pair
    shape: tuple[int, ...]
    channels_last: bool = False
    shuffled: np.ndarray | None = None
    # Point-wise steps that no stage has taken on yet, by the names of their results. The last one
    # gives this tensor. An operand is such a name, "" for the maps' own values, or a constant.
    steps: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)

    @classmethod
    def of_map(
        cls, number: int, map_shape: Shape, shape: tuple[int, ...], channels_last: bool
    ) -> Tensor:
        height, width, channels = map_shape
        numbers = (number << _CHANNEL_BITS) + np.arange(channels)
        is_either = channels == 1 or height * width == 1
        return cls(numbers, (height, width), shape, channels_last and not is_either)

    @property
    def map_shape(self) -> Shape:
        return *self.size, len(self.channels)

    @property
    def view(self) -> View:
        runs = np.split(self.channels, np.flatnonzero(np.diff(self.channels) != 1) + 1)
        firsts = (divmod(int(run[0]), 1 << _CHANNEL_BITS) for run in runs)
        return tuple(Part(n, at, at + len(run)) for (n, at), run in zip(firsts, runs, strict=True))

    @property
    def activation(self) -> Activation:
        numbers = {name: number for number, name in enumerate(["", *self.steps])}
        steps = self.steps.values()
        return Activation(tuple((how, *(numbers.get(x, x) for x in rest)) for how, *rest in steps))

    @property
    def index(self) -> np.ndarray:
        if self.shuffled is not None:
            return self.shuffled
        index = np.arange(math.prod(self.shape), dtype=np.int32).reshape(len(self.channels), -1)
        return (index.T if self.channels_last else index).reshape(self.shape)

    @property
    def is_plain(self) -> bool:
        """Whether it is a map or a vector, and not the start of some decoding."""
        return self.shuffled is None and (len(self.shape) in (2, 4) or self.size[0] == 1)

    def has_form_of(self, other: Tensor) -> bool:
        forms = [(x.map_shape, x.shape, x.channels_last, x.shuffled is None) for x in (self, other)]
        return forms[0] == forms[1] and self.shuffled is None

    def pixel_axes(self, channels_last: bool) -> tuple[int, ...] | None:
        """The axes of the rows and the columns, if it is a map in that order. A signal has one."""
        height, width, channels = self.map_shape
        is_either = channels == 1 or height * width == 1
        size = (width,) if len(self.shape) == 3 and height == 1 else self.size
        wanted = (1, *size, channels) if channels_last else (1, channels, *size)
        is_ordered = self.shuffled is None and (is_either or channels_last == self.channels_last)
        if is_ordered and self.shape == wanted:
            return tuple(range(2 - channels_last, 2 - channels_last + len(size)))
        return None

    def per_channel(self, constant: np.ndarray) -> np.ndarray:
        """What a constant that is broadcast over this tensor is for each channel."""
        if np.broadcast_shapes(constant.shape, self.shape) == self.shape:
            values, count = np.broadcast_to(constant, self.shape), len(self.channels)
            rows = values.reshape(-1, count).T if self.channels_last else values.reshape(count, -1)
            if (rows == rows[:, :1]).all():
                return rows[:, 0]
        raise HostOnly("a constant that differs from pixel to pixel")


def side_by_side(tensors: Sequence[Tensor]) -> tuple[Tensor, list[np.ndarray]]:
    """One tensor with the channels of all, and the indices of each into it."""
    if len({each.size for each in tensors}) > 1:
        raise HostOnly("a join of maps of different sizes", "Pool or upsample them to one size.")
    starts = np.cumsum([0, *(math.prod(each.map_shape) for each in tensors)]).tolist()
    joint = replace(tensors[0], channels=np.concatenate([each.channels for each in tensors]))
    return joint, [each.index + start for each, start in zip(tensors, starts, strict=False)]


def rearranged(tensor: Tensor, index: np.ndarray) -> Tensor:
    """The values of `tensor` at `index`. Its channels come in the order of their first use."""
    pixels = math.prod(tensor.size)
    for channels_last in (False, True) if index.size % pixels == 0 else ():
        rows = index.reshape(pixels, -1).T if channels_last else index.reshape(-1, pixels)
        used = rows[:, 0] // pixels
        if np.array_equal(rows, (used * pixels)[:, None] + np.arange(pixels, dtype=np.int32)):
            return Tensor(tensor.channels[used], tensor.size, index.shape, channels_last)
    return Tensor(tensor.channels, tensor.size, index.shape, shuffled=index)
