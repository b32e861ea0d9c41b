"""The point-wise functions that the mapper takes on: any formula of one variable."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tectum_firmware.tail.operators import evaluate

# Where a function is looked at, to learn what kind it is.
_REACH = np.geomspace(1e-3, 1e4, 400)
_SAMPLES = np.concatenate([-_REACH[::-1], [0], _REACH])
_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Activation:
    """`formula` is as `evaluate` takes it. With no steps it is the identity."""

    formula: tuple[tuple[Any, ...], ...] = ()

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return evaluate(self.formula, x)

    def then(self, later: Activation) -> Activation:
        steps = len(self.formula)
        moved = (tuple(x + steps if type(x) is int else x for x in step) for step in later.formula)
        return Activation((*self.formula, *moved))

    @cached_property
    def _values(self) -> np.ndarray:
        with np.errstate(all="ignore"):
            return self(_SAMPLES)

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self._values).all())

    @property
    def rising(self) -> bool:
        """Only a function that never falls can change places with a max-pool."""
        return bool((np.diff(self._values) >= -_TOLERANCE).all())

    @property
    def limits(self) -> tuple[float, float]:
        """The least and the greatest output."""
        low, high = float(self._values.min()), float(self._values.max())
        still = np.abs(self._values[[0, -1]] - self._values[[1, -2]]) < _TOLERANCE
        ends = self._values[[0, -1]][~still]
        return -np.inf if low in ends else low, np.inf if high in ends else high

    @property
    def only_clips(self) -> bool:
        """Whether it passes on a range that holds 0, and stays at its ends outside it."""
        low, high = self.limits
        is_clip = np.allclose(self._values, _SAMPLES.clip(low, high), atol=_TOLERANCE)
        return is_clip and low <= 0 < high

    @property
    def line(self) -> tuple[float, float] | None:
        """The gain and the offset, if it is a straight line."""
        offset, one = self(np.array([0.0, 1.0])).tolist()
        is_line = np.allclose(self._values, (one - offset) * _SAMPLES + offset, atol=_TOLERANCE)
        return (one - offset, offset) if is_line else None
