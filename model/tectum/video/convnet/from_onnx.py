"""An ONNX file as a graph that takes chips, and needs nothing of the host."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tectum.errors import TectumError
from tectum.video.convnet.geometry import CHIP_SHAPE
from tectum.video.convnet.graph import Graph, unsupported
from tectum.video.convnet.importing.onnx_file import declared_shape, load_onnx
from tectum.video.convnet.importing.whole import Imported, import_model

_REMEDY = "`tectum net import` takes a network whose last operators run on the host."


@contextmanager
def naming(path: str | Path) -> Iterator[None]:
    """Put the file's name before any refusal."""
    try:
        yield
    except TectumError as error:
        raise TectumError(f"{path}: {error}") from error


def graph_from_onnx(path: str | Path) -> Graph:
    """The graph of a network with one input of pictures, with their channels first or last.

    A height or width that the file leaves open is taken as 86. A softmax at the end is dropped. The
    graph is refused unless it gives the outputs that ONNX Runtime gives for the file.
    """
    with naming(path):
        model = load_onnx(path)
        sizes, (side, _, channels) = declared_shape(model)[1:], CHIP_SHAPE
        if len(sizes) != 3:
            raise TectumError(
                f"Its input is a batch of {tuple(sizes)}. Export the network with an input of "
                "(batch, channels, height, width), such as (1, 3, 86, 86)."
            )
        if not (sizes[0] or sizes[2] in (1, channels)):
            sizes[0] = channels
        shape = tuple(size or side for size in sizes)
        return graph_alone(import_model(model, shape, prepares=False))


def graph_alone(imported: Imported) -> Graph:
    """The graph, if its results are the outputs as they stand, or their logits."""
    graph, description = imported.graph, imported.interface.description
    for name, step in zip(imported.tail_layers, description["steps"], strict=True):
        if step["operator"] not in (
            "Softmax",
            "LogSoftmax",
            "Identity",
            "Flatten",
            "Reshape",
            "Squeeze",
        ):
            raise unsupported(name, f"this {step['operator']}", _REMEDY)
    whole = [[at, 0, graph.shapes[made][2]] for at, made in enumerate(graph.results)]
    if [part for read in description["reads"] for part in read["parts"]] != whole:
        raise unsupported(graph.stages[-1].name, "a choice among its outputs", _REMEDY)
    return graph
