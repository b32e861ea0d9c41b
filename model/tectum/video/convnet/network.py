"""The integer network beside the float one that it came from: running it, and storing it."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from tectum.errors import TectumError
from tectum.files.model_file import ModelFile, with_tuples
from tectum.video.convnet.activations import Activation
from tectum.video.convnet.exact import IntegerStage
from tectum.video.convnet.graph import Geometry, Graph, Stage
from tectum.video.convnet.layers import Shape

# So many chips and their feature maps stay in a core's cache.
_CHUNK = 16
# The integer kernels are so quick that threads would queue for Python between smaller chunks.
_INTEGER_CHUNK = 64
_INTEGER_TENSORS = [field.name for field in fields(IntegerStage) if field.name != "geometry"]


def chunks(chips: np.ndarray, size: int = _CHUNK) -> Iterator[np.ndarray]:
    return (chips[start : start + size] for start in range(0, len(chips), size))


def check_chips(chips: np.ndarray, shape: Shape) -> None:
    if chips.dtype != np.int8 or chips.shape[1:] != shape:
        raise TectumError(
            f"The chips are {chips.dtype} {chips.shape}. "
            f"This network takes int8 (count, {', '.join(map(str, shape))})."
        )


@dataclass(frozen=True)
class Network:
    """Chips are int8 (count, height, width, channels), and stand for `chips * input_scale`."""

    graph: Graph
    stages: tuple[IntegerStage, ...]
    input_scale: float

    @property
    def input_shape(self) -> Shape:
        return self.graph.input_shape

    @property
    def outputs(self) -> int:
        return self.graph.outputs

    @property
    def macs(self) -> int:
        return self.graph.macs

    def trace(self, chips: np.ndarray) -> list[np.ndarray]:
        """Each stage's int8 outputs, and the last one's int32 totals."""
        traced = [chips]
        for stage in self.stages[:-1]:
            traced.append(stage.activate(stage.totals(traced[-1])))
        return [*traced[1:], self.stages[-1].totals(traced[-1])]

    def run(self, chips: np.ndarray, threads: int | None = None) -> np.ndarray:
        """int32 (count, outputs): what the accelerator answers, bit for bit."""
        check_chips(chips, self.input_shape)
        threads = min(threads or os.cpu_count() or 1, 2 * len(chips) // _INTEGER_CHUNK)
        if threads < 2:
            return self._run(chips)
        own, *others = np.array_split(chips, threads)
        with ThreadPoolExecutor(len(others)) as pool:
            answers = pool.map(self._run, others)
            return np.concatenate([self._run(own), *answers])

    def _run(self, chips: np.ndarray) -> np.ndarray:
        totals = [self.trace(chunk)[-1] for chunk in chunks(chips, _INTEGER_CHUNK)]
        return self._rows(totals, np.int32)

    def _rows(self, parts: list[np.ndarray], dtype: type) -> np.ndarray:
        empty: np.ndarray = np.empty((0, 1, 1, self.outputs), dtype)
        return np.concatenate([empty, *parts]).reshape(-1, self.outputs)

    def scores(self, totals: np.ndarray) -> np.ndarray:
        """The float outputs for what `run` or the accelerator gave."""
        values = self.graph.stages[-1].activation(totals * self.stages[-1].total_scale)
        return values.astype(np.float32)

    def trace_float(self, chips: np.ndarray) -> list[np.ndarray]:
        """Each stage's outputs in the float network."""
        traced = self.graph.trace(chips * np.float32(self.input_scale))
        return [stage.activation(x) for stage, x in zip(self.graph.stages, traced, strict=True)]

    def run_float(self, chips: np.ndarray) -> np.ndarray:
        check_chips(chips, self.input_shape)
        return self._rows([self.trace_float(chunk)[-1] for chunk in chunks(chips)], np.float32)

    def parameters(self) -> dict[str, Any]:
        """What a model file holds under `parameters["network"]`."""
        stages = [
            {
                "name": stage.name,
                "geometry": asdict(stage.geometry),
                "activation": asdict(stage.activation),
                "macs": stage.macs,
            }
            for stage in self.graph.stages
        ]
        return {"input_scale": self.input_scale, "stages": stages}

    def tensors(self) -> dict[str, np.ndarray]:
        tensors: dict[str, np.ndarray] = {}
        for index, (stage, integer) in enumerate(zip(self.graph.stages, self.stages, strict=True)):
            named = {name: getattr(integer, name) for name in _INTEGER_TENSORS}
            named |= {"float_weights": stage.weights, "float_bias": stage.bias}
            tensors |= {f"network.{index}.{name}": array for name, array in named.items()}
        return tensors

    @classmethod
    def from_file(cls, model_file: ModelFile) -> "Network":
        stored = model_file.parameters["network"]
        stages, integers = [], []
        for index, entry in enumerate(stored["stages"]):
            weights, bias, *arrays = (
                model_file.tensors[f"network.{index}.{name}"]
                for name in ("float_weights", "float_bias", *_INTEGER_TENSORS)
            )
            geometry = Geometry(**with_tuples(entry["geometry"]))
            activation = Activation(**with_tuples(entry["activation"]))
            stages.append(Stage(entry["name"], geometry, weights, bias, entry["macs"], activation))
            integers.append(IntegerStage(geometry, *arrays))
        return cls(Graph(tuple(stages)), tuple(integers), stored["input_scale"])
