"""The integer ConvNet on the CPU, beside PyTorch's float one and ONNX Runtime's of both kinds."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch

from benchmarks import onnx_peer
from benchmarks.harness import Figure, best_seconds, work_folder
from tectum.threads import CORES
from tectum.video.classify.network import PRESETS, build_network
from tectum.video.convnet.from_torch import graph_from_torch
from tectum.video.convnet.quantiser import quantise
from tectum_sim.cases.networks import extreme_chips

_CHIPS = 256


def measure() -> Iterator[Figure]:
    """PyTorch gets its best case: batch norm folded, and the faster of two layouts and batches."""
    for preset in PRESETS:
        module = build_network(preset, 10).eval()
        graph = graph_from_torch(module)
        chips = extreme_chips(graph.input_shape, _CHIPS, seed=0)
        network, folded = quantise(graph, chips[:32]), _folded(module)
        floats = torch.from_numpy(chips * np.float32(network.input_scale)).permute(0, 3, 1, 2)
        inputs, peer = floats.contiguous().numpy(), work_folder() / "peer.onnx"
        onnx_peer.write_onnx(folded, peer)
        files = onnx_peer.with_int8(peer, inputs[:32])
        for threads in sorted({1, CORES}):
            torch.set_num_threads(threads)
            ours = best_seconds(partial(network.run, chips, threads))
            theirs = min(
                best_seconds(partial(_run, folded, layout, batch), repeats=3)
                for layout in (floats, floats.contiguous())
                for batch in (16, _CHIPS)
            )
            yield Figure(f"{preset}, {threads} threads: integer", _CHIPS / ours, "chips/s")
            yield Figure(f"{preset}, {threads} threads: PyTorch float", _CHIPS / theirs, "chips/s")
            for kind, path in files.items():
                rate = onnx_peer.rate(path, inputs, threads, (16, _CHIPS))
                yield Figure(f"{preset}, {threads} threads: ONNX Runtime {kind}", rate, "chips/s")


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
