"""From layers to stages: one small rule for each kind of layer."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tectum.errors import TectumError
from tectum.video.convnet.graph import Geometry, Graph, Stage
from tectum.video.convnet.layers import (
    Affine,
    Convolution,
    Layer,
    Linear,
    Pointwise,
    Pooling,
    Shape,
    Softmax,
    unsupported,
)

MAX_KERNEL = 7
# The rows under a larger pool would crowd the smallest line buffer.
_MAX_POOL_BYTES = 12_000


def lower(layers: Sequence[Layer], input_shape: Shape) -> Graph:
    """Fold and fuse `layers`. A softmax at the end is dropped: the outputs are its logits."""
    if layers and isinstance(layers[-1], Softmax):
        layers = layers[:-1]
    stages = _stages(layers, input_shape)
    if not stages:
        raise TectumError("The network has no layers. Give it at least a linear one.")
    rows, columns, _ = stages[-1].geometry.output_shape
    if (rows, columns) != (1, 1):
        raise unsupported(
            stages[-1].name,
            f"a network that ends in a {rows}x{columns} map",
            "End it with a linear layer or a global pooling.",
        )
    return Graph(tuple(stages))


def output_shape(layers: Sequence[Layer], input_shape: Shape) -> Shape:
    return _stages(layers, input_shape)[-1].geometry.output_shape if layers else input_shape


def _stages(layers: Sequence[Layer], input_shape: Shape) -> list[Stage]:
    stages: list[Stage] = []
    for layer in layers:
        shape = stages[-1].geometry.output_shape if stages else input_shape
        match layer:
            case Convolution():
                stages.append(_convolution(layer, shape))
            case Linear():
                stages.append(_linear(layer, shape))
            case Affine():
                _fold_affine(stages, layer, shape)
            case Pooling():
                for part in _separated(_sized(layer, shape), shape):
                    _fuse_pooling(stages, part, shape)
                    shape = stages[-1].geometry.output_shape
            case Pointwise():
                _fuse_activation(stages, layer, shape)
            case Softmax():
                raise unsupported(layer.name, "a softmax before the last layer")
        _check(stages[-1], layer.name)
    return stages


def _stage(layer: Convolution | Linear, weights: np.ndarray, geometry: Geometry) -> Stage:
    bias = np.zeros(len(weights)) if layer.bias is None else layer.bias
    channels_last = np.ascontiguousarray(weights.transpose(0, 2, 3, 1), np.float32)
    macs = math.prod(geometry.convolved) * layer.weights.size
    return Stage(layer.name, geometry, channels_last, bias.astype(np.float32), macs)


def _convolution(layer: Convolution, shape: Shape) -> Stage:
    outputs, inputs, height, width = layer.weights.shape
    _check_inputs(layer.name, inputs * layer.groups, shape[2], shape)
    covers_input = (height, width) == shape[:2] and not any(layer.padding)
    if max(height, width) > MAX_KERNEL and not covers_input:
        raise unsupported(layer.name, f"a {height}x{width} convolution")
    geometry = Geometry(shape, outputs, (height, width), layer.stride, layer.padding)
    _check_padding(layer.name, layer.padding, geometry.kernel)
    return _stage(layer, _ungrouped(layer.weights, layer.groups), geometry)


def _ungrouped(weights: np.ndarray, groups: int) -> np.ndarray:
    """The weights of a grouped convolution, with zeros between channels of different groups."""
    outputs, _, *kernel = weights.shape
    member = np.arange(outputs)[:, None] // (outputs // groups) == np.arange(groups)
    return (member[:, :, None, None, None] * weights[:, None]).reshape(outputs, -1, *kernel)


def _linear(layer: Linear, shape: Shape) -> Stage:
    height, width, channels = shape
    outputs, inputs = layer.weights.shape
    _check_inputs(layer.name, inputs, height * width * channels, shape)
    weights = layer.weights.reshape(outputs, channels, height, width)
    return _stage(layer, weights, Geometry(shape, outputs, (height, width)))


def _carrier(name: str, shape: Shape) -> Stage:
    """A stage that passes its input on, for a layer that has no convolution to join."""
    channels = shape[2]
    identity = np.eye(channels, dtype=np.float32).reshape(channels, 1, 1, channels)
    bias = np.zeros(channels, np.float32)
    return Stage(name, Geometry(shape, channels), identity, bias, macs=0)


def _is_linear(stage: Stage) -> bool:
    return stage.activation.function == "identity"


def _fold_affine(stages: list[Stage], layer: Affine, shape: Shape) -> None:
    if {np.size(layer.gain), np.size(layer.offset)} - {1, shape[2]}:
        raise unsupported(layer.name, "a scale or an offset that is not one for each channel")
    if not stages or stages[-1].geometry.pooled or not _is_linear(stages[-1]):
        stages.append(_carrier(layer.name, shape))
    stage, gain = stages[-1], np.ravel(layer.gain)
    stages[-1] = replace(
        stage,
        weights=(stage.weights * gain[:, None, None, None]).astype(np.float32),
        bias=(stage.bias * gain + np.ravel(layer.offset)).astype(np.float32),
    )


def _sized(layer: Pooling, shape: Shape) -> Pooling:
    if layer.cells is None:
        return layer
    if shape[0] % layer.cells[0] or shape[1] % layer.cells[1]:
        raise unsupported(
            layer.name,
            f"adaptive pooling of {shape[0]}x{shape[1]} to {layer.cells[0]}x{layer.cells[1]}",
            "Choose an output size that divides the input's.",
        )
    size = (shape[0] // layer.cells[0], shape[1] // layer.cells[1])
    return replace(layer, size=size, stride=size)


def _separated(layer: Pooling, shape: Shape) -> list[Pooling]:
    """A large pool goes along the rows first, which leaves short rows to pool across."""
    (rows, columns), (top, left, bottom, right) = layer.size, layer.padding
    if rows * shape[1] * shape[2] <= _MAX_POOL_BYTES or min(rows, columns) <= 2:
        return [layer]
    return [
        replace(layer, size=(1, columns), stride=(1, layer.stride[1]), padding=(0, left, 0, right)),
        replace(layer, size=(rows, 1), stride=(layer.stride[0], 1), padding=(top, 0, bottom, 0)),
    ]


def _fuse_pooling(stages: list[Stage], layer: Pooling, shape: Shape) -> None:
    """A maximum moves ahead of a rising activation, so that the mapper sees fewer values."""
    padded = any(layer.padding)
    _check_padding(layer.name, layer.padding, layer.size)
    if padded and not layer.average and not (stages and stages[-1].activation.never_negative):
        raise unsupported(
            layer.name,
            "padded max-pooling of values that may be negative",
            "It pads with zeros: put a ReLU first, or leave the padding out.",
        )
    free = stages and not stages[-1].geometry.pooled and stages[-1].activation.rising
    if layer.average or padded or not free:
        stage = _carrier(layer.name, shape)
        stages.append(replace(stage, geometry=replace(stage.geometry, padding=layer.padding)))
    geometry = replace(
        stages[-1].geometry, pool=layer.size, pool_stride=layer.stride, average=layer.average
    )
    stages[-1] = replace(stages[-1], geometry=geometry)


def _fuse_activation(stages: list[Stage], layer: Pointwise, shape: Shape) -> None:
    if not stages or not _is_linear(stages[-1]):
        stages.append(_carrier(layer.name, shape))
    stages[-1] = replace(stages[-1], activation=layer.activation)


def _check_inputs(name: str, wanted: int, given: int, shape: Shape) -> None:
    if wanted != given:
        raise TectumError(
            f"Layer {name!r} takes {wanted} inputs, and is given {given} by a map of "
            f"{'x'.join(map(str, shape))}. Check the size of the network's input."
        )


def _check_padding(name: str, padding: Sequence[int], window: Sequence[int]) -> None:
    if any(not 0 <= pad < size for pad, size in zip(padding, (*window, *window), strict=True)):
        raise unsupported(
            name,
            f"padding of {tuple(padding)} around a {window[0]}x{window[1]} window",
            "Pad by less than the window.",
        )


def _check(stage: Stage, name: str) -> None:
    if min(*stage.geometry.convolved, *stage.geometry.output_shape) < 1:
        raise TectumError(
            f"Layer {name!r} has a window larger than its input. Check the size of the "
            "network's input."
        )
    if not (np.isfinite(stage.weights).all() and np.isfinite(stage.bias).all()):
        raise TectumError(f"Layer {name!r} has weights that are not finite. Train it again.")
