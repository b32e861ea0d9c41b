"""The integer ConvNet on the CPU, beside PyTorch's float one and ONNX Runtime's of both kinds."""

import os
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
import torch
from onnxruntime import quantization

from benchmarks.harness import Figure, best_seconds, work_folder
from tectum.video.classify.network import PRESETS, build_network
from tectum.video.convnet.from_torch import graph_from_torch
from tectum.video.convnet.geometry import CHIP_SHAPE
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
        files = _onnx_files(folded, floats.contiguous().numpy())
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
            for kind, path in files.items():
                rate = _onnx_rate(path, floats.contiguous().numpy(), threads)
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


def write_onnx(module: torch.nn.Module, path: Path) -> None:
    height, width, channels = CHIP_SHAPE
    example, batch = torch.zeros(1, channels, height, width), {"chips": {0: "batch"}}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module, (example,), path, input_names=["chips"], dynamic_axes=batch, dynamo=False
        )


def _onnx_files(module: torch.nn.Module, inputs: np.ndarray) -> dict[str, Path]:
    """The int8 one has unsigned activations, which are ONNX Runtime's quickest on x86."""
    files = {kind: work_folder() / f"peer-{kind}.onnx" for kind in ("float", "int8")}
    write_onnx(module, files["float"])
    calibration = SimpleNamespace(get_next=partial(next, iter([{"chips": inputs[:32]}]), None))
    unsigned = quantization.QuantType.QUInt8
    quantization.quantize_static(
        *files.values(), calibration, per_channel=True, activation_type=unsigned
    )
    return files


def _onnx_rate(path: Path, inputs: np.ndarray, threads: int) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options)

    def run(batch: int) -> None:
        for start in range(0, len(inputs), batch):
            session.run(None, {"chips": inputs[start : start + batch]})

    return len(inputs) / min(best_seconds(partial(run, batch), 3) for batch in (16, _CHIPS))
