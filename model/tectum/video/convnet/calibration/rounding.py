"""Rounds weights so that their errors cancel on real inputs, and not each to its nearest step."""

import numpy as np

from tectum.integers import divide_up
from tectum.video.convnet.arithmetic import MAX_WEIGHT

# So few weights of an output are worth a search for the step that rounds them best.
_FEW_WEIGHTS = 32
# So many weights of neighbouring channels make up for each other.
_BLOCK = 288
# The share of the inputs' variance that is taken as noise: this, and more if samples are few.
_DAMPING = 0.01


def round_weights(
    weights: np.ndarray, least_step: np.ndarray, inputs: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """int8 weights, and each output's step. `inputs` are samples of what all outputs multiply."""
    rows = weights.reshape(len(weights), -1)
    tops = np.arange(MAX_WEIGHT, 63 if 1 < rows.shape[1] <= _FEW_WEIGHTS else MAX_WEIGHT - 1, -1)
    steps = np.maximum(np.abs(rows).max(axis=1) / tops[:, None], least_step)
    steps[steps == 0] = 1
    errors = [np.square(np.rint(rows / x[:, None]) * x[:, None] - rows).sum(axis=1) for x in steps]
    step = steps[np.argmin(errors, axis=0), np.arange(len(rows))]
    exact = (weights / step[:, None, None, None]).astype(np.float32)
    if inputs is None or len(inputs) < 2:
        return np.rint(exact).astype(np.int8), step
    # Channel by channel, so that a block has the neighbouring pixels, which are most alike.
    exact, inputs = (x.transpose(0, 3, 1, 2) for x in (exact, inputs))
    rounded = _with_feedback(exact.reshape(len(exact), -1), inputs.reshape(len(inputs), -1))
    return np.ascontiguousarray(rounded.reshape(exact.shape).transpose(0, 2, 3, 1), np.int8), step


def _with_feedback(exact: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """Each weight's error moves the later ones of its block, as far as their inputs can stand in.

    This is GPTQ (Frantar and others, 2022), on all blocks at once. The bias takes the mean error.
    """
    count = exact.shape[1]
    size = divide_up(count, divide_up(count, _BLOCK))
    padded = (
        np.pad(x, ((0, 0), (0, -count % size))) for x in (exact, inputs - inputs.mean(axis=0))
    )
    # (blocks, weights of a block, outputs or samples)
    weights, samples = (np.ascontiguousarray(x.T).reshape(-1, size, len(x)) for x in padded)
    covariance = (samples @ samples.transpose(0, 2, 1)).astype(float)
    noise = (_DAMPING + size / len(inputs) / 10) * np.einsum("bii->b", covariance) / size + 1e-9
    factor = np.linalg.cholesky(np.linalg.inv(covariance + noise[:, None, None] * np.eye(size)))
    shares = (factor / np.einsum("bii->bi", factor)[:, None]).astype(np.float32)
    errors = np.zeros_like(weights)
    for at in range(size):
        wanted = weights[:, at] - (shares[:, at, None, :at] @ errors[:, :at])[:, 0]
        weights[:, at] = np.rint(wanted).clip(-MAX_WEIGHT, MAX_WEIGHT)
        errors[:, at] = wanted - weights[:, at]
    return weights.reshape(-1, len(exact))[:count].T
