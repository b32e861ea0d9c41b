"""A whole ONNX model as a graph and an interface, held against the model's own outputs."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx

from tectum.errors import TectumError
from tectum.video.convnet.geometry import Shape
from tectum.video.convnet.graph import Graph, Part, Stage, View
from tectum.video.convnet.importing.fusion import fuse, is_pointwise, renumbered
from tectum.video.convnet.importing.onnx_file import Source, declared_shape, input_of
from tectum.video.convnet.importing.partition import KNOWN, partition
from tectum_firmware.tail.interface import Interface

MAX_INPUT_VALUES = 2**24

# As many probes as have so many values together, within these counts.
_PROBE_VALUES, _PROBES = 2**19, (2, 8)
# A difference may be this share of how much the outputs vary from one input to another.
_TOLERANCE = 0.02
# And so many rounding steps of the largest output, in the source's own type.
_ROUNDING_STEPS = 8
_FLOAT32_STEP = 1e-5


class Imported(NamedTuple):
    graph: Graph
    interface: Interface
    # The names of the tail's layers, in the order of its steps.
    tail_layers: list[str]

    def run(self, batch: np.ndarray) -> dict[str, np.ndarray]:
        """The outputs in floats."""
        return self.interface.outputs(batch, self.graph.run(self.interface.input_maps(batch)))


def import_model(
    model: onnx.ModelProto, shape: tuple[int, ...], *, prepares: bool = True
) -> Imported:
    """`shape` is one input's. If the host `prepares` it, that takes on any scaling at the start."""
    declared = declared_shape(model)
    fits = len(declared) == len(shape) + 1 and all(
        size in (0, given) for size, given in zip(declared[1:], shape, strict=False)
    )
    if not fits or not shape or not 0 < math.prod(shape) <= MAX_INPUT_VALUES:
        sizes = ", ".join(str(size or "any") for size in declared[1:])
        raise TectumError(
            f"The input {input_of(model).name!r} is a batch of ({sizes}), and can't be one of "
            f"{shape}. It needs an axis for the batch, and at most {MAX_INPUT_VALUES} values each."
        )
    source = Source(model, shape, KNOWN)
    shares = partition(source)
    stages, views = fuse(shares.stages, [tensor.view for tensor in shares.reads.values()])
    preparation = []
    while prepares and _only_prepares(stages, views, shares.first.map_shape):
        first, *rest = stages
        preparation.append(
            [first.activation.formula, first.weights.ravel().tolist(), first.bias.tolist()]
        )
        stages, views = renumbered(dict(enumerate(rest, 2)), views, source=1)
    results = tuple(dict.fromkeys(part.map for view in views for part in view))
    way_in = {"name": source.input, "shape": list(shape), "map": shares.first.map_shape}
    description: dict[str, Any] = {
        "input": way_in | {"channels_last": shares.channels_last, "preparation": preparation},
        "reads": [
            {
                "name": name,
                "parts": [[results.index(part.map), part.start, part.stop] for part in view],
                "channels_last": tensor.channels_last,
                "shape": tensor.shape,
            }
            for (name, tensor), view in zip(shares.reads.items(), views, strict=True)
        ],
        "steps": [
            {key: x for key, x in node._asdict().items() if key != "name"} for node in shares.tail
        ],
        "outputs": [[name, source.shapes[name]] for name in source.outputs],
    }
    used = {*source.outputs, *(name for node in shares.tail for name in node.inputs)}
    constants = {name: value for name, value in source.constants.items() if name in used}
    graph = Graph(shares.first.map_shape, tuple(stages), results)
    imported = Imported(graph, Interface(description, constants), [x.name for x in shares.tail])
    check_import(imported, source.run, whole_numbers=source.input_type.kind != "f")
    return imported


def _only_prepares(stages: Sequence[Stage], views: Sequence[View], shape: Shape) -> bool:
    """Whether the first stage does no more than the host can, as it turns floats into bytes."""
    first, *rest = stages
    is_whole = first.sources == ((Part(0, 0, first.geometry.channels),),) and not first.gate
    is_shared = any(0 in stage.reads for stage in rest) or any(x.map == 1 for v in views for x in v)
    return (
        is_pointwise(first) and is_whole and first.geometry.input_shape == shape and not is_shared
    )


def check_import(
    imported: Imported,
    run_source: Callable[[np.ndarray], Sequence[np.ndarray]],
    whole_numbers: bool = False,
) -> None:
    """So that no other network gets through. `run_source` gives the outputs for one input."""
    inputs = probes(imported.interface)
    inputs = np.rint(inputs * 30 + 64) if whole_numbers else inputs
    with np.errstate(all="ignore"):
        ours = zip(*(imported.run(each[None]).values() for each in inputs), strict=True)
    theirs = zip(*map(run_source, inputs), strict=True)
    for (name, _), *both in zip(
        imported.interface.description["outputs"], ours, theirs, strict=True
    ):
        if not _agree(*(np.array([np.ravel(each) for each in values]) for values in both)):
            raise TectumError(
                f"The network gives other outputs for {name!r} than its layers do as they were "
                "read. Look for a cast, or for a layer whose work depends on its input's values."
            )


def probes(interface: Interface) -> np.ndarray:
    """A batch of noise of several strengths, on several colours."""
    way, random = interface.description["input"], np.random.default_rng(0)
    count = int(np.clip(_PROBE_VALUES // math.prod(way["map"]), *_PROBES))
    noise = (
        random.normal(0, 1, (count, *way["map"])) * np.linspace(0.2, 1, count)[:, None, None, None]
    )
    maps = np.clip(noise + random.normal(0, 0.5, (count, 1, 1, way["map"][2])), -2, 2)
    maps = maps if way["channels_last"] else maps.transpose(0, 3, 1, 2)
    return maps.reshape(count, *way["shape"]).astype(np.float32)


def _agree(ours: np.ndarray, theirs: np.ndarray) -> bool:
    if ours.shape != theirs.shape:
        return False
    if theirs.dtype.kind != "f":
        # A choice between two near values may fall either way.
        return bool(np.mean(ours != theirs) <= _TOLERANCE)
    step = max(float(np.finfo(theirs.dtype).eps), _FLOAT32_STEP)
    ours, theirs = (np.where(np.isfinite(theirs), each, 0).astype(float) for each in (ours, theirs))
    room = _TOLERANCE * np.ptp(theirs, axis=0).max() + _ROUNDING_STEPS * step * np.abs(theirs).max()
    return bool(np.abs(ours - theirs).max() <= room)
