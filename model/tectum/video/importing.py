"""A user's own ONNX network as the classifier."""

from collections.abc import Sequence
from pathlib import Path

from tectum.errors import TectumError
from tectum.files.model_file import BACKGROUND
from tectum.progress import say
from tectum.video.classify.chips import CHIP_SCALE, Framing
from tectum.video.classify.head import Head
from tectum.video.convnet.from_onnx import graph_from_onnx
from tectum.video.convnet.plan import plans_by_board
from tectum.video.convnet.quantiser import quantise
from tectum.video.model import VideoModel
from tectum.video.samples import candidate_chips, source_chips
from tectum.video.settings import DetectorSettings
from tectum.video.simulator import FPS, simulate

_CALIBRATION_CHIPS = 400


def import_network(
    path: str | Path,
    classes: Sequence[str] | None = None,
    calibration: str | Path | None = None,
    settings: DetectorSettings | None = None,
) -> VideoModel:
    """The network must give a logit for each of `classes`, one of which may be `background`.

    It gets the paper's chips: each box stretched to its input. The quantiser is calibrated on
    candidates from the video or data at `calibration`, or else from a simulated scene.
    """
    graph = graph_from_onnx(path)
    height, width, channels = graph.input_shape
    for rows, columns, _ in (graph.shapes[made] for made in graph.results):
        if rows * columns > 1:
            raise TectumError(
                f"{path} ends in a {rows}x{columns} map. End a classifier with a linear layer or a "
                "global pooling. For a YOLO, add --detector-head yolo. `tectum net import` takes "
                "any other network."
            )
    plans_by_board(graph)
    if height != width or channels not in (1, 3):
        raise TectumError(
            f"{path} takes {channels} channels of {width}x{height}. Chips are square, "
            "with 3 channels (YUV) or 1 (Y). Export the network for such an input."
        )
    if classes is None:
        classes = [BACKGROUND, *map(str, range(1, graph.outputs))]
        say("Taking output 0 for background, and numbering the rest. --classes names them.")
    if graph.outputs < 2 or not len(set(classes) - {""}) == len(classes) == graph.outputs:
        raise TectumError(
            f"{path} has {graph.outputs} outputs, for the classes {list(classes)}. "
            "It needs two or more, and a name of its own for each."
        )
    framing = Framing(width, context=1.0, square=False, channels=channels)
    settings = settings or DetectorSettings()
    if calibration is None:
        say("Calibrating on a simulated scene. --calibrate takes a video of your own.")
        images = (image for image, _ in simulate(frames=24))
        chips = candidate_chips(images, FPS, False, settings, framing, _CALIBRATION_CHIPS)
    else:
        chips = source_chips(calibration, settings, framing, _CALIBRATION_CHIPS)
    background = classes.index(BACKGROUND) if BACKGROUND in classes else None
    return VideoModel(
        tuple(name for name in classes if name != BACKGROUND),
        settings,
        framing,
        Head(graph.outputs, background, refines=False),
        quantise(graph, chips, CHIP_SCALE),
    )
