"""The layers of a network as PyTorch and ONNX describe them, before any pass has run."""

from dataclasses import dataclass

import numpy as np

from tectum.errors import TectumError
from tectum.video.convnet.activations import Activation

Pair = tuple[int, int]
# Top, left, bottom, right.
Padding = tuple[int, int, int, int]
# Height, width, channels.
Shape = tuple[int, int, int]

NO_PADDING = (0, 0, 0, 0)
CHIP_SHAPE = (86, 86, 3)


@dataclass(frozen=True, eq=False)
class Convolution:
    """`weights` is (outputs, inputs of a group, height, width)."""

    name: str
    weights: np.ndarray
    bias: np.ndarray | None = None
    stride: Pair = (1, 1)
    padding: Padding = NO_PADDING
    groups: int = 1


@dataclass(frozen=True, eq=False)
class Linear:
    """`weights` is (outputs, inputs), with the inputs flattened channel by channel."""

    name: str
    weights: np.ndarray
    bias: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Affine:
    """`gain * x + offset`, with one of each for every channel or for all: a batch norm, say."""

    name: str
    gain: np.ndarray | float = 1.0
    offset: np.ndarray | float = 0.0


@dataclass(frozen=True)
class Pooling:
    """With `cells`, the size and the stride are those that leave so many rows and columns."""

    name: str
    average: bool
    size: Pair = (1, 1)
    stride: Pair = (1, 1)
    padding: Padding = NO_PADDING
    cells: Pair | None = None


@dataclass(frozen=True)
class Pointwise:
    name: str
    activation: Activation


@dataclass(frozen=True)
class Softmax:
    name: str


Layer = Convolution | Linear | Affine | Pooling | Pointwise | Softmax


def batch_norm(
    name: str,
    gain: np.ndarray | float,
    offset: np.ndarray | float,
    mean: np.ndarray,
    variance: np.ndarray,
    epsilon: float,
) -> Affine:
    gain = gain / np.sqrt(variance.astype(np.float64) + epsilon)
    return Affine(name, gain, offset - gain * mean)


def unsupported(name: str, what: str, remedy: str = "") -> TectumError:
    remedy = remedy or (
        "It runs a chain of convolutions from 1x1 to 7x7, batch norm, max and average pooling, "
        "point-wise activations and linear layers."
    )
    return TectumError(f"Layer {name!r}: the accelerator cannot run {what}. {remedy}")
