"""A PyTorch module as a graph, by way of PyTorch's own ONNX exporter."""

import copy
import io
import warnings

import onnx
import torch
from torch import nn

from tectum.errors import TectumError
from tectum.video.convnet.from_onnx import graph_alone
from tectum.video.convnet.geometry import CHIP_SHAPE, Shape
from tectum.video.convnet.graph import Graph
from tectum.video.convnet.importing.whole import import_model

_OPSET = 20


def graph_from_torch(module: nn.Module, input_shape: Shape = CHIP_SHAPE) -> Graph:
    """The graph of `module` in evaluation mode. `input_shape` is (height, width, channels)."""
    height, width, channels = input_shape
    shape = channels, height, width
    return graph_alone(import_model(onnx_of(module, shape), shape, prepares=False))


def onnx_of(module: nn.Module, shape: tuple[int, ...]) -> onnx.ModelProto:
    """`module` in evaluation mode, from an `input` of `shape` to `output`, `output1` and so on."""
    like = next(module.parameters(), torch.empty(0))
    if like.dtype != torch.float32:
        module = copy.deepcopy(module).float()
    example, file = torch.zeros(1, *shape, device=like.device), io.BytesIO()
    modes = {part: part.training for part in module.modules()}
    try:
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):
            # A trace follows one way through the module, and can't tell where another is taken.
            warnings.filterwarnings("error", "Converting a tensor to a Python (float|number)")
            leaves = torch.utils._pytree.tree_leaves(module.eval()(example))
            count = sum(isinstance(leaf, torch.Tensor) for leaf in leaves)
            names = {
                "input_names": ["input"],
                "output_names": [f"output{n or ''}" for n in range(count)],
            }
            torch.onnx.export(module, (example,), file, opset_version=_OPSET, dynamo=False, **names)
    except (RuntimeError, TypeError, ValueError, Warning) as error:
        reason = str(error).splitlines()[0]
        raise TectumError(
            f"PyTorch can't export the module for an input of {shape}: {reason}"
        ) from error
    finally:
        for part, was_training in modes.items():
            part.training = was_training
    return onnx.load_from_string(file.getvalue())
