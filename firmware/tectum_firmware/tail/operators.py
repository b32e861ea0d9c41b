"""ONNX's light operators in NumPy. Each takes its inputs in order, and its attributes by name.

Where an attribute became an input in a later version of ONNX, one parameter serves as both.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

Operator = Callable[..., Any]


def _sigmoid(x: np.ndarray) -> np.ndarray:
    """By way of tanh, which never overflows. In place, as a YOLO has a million of these."""
    y = np.asarray(0.5 * x)
    np.tanh(y, out=y)
    y += 1
    y *= 0.5
    return y


def _softplus(x: np.ndarray) -> np.ndarray:
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def _erf(x: np.ndarray) -> np.ndarray:
    """Abramowitz and Stegun's 7.1.26, which is within 0.0000002."""
    t = 1 / (1 + 0.3275911 * np.abs(x))
    series = 0.254829592 + t * (
        -0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))
    )
    return np.sign(x) * (1 - t * series * np.exp(-x * x))


def _gelu(x: np.ndarray, approximate: str = "none") -> np.ndarray:
    if approximate == "tanh":
        return x * _sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x * x * x))
    return 0.5 * x * (1 + _erf(x / math.sqrt(2)))


def _elu(x: np.ndarray, alpha: float = 1.0) -> np.ndarray:
    return np.maximum(x, 0) + alpha * np.expm1(np.minimum(x, 0))


def _clip(x: np.ndarray, min: Any = None, max: Any = None) -> np.ndarray:
    return np.clip(x, -np.inf if min is None else min, np.inf if max is None else max)


def _leaky(x: np.ndarray, alpha: Any = 0.01) -> np.ndarray:
    return np.where(x < 0, alpha * x, x)


def _divide(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Integers give an integer."""
    kind = np.result_type(a, b)
    return a / b if kind.kind == "f" else np.trunc(a / b).astype(kind)


# Each output depends on the inputs at its own place alone.
POINTWISE: dict[str, Operator] = {
    "Abs": np.abs,
    "Add": np.add,
    "Clip": _clip,
    "Div": _divide,
    "Elu": _elu,
    "Erf": _erf,
    "Gelu": _gelu,
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: np.clip(alpha * x + beta, 0, 1),
    "HardSwish": lambda x: x * np.clip(x / 6 + 0.5, 0, 1),
    "LeakyRelu": _leaky,
    "Max": lambda *xs: reduce(np.maximum, xs),
    "Min": lambda *xs: reduce(np.minimum, xs),
    "Mish": lambda x: x * np.tanh(_softplus(x)),
    "Mul": np.multiply,
    "Neg": np.negative,
    "Pow": lambda x, power: np.power(x, power).astype(np.result_type(x)),
    "PRelu": _leaky,
    "Relu": lambda x: np.maximum(x, 0),
    "Selu": lambda x, alpha=1.6732632, gamma=1.050701: gamma * _elu(x, alpha),
    "Sigmoid": _sigmoid,
    "Softplus": _softplus,
    "Softsign": lambda x: x / (1 + np.abs(x)),
    "Sub": np.subtract,
    "Sum": lambda *xs: reduce(np.add, xs),
    "Tanh": np.tanh,
}


def _axes(axes: Any) -> tuple[int, ...] | None:
    return None if axes is None or not np.size(axes) else tuple(np.ravel(axes).tolist())


def _reshape(x: np.ndarray, shape: np.ndarray, allowzero: int = 0) -> np.ndarray:
    return x.reshape([size or x.shape[axis] for axis, size in enumerate(shape)])


def _slice(x: np.ndarray, starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> Any:
    cuts = [slice(None)] * x.ndim
    for at, axis in enumerate(_axes(axes) or range(len(starts))):
        cuts[axis] = slice(int(starts[at]), int(ends[at]), 1 if steps is None else int(steps[at]))
    return x[tuple(cuts)]


def _split(x: np.ndarray, split: Any = None, axis: int = 0, num_outputs: int = 0) -> list[Any]:
    if split is None:
        split = [math.ceil(x.shape[axis] / num_outputs)] * num_outputs
    return np.split(x, np.cumsum(split)[:-1], axis)


def _space_to_depth(x: np.ndarray, blocksize: int) -> np.ndarray:
    count, channels, height, width = x.shape
    size = height // blocksize, width // blocksize
    blocks = x.reshape(count, channels, size[0], blocksize, size[1], blocksize)
    return blocks.transpose(0, 3, 5, 1, 2, 4).reshape(count, -1, *size)


def _depth_to_space(x: np.ndarray, blocksize: int, mode: str = "DCR") -> np.ndarray:
    count, _, height, width = x.shape
    if mode == "DCR":
        blocks = x.reshape(count, blocksize, blocksize, -1, height, width).transpose(
            0, 3, 1, 2, 4, 5
        )
    else:
        blocks = x.reshape(count, -1, blocksize, blocksize, height, width)
    spread = blocks.transpose(0, 1, 4, 2, 5, 3)
    return spread.reshape(count, -1, height * blocksize, width * blocksize)


# They only move values about.
LAYOUT: dict[str, Operator] = {
    "Concat": lambda *xs, axis: np.concatenate(xs, axis),
    "DepthToSpace": _depth_to_space,
    "Dropout": lambda x, *_, **__: x,
    "Expand": lambda x, shape: np.broadcast_to(x, np.broadcast_shapes(x.shape, tuple(shape))),
    "Flatten": lambda x, axis=1: x.reshape(math.prod(x.shape[:axis]), -1),
    "Gather": lambda x, indices, axis=0: np.take(x, np.asarray(indices, np.intp), axis),
    "Identity": lambda x: x,
    "Reshape": _reshape,
    "Slice": _slice,
    "SpaceToDepth": _space_to_depth,
    "Split": _split,
    "Squeeze": lambda x, axes=None: np.squeeze(x, _axes(axes)),
    "Tile": lambda x, repeats: np.tile(x, tuple(repeats)),
    "Transpose": lambda x, perm=None: np.transpose(x, perm),
    "Unsqueeze": lambda x, axes: np.expand_dims(x, _axes(axes) or ()),
}


def _log_softmax(x: np.ndarray, axis: Any = -1) -> np.ndarray:
    x = x - x.max(_axes(axis), keepdims=True)
    return x - np.log(np.exp(x).sum(_axes(axis), keepdims=True))


def _reduce(
    function: Operator, x: np.ndarray, axes: Any = None, keepdims: int = 1, **_: Any
) -> Any:
    return function(x, axis=_axes(axes), keepdims=bool(keepdims))


def _argmax(x: np.ndarray, axis: int = 0, keepdims: int = 1, **_: Any) -> np.ndarray:
    return np.expand_dims(x.argmax(axis), axis if keepdims else ())


def _gemm(a: np.ndarray, b: np.ndarray, c: Any = 0, **options: Any) -> np.ndarray:
    product = (a.T if options.get("transA") else a) @ (b.T if options.get("transB") else b)
    return options.get("alpha", 1) * product + options.get("beta", 1) * (0 if c is None else c)


def _mix_channels(x: np.ndarray, weights: np.ndarray, bias: Any = None, **_: Any) -> np.ndarray:
    """A convolution of 1x1, as YOLOv8 decodes its boxes with."""
    mixed = np.tensordot(np.moveaxis(x, 1, -1), weights.reshape(len(weights), -1).T, 1)
    return np.moveaxis(mixed if bias is None else mixed + bias, -1, 1)


def _resize(x: np.ndarray, taps: Sequence[Any]) -> np.ndarray:
    """For each axis, `taps` has each new place among the old ones. Fractions mix two values."""
    for axis, places in enumerate(np.array(each, np.float32) for each in taps):
        shares = (places % 1).reshape(-1, *[1] * (x.ndim - axis - 1))
        low = np.take(x, places.astype(np.intp), axis)
        high = np.take(x, np.ceil(places).astype(np.intp), axis) if shares.any() else low
        x = low + shares * (high - low)
    return x


OPERATORS: dict[str, Operator] = {
    **POINTWISE,
    **LAYOUT,
    "ArgMax": _argmax,
    "Cast": lambda x, to: x.astype(to),
    "Conv": _mix_channels,
    "Exp": np.exp,
    "Floor": np.floor,
    "Gemm": _gemm,
    "Greater": np.greater,
    "Less": np.less,
    "Log": np.log,
    "LogSoftmax": _log_softmax,
    "MatMul": np.matmul,
    "Reciprocal": np.reciprocal,
    "ReduceL2": partial(_reduce, lambda x, **how: np.sqrt(np.sum(x * x, **how))),
    "ReduceMax": partial(_reduce, np.max),
    "ReduceMean": partial(_reduce, np.mean),
    "ReduceMin": partial(_reduce, np.min),
    "ReduceSum": partial(_reduce, np.sum),
    "Resize": _resize,
    "Softmax": lambda x, axis=-1: np.exp(_log_softmax(x, axis)),
    "Sqrt": np.sqrt,
    "Where": np.where,
}


def evaluate(formula: Sequence[Sequence[Any]], x: np.ndarray) -> np.ndarray:
    """A function of one variable. Each step is a point-wise operator, and then its operands.

    An operand that is an `int` numbers an earlier value, of which `x` is 0. Others are constants.
    """
    values = [x]
    for operator, *operands in formula:
        given = (values[each] if isinstance(each, int) else each for each in operands)
        values.append(POINTWISE[operator](*given))
    return values[-1]
