"""From a stored model back to a PyTorch module that goes on learning."""

import numpy as np
import torch
from torch import nn

from tectum.video.convnet.from_torch import graph_from_torch
from tectum.video.convnet.graph import Graph, Stage


def is_built_like(module: nn.Module, graph: Graph) -> bool:
    """Whether `graph` came from such a module, for any number of classes."""
    return _outline(graph_from_torch(module, graph.input_shape)) == _outline(graph)


def restore(module: nn.Module, graph: Graph, inputs: np.ndarray, new_at: int) -> None:
    """Make `module` compute what `graph` does. Its further outputs lie from `new_at` on.

    A graph has each batch norm folded into the layer before it. The norm is taken out again with
    the statistics of `inputs`, which are floats with channels last, so that it changes nothing.
    """
    stages, last = iter(_learnt(graph)), _learnt(graph)[-1]
    biases: list[torch.Tensor] = []

    def fill(layer: nn.Module, given: tuple[torch.Tensor, ...]) -> None:
        weight, bias = layer.get_parameter("weight"), layer.bias
        if isinstance(layer, nn.BatchNorm2d):
            variance, mean = torch.var_mean(given[0], (0, 2, 3))
            weight.copy_((variance + layer.eps).sqrt())
            layer.get_parameter("bias").copy_(mean + biases.pop())
            layer.running_mean, layer.running_var = mean, variance
            return
        stage = next(stages)
        weights = torch.tensor(stage.weights).permute(0, 3, 1, 2).reshape(-1, *weight.shape[1:])
        rows = torch.arange(len(weights))
        if stage is last:
            rows[new_at:] += len(weight) - len(weights)
        weight[rows] = weights
        if isinstance(bias, torch.Tensor):
            bias[rows] = torch.tensor(stage.bias).float()
        else:
            biases.append(torch.tensor(stage.bias).float())

    kinds = nn.Conv2d | nn.Linear | nn.BatchNorm2d
    hooks = [x.register_forward_pre_hook(fill) for x in module.modules() if isinstance(x, kinds)]
    with torch.no_grad():
        module.eval()(torch.from_numpy(inputs).permute(0, 3, 1, 2))
    for hook in hooks:
        hook.remove()


def _learnt(graph: Graph) -> list[Stage]:
    return [stage for stage in graph.stages if stage.macs]


def _outline(graph: Graph) -> list[tuple[int, ...]]:
    *inner, last = (stage.weights.shape for stage in _learnt(graph))
    return [*inner, last[1:]]
