"""Reads a PyTorch module's layers."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import fx, nn

from tectum.errors import TectumError
from tectum.video.convnet import layers
from tectum.video.convnet.activations import Activation
from tectum.video.convnet.graph import Graph
from tectum.video.convnet.import_check import check_import, probes
from tectum.video.convnet.layers import CHIP_SHAPE, Layer, Shape, unsupported
from tectum.video.convnet.lowering import lower

# Calls in a `forward`, and the modules that take the same arguments after the input.
_MODULES_OF_CALLS = {
    "relu": nn.ReLU,
    "relu6": nn.ReLU6,
    "leaky_relu": nn.LeakyReLU,
    "elu": nn.ELU,
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
    "silu": nn.SiLU,
    "gelu": nn.GELU,
    "hardswish": nn.Hardswish,
    "hardsigmoid": nn.Hardsigmoid,
    "hardtanh": nn.Hardtanh,
    "max_pool2d": nn.MaxPool2d,
    "avg_pool2d": nn.AvgPool2d,
    "adaptive_avg_pool2d": nn.AdaptiveAvgPool2d,
}
# A linear layer flattens its input anyway, and checks its size.
_IDLE_CALLS = ("flatten", "view", "reshape", "squeeze", "contiguous", "dropout", "dropout2d")
_IDLE_MODULES = (nn.Flatten, nn.Identity, nn.Dropout, nn.Dropout1d, nn.Dropout2d)
_PLAIN_ACTIVATIONS = {
    nn.ReLU: Activation("relu"),
    nn.Tanh: Activation("tanh"),
    nn.Sigmoid: Activation("sigmoid"),
    nn.SiLU: Activation("silu"),
    nn.GELU: Activation("gelu"),
    nn.Hardswish: Activation("hard_swish"),
    nn.Hardsigmoid: Activation("hard_sigmoid", (1 / 6, 0.5)),
}


def graph_from_torch(module: nn.Module, input_shape: Shape = CHIP_SHAPE) -> Graph:
    """The graph of `module` in evaluation mode. `input_shape` is (height, width, channels).

    It is refused unless it gives the module's own outputs.
    """
    modes = {part: part.training for part in module.modules()}
    try:
        module.eval()
        # A first pass lets hooks, such as pruning's, bring their weights up to date. If the module
        # can't take this input, reading its layers tells better why.
        with suppress(RuntimeError, TypeError, ValueError):
            _run(module, probes(input_shape)[0])
        found = _chain(module)
        graph = lower(found, input_shape)
        check_import(graph, found, partial(_run, module))
    except RuntimeError as error:
        raise TectumError(f"The module can't take an input of {input_shape}: {error}") from error
    finally:
        for part, was_training in modes.items():
            part.training = was_training
    return graph


def _run(module: nn.Module, probe: np.ndarray) -> np.ndarray:
    like = next(module.parameters(), torch.empty(0))
    with torch.no_grad():
        output = module(torch.tensor(probe[None]).to(like.device, like.dtype))
    # NumPy has no bfloat16. Like it, float16 is held to a loose tolerance.
    return (
        torch.as_tensor(output).cpu().to(torch.half if like.itemsize == 2 else like.dtype).numpy()
    )


def _chain(module: nn.Module) -> list[Layer]:
    try:
        traced = fx.symbolic_trace(module)
    except (fx.proxy.TraceError, RuntimeError, TypeError) as error:
        raise TectumError(f"The module's forward is no fixed chain of layers: {error}.") from error
    current, *nodes = traced.graph.nodes
    found: list[Layer] = []
    sizes: set[fx.Node] = set()
    for node in nodes:
        call = getattr(node.target, "__name__", node.target)
        inputs = set(node.all_input_nodes) - sizes
        if call in ("size", "getattr") or (node.all_input_nodes and not inputs):
            sizes.add(node)
            continue
        name = node.target if node.op == "call_module" else node.name
        if inputs != {current}:
            raise unsupported(name, f"{call}, which is off the one path from input to output")
        if node.op == "call_module":
            found += _read(name, traced.get_submodule(name))
        elif call in _MODULES_OF_CALLS:
            found += _read(name, _MODULES_OF_CALLS[call](*node.args[1:], **node.kwargs))
        elif call in ("softmax", "log_softmax"):
            found.append(layers.Softmax(name))
        elif call == "mean" and _spans_map(*node.args[1:], **node.kwargs):
            found.append(layers.Pooling(name, average=True, cells=(1, 1)))
        elif node.op != "output" and call not in _IDLE_CALLS:
            raise unsupported(name, call)
        current = node
    return found


def _spans_map(dim: Any = (), *_: Any, **__: Any) -> bool:
    return sorted(np.ravel(dim) % 4) == [2, 3]


def _array(tensor: torch.Tensor | None) -> Any:
    return None if tensor is None else tensor.detach().cpu().double().numpy()


def _pair(value: Any) -> tuple[int, int]:
    rows, columns = np.broadcast_to(value, 2).tolist()
    return rows, columns


def _read(name: str, module: nn.Module) -> list[Layer]:
    if _pair(getattr(module, "dilation", 1)) != (1, 1):
        raise unsupported(name, f"a dilated {type(module).__name__}")
    match module:
        case nn.Conv2d():
            return [_convolution(name, module)]
        case nn.Linear():
            return [layers.Linear(name, _array(module.weight), _array(module.bias))]
        case nn.BatchNorm1d() | nn.BatchNorm2d() if module.track_running_stats:
            gain, offset = (_array(module.weight), _array(module.bias)) if module.affine else (1, 0)
            mean, variance = _array(module.running_mean), _array(module.running_var)
            return [layers.batch_norm(name, gain, offset, mean, variance, module.eps)]
        case nn.MaxPool2d() | nn.AvgPool2d():
            return [_pooling(name, module)]
        case nn.AdaptiveAvgPool2d() | nn.AdaptiveMaxPool2d():
            average = isinstance(module, nn.AdaptiveAvgPool2d)
            return [layers.Pooling(name, average, cells=_pair(module.output_size))]
        case nn.Softmax() | nn.LogSoftmax():
            return [layers.Softmax(name)]
    if isinstance(module, _IDLE_MODULES):
        return []
    return [layers.Pointwise(name, _activation(name, module))]


def _activation(name: str, module: nn.Module) -> Activation:
    match module:
        case nn.Hardtanh():
            return Activation("clip", (module.min_val, module.max_val))
        case nn.LeakyReLU():
            return Activation("leaky_relu", (module.negative_slope,))
        case nn.PReLU(num_parameters=1):
            return Activation("leaky_relu", (module.weight.item(),))
        case nn.ELU():
            return Activation("elu", (module.alpha,))
        case nn.Softplus(beta=1):
            return Activation("softplus")
    if type(module) not in _PLAIN_ACTIVATIONS:
        raise unsupported(name, type(module).__name__)
    return _PLAIN_ACTIVATIONS[type(module)]


def _convolution(name: str, module: nn.Conv2d) -> Layer:
    if module.padding_mode != "zeros":
        raise unsupported(name, f"{module.padding_mode} padding", "Pad with zeros.")
    if module.padding == "same":
        rows, columns = module.kernel_size
        padding = ((rows - 1) // 2, (columns - 1) // 2, rows // 2, columns // 2)
    else:
        sides = _pair(0 if module.padding == "valid" else module.padding)
        padding = (*sides, *sides)
    weights, bias = _array(module.weight), _array(module.bias)
    return layers.Convolution(name, weights, bias, _pair(module.stride), padding, module.groups)


def _pooling(name: str, module: nn.MaxPool2d | nn.AvgPool2d) -> Layer:
    average, sides = isinstance(module, nn.AvgPool2d), _pair(module.padding)
    if module.ceil_mode:
        raise unsupported(name, "pooling with ceil_mode", "Set ceil_mode=False.")
    if average and (module.divisor_override or (any(sides) and not module.count_include_pad)):
        raise unsupported(name, "an average that divides by other than its window's size")
    size, stride = _pair(module.kernel_size), _pair(module.stride or module.kernel_size)
    return layers.Pooling(name, average, size, stride, (*sides, *sides))
