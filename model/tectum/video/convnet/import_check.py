"""Every import is held against its source's own outputs, so that no other network gets through."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import log_softmax, softmax

from tectum.errors import TectumError
from tectum.video.convnet.graph import Graph
from tectum.video.convnet.layers import Layer, Shape, Softmax

_PROBES = 8
# A difference may be this share of how much the outputs vary from one input to another.
_TOLERANCE = 0.02
# And so many rounding steps of the largest output, in the source's own type.
_ROUNDING_STEPS = 8
_FLOAT32_STEP = 1e-5


def probes(shape: Shape) -> np.ndarray:
    """Inputs as (probe, channel, row, column): noise of several strengths, on several colours."""
    height, width, channels = shape
    random = np.random.default_rng(0)
    noise = random.normal(0, 1, (_PROBES, channels, height, width))
    strengths = np.linspace(0.2, 1, _PROBES)[:, None, None, None]
    colours = random.normal(0, 0.5, (_PROBES, channels, 1, 1))
    return np.clip(noise * strengths + colours, -2, 2).astype(np.float32)


def check_import(
    graph: Graph, found: Sequence[Layer], run_source: Callable[[np.ndarray], np.ndarray]
) -> None:
    """`graph` was made of the layers `found`. `run_source` runs the source on a probe."""
    inputs = probes(graph.input_shape)
    theirs = np.array([np.ravel(run_source(each)) for each in inputs])
    ours = graph.stages[-1].activation(graph.trace(inputs.transpose(0, 2, 3, 1))[-1])
    ours = ours.reshape(len(inputs), -1)
    if theirs.shape != ours.shape:
        fault = (
            f"gives {theirs.shape[1]} outputs an input, and its layers as read give {ours.shape[1]}"
        )
    elif any(_agree(each, theirs) for each in _forms(ours.astype(float), found)):
        return
    else:
        fault = "gives other outputs than its layers do as they were read"
    raise TectumError(
        f"The network {fault}. Something in it is not a plain chain of layers: look for a reshape "
        "that is no flatten, a softmax over another axis, a cast, or a hook that changes values."
    )


def _forms(logits: np.ndarray, found: Sequence[Layer]) -> list[np.ndarray]:
    """What the source may give. The graph leaves out a softmax, or its logarithm, at the end."""
    if not any(isinstance(layer, Softmax) for layer in found):
        return [logits]
    return [softmax(logits, axis=1), log_softmax(logits, axis=1)]


def _agree(ours: np.ndarray, theirs: np.ndarray) -> bool:
    step = max(float(np.finfo(theirs.dtype).eps), _FLOAT32_STEP) if theirs.dtype.kind == "f" else 0
    theirs = theirs.astype(float)
    room = _TOLERANCE * np.ptp(theirs, axis=0).max() + _ROUNDING_STEPS * step * np.abs(theirs).max()
    return bool(np.abs(ours - theirs).max() <= room)
