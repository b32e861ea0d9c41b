"""The integer network beside the float one that it came from: running it, and storing it."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tectum.errors import TectumError
from tectum.files.model_file import ModelFile, with_tuples
from tectum.video.convnet.activations import Activation
from tectum.video.convnet.exact import IntegerStage
from tectum.video.convnet.geometry import Geometry, Shape
from tectum.video.convnet.graph import Graph, Part, Stage, View
from tectum.video.convnet.migration import migrated
from tectum_firmware.tail.interface import Interface, as_floats, cut_results

if TYPE_CHECKING:
    from tectum.video.convnet.cpu.runner import Runner

# So many input values, with their float feature maps, stay near a core's cache.
_CHUNK_VALUES = 2**18
_TAIL = "tail."
_INTEGER_NUMBERS = ("pad", "zero")
_INTEGER_TENSORS = [each.name for each in fields(IntegerStage) if each.name not in _INTEGER_NUMBERS]


def chunks(chips: np.ndarray) -> Iterator[np.ndarray]:
    size = max(_CHUNK_VALUES // math.prod(chips.shape[1:]), 1)
    return (chips[start : start + size] for start in range(0, len(chips), size))


def check_chips(chips: np.ndarray, shape: Shape) -> None:
    if chips.dtype != np.int8 or chips.shape[1:] != shape:
        raise TectumError(
            f"The chips are {chips.dtype} {chips.shape}. "
            f"This network takes int8 (count, {', '.join(map(str, shape))})."
        )


@dataclass(frozen=True)
class Network:
    """Chips are int8 (count, height, width, channels): `(chips - input_zero) * input_scale`."""

    graph: Graph
    stages: tuple[IntegerStage, ...]
    input_scale: float
    input_zero: int = 0

    @property
    def input_shape(self) -> Shape:
        return self.graph.input_shape

    @property
    def outputs(self) -> int:
        return self.graph.outputs

    @property
    def macs(self) -> int:
        return self.graph.macs

    def run(self, chips: np.ndarray, threads: int | None = None) -> np.ndarray:
        """int32 (count, outputs): what the accelerator answers, bit for bit."""
        check_chips(chips, self.input_shape)
        return self._runner.run(chips, threads)

    def trace(self, chips: np.ndarray) -> list[np.ndarray]:
        """Each stage's outputs, or its totals if it gives those."""
        return cut_results(self._tracer.run(chips), self.graph.shapes[1:])

    @cached_property
    def _runner(self) -> Runner:
        return self._running(self.graph.results)

    @cached_property
    def _tracer(self) -> Runner:
        return self._running(tuple(made for made, _ in self.graph.numbered()))

    def _running(self, results: tuple[int, ...]) -> Runner:
        # It brings Numba, which exporting and building can do without.
        from tectum.video.convnet.cpu.runner import Runner

        return Runner(self.graph, self.stages, results)

    def coding(self, made: int) -> dict[str, Any]:
        """How the integers of a map stand for floats, as `as_floats` takes it."""
        integer, totals = self.stages[made - 1], self.graph.gives_totals(made)
        return {
            "shape": self.graph.shapes[made],
            "scale": (integer.total_scale if totals else integer.output_scale).tolist(),
            "zero": 0 if totals else integer.zero,
            "formula": self.graph.stages[made - 1].activation.formula if totals else (),
        }

    @cached_property
    def codings(self) -> dict[str, Any]:
        """Of the input and the results, as `Interface.run` takes them."""
        results = list(map(self.coding, self.graph.results))
        return {"input": {"scale": self.input_scale, "zero": self.input_zero}, "results": results}

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """The float outputs for what `run` or the accelerator gave."""
        codings = self.codings["results"]
        maps = cut_results(rows, [coding["shape"] for coding in codings])
        return _in_rows(list(map(as_floats, maps, codings, strict=True)))

    def input_floats(self, chips: np.ndarray) -> np.ndarray:
        return (chips - np.float32(self.input_zero)) * np.float32(self.input_scale)

    def run_float(self, chips: np.ndarray) -> np.ndarray:
        check_chips(chips, self.input_shape)
        rows = [_in_rows(self.graph.run(self.input_floats(chunk))) for chunk in chunks(chips)]
        return np.concatenate([np.empty((0, self.outputs), np.float32), *rows])

    def parameters(self) -> dict[str, Any]:
        """What a model file holds under `parameters["network"]`."""
        stages = [
            {
                "name": stage.name,
                "geometry": asdict(stage.geometry),
                "sources": stage.sources,
                "gate": stage.gate,
                "activation": stage.activation.formula,
                "macs": stage.macs,
                **{name: getattr(integer, name) for name in _INTEGER_NUMBERS},
            }
            for stage, integer in zip(self.graph.stages, self.stages, strict=True)
        ]
        return {
            "input_shape": self.input_shape,
            "input_scale": self.input_scale,
            "input_zero": self.input_zero,
            "results": self.graph.results,
            "stages": stages,
        }

    def tensors(self) -> dict[str, np.ndarray]:
        tensors: dict[str, np.ndarray] = {}
        for index, (stage, integer) in enumerate(zip(self.graph.stages, self.stages, strict=True)):
            named = {name: getattr(integer, name) for name in _INTEGER_TENSORS}
            named |= {"float_weights": stage.weights, "float_bias": stage.bias}
            tensors |= {f"network.{index}.{name}": array for name, array in named.items()}
        return tensors

    @classmethod
    def from_file(cls, model_file: ModelFile) -> Network:
        stored = with_tuples(migrated(model_file.parameters["network"]))
        stages, integers = [], []
        for index, entry in enumerate(stored["stages"]):
            weights, bias, *arrays = (
                model_file.tensors[f"network.{index}.{name}"]
                for name in ("float_weights", "float_bias", *_INTEGER_TENSORS)
            )
            geometry, sources = Geometry(**entry["geometry"]), tuple(map(_view, entry["sources"]))
            rest = entry["macs"], Activation(entry["activation"]), _view(entry["gate"])
            stages.append(Stage(entry["name"], geometry, sources, weights, bias, *rest))
            arguments: list[Any] = [*arrays, *(entry[name] for name in _INTEGER_NUMBERS)]
            integers.append(IntegerStage(*arguments))
        graph = Graph(stored["input_shape"], tuple(stages), stored["results"])
        return cls(graph, tuple(integers), stored["input_scale"], stored["input_zero"])


def net_file(network: Network, interface: Interface | None, classes: tuple[str, ...]) -> ModelFile:
    """The model of a network alone. It runs on the video engine, and has no detector."""
    parameters: dict[str, Any] = {"network": network.parameters()}
    tensors = network.tensors()
    if interface:
        parameters["interface"] = interface.description
        tensors |= {_TAIL + name: value for name, value in interface.constants.items()}
    return ModelFile("video", classes, parameters, tensors)


def frame_head(settings: Mapping[str, Any], network: Network) -> dict[str, Any]:
    """All that the firmware's finders need of a network that sees whole frames."""
    return {**settings, "input_shape": network.input_shape, "codings": network.codings}


def stored_interface(file: ModelFile) -> Interface:
    constants = {
        x.removeprefix(_TAIL): value for x, value in file.tensors.items() if x.startswith(_TAIL)
    }
    return Interface(json.loads(json.dumps(file.parameters["interface"])), constants)


def _view(stored: Any) -> View:
    return tuple(Part(*part) for part in stored)


def _in_rows(maps: Any) -> np.ndarray:
    rows = [each.reshape(len(each), math.prod(each.shape[1:])) for each in maps]
    return np.concatenate(rows, axis=1, dtype=np.float32)
