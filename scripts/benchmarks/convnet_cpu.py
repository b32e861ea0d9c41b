"""The integer ConvNet on the CPU, beside PyTorch's float one."""

import os
from collections.abc import Iterator
from functools import partial

import numpy as np
import torch

from benchmarks.harness import Figure, best_seconds
from tectum.video.convnet.from_torch import graph_from_torch
from tectum.video.convnet.quantiser import quantise
from tectum.video.network import PRESETS, build_network
from tectum_sim.convnet.networks import extreme_chips

_CHIPS = 256


def measure() -> Iterator[Figure]:
    """PyTorch gets its best case: batch norm folded, and the faster of two layouts and batches."""
    for preset in PRESETS:
        module = build_network(preset, 10).eval()
        graph = graph_from_torch(module)
        chips = extreme_chips(graph.input_shape, _CHIPS, seed=0)
        network, folded = quantise(graph, chips[:32]), _folded(module)
        floats = torch.from_numpy(chips * np.float32(network.input_scale)).permute(0, 3, 1, 2)
        for threads in sorted({1, os.cpu_count() or 1}):
            torch.set_num_threads(threads)
            ours = best_seconds(partial(network.run, chips, threads))
            theirs = min(
                best_seconds(partial(_run, folded, inputs, batch), repeats=3)
                for inputs in (floats, floats.contiguous())
                for batch in (16, _CHIPS)
            )
            yield Figure(f"{preset}, {threads} threads: integer", _CHIPS / ours, "chips/s")
            yield Figure(f"{preset}, {threads} threads: PyTorch float", _CHIPS / theirs, "chips/s")


def _folded(module: torch.nn.Sequential) -> torch.nn.Sequential:
    layers: list[torch.nn.Module] = []
    for layer in module:
        if isinstance(layer, torch.nn.BatchNorm2d):
            layers[-1] = torch.nn.utils.fuse_conv_bn_eval(layers[-1], layer)
        else:
            layers.append(layer)
    return torch.nn.Sequential(*layers)


def _run(module: torch.nn.Module, inputs: torch.Tensor, batch: int) -> None:
    with torch.inference_mode():
        for part in inputs.split(batch):
            module(part)
