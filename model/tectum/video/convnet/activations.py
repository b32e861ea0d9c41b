"""The point-wise functions that the mapper can take on."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class _Function(NamedTuple):
    apply: Callable[..., np.ndarray]
    # Only a function that never falls can change places with a max-pool.
    rising: bool = True
    # The magnitude of input beyond which the output no longer moves.
    reach: float = math.inf


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * x)


def _gelu(x: np.ndarray) -> np.ndarray:
    """The tanh form, which is within 0.0005 of the exact one."""
    return x * _sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x * x * x))


_FUNCTIONS = {
    "identity": _Function(lambda x: x),
    "relu": _Function(lambda x: np.maximum(x, 0)),
    "clip": _Function(np.clip),
    "leaky_relu": _Function(lambda x, slope: np.where(x < 0, slope * x, x)),
    "elu": _Function(lambda x, alpha: np.maximum(x, 0) + alpha * np.expm1(np.minimum(x, 0))),
    "softplus": _Function(lambda x: np.logaddexp(x, 0)),
    "tanh": _Function(np.tanh, reach=4),
    "sigmoid": _Function(_sigmoid, reach=8),
    "hard_sigmoid": _Function(lambda x, slope, offset: np.clip(slope * x + offset, 0, 1)),
    "hard_swish": _Function(lambda x: x * np.clip(x / 6 + 0.5, 0, 1), rising=False),
    "silu": _Function(lambda x: x * _sigmoid(x), rising=False),
    "gelu": _Function(_gelu, rising=False),
    "abs": _Function(np.abs, rising=False),
}


@dataclass(frozen=True)
class Activation:
    function: str = "identity"
    arguments: tuple[float, ...] = ()

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return _FUNCTIONS[self.function].apply(x, *self.arguments)

    @property
    def rising(self) -> bool:
        negative_slope = self.function != "clip" and min(self.arguments[:1], default=0) < 0
        return _FUNCTIONS[self.function].rising and not negative_slope

    @property
    def reach(self) -> float:
        return _FUNCTIONS[self.function].reach

    @property
    def only_clips(self) -> bool:
        """Whether an input beyond the range of the outputs is as good as one at its end."""
        return self.function in ("identity", "relu", "clip", "abs")

    @property
    def never_negative(self) -> bool:
        return bool(self(-np.logspace(-2, 3, 20)).min() >= 0)
