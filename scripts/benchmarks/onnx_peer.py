"""ONNX Runtime as a peer: a module's float file and its int8 one, their outputs and their speed."""

import warnings
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
import torch
from onnxruntime import quantization

from benchmarks.harness import best_seconds

_ONLY_ERRORS = 3


def write_onnx(module: torch.nn.Module, path: Path, side: int = 86) -> None:
    example, batch = torch.zeros(1, 3, side, side), {"x": {0: "batch"}}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module, (example,), path, input_names=["x"], dynamic_axes=batch, dynamo=False
        )


def with_int8(path: Path, inputs: np.ndarray) -> dict[str, Path]:
    """The int8 file has unsigned activations, which are ONNX Runtime's quickest on x86."""
    files = {"float": path, "int8": path.with_suffix(".int8.onnx")}
    calibration = SimpleNamespace(get_next=partial(next, ({"x": x[None]} for x in inputs), None))
    unsigned = quantization.QuantType.QUInt8
    quantization.quantize_static(
        *files.values(), calibration, per_channel=True, activation_type=unsigned
    )
    return files


def outputs(path: Path, inputs: np.ndarray) -> np.ndarray:
    return onnxruntime.InferenceSession(path).run(None, {"x": inputs})[0]


def rate(path: Path, inputs: np.ndarray, threads: int, batches: tuple[int, ...]) -> float:
    """Inputs a second, at the best of some sizes of batch."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, _ONLY_ERRORS
    session = onnxruntime.InferenceSession(path, options)

    def run(batch: int) -> None:
        for start in range(0, len(inputs), batch):
            session.run(None, {"x": inputs[start : start + batch]})

    return len(inputs) / min(best_seconds(partial(run, batch), 3) for batch in batches)
