"""From an ONNX file or a PyTorch module to a model."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from tectum.errors import TectumError
from tectum.integers import divide_up
from tectum.net.inputs import Inputs, Levels, are_pictures, read_array
from tectum.net.trained import TrainedNet
from tectum.video.convnet.calibration.ranges import fixed_zeros, zero_for
from tectum.video.convnet.from_onnx import naming
from tectum.video.convnet.importing.onnx_file import declared_shape, load_onnx
from tectum.video.convnet.importing.whole import Imported, import_model
from tectum.video.convnet.network import net_file
from tectum.video.convnet.plan import plans_by_board
from tectum.video.convnet.quantiser import calibration_count, quantise
from tectum_firmware.tail.interface import Interface

Numbers = Sequence[float] | float | None
# Inputs to come may pass the range of an array's by so much, unless that shows its limits.
_HEADROOM = 1.1


def import_network(
    network: str | Path | Any,
    calibration: Inputs,
    *,
    mean: Numbers = None,
    std: Numbers = None,
    bgr: bool = False,
    size: tuple[int, int] | None = None,
    classes: Sequence[str] | None = None,
) -> TrainedNet:
    """Quantise an ONNX file or a PyTorch module, which must fit some board.

    `calibration` is a batch as the network takes it, as an array or a `.npy` file. Or it names
    pictures or a video: those are scaled by `mean` and `std`, and stretched to the input. `size` is
    that input's width and height, where the network leaves them open.
    """
    is_file = isinstance(network, str | Path)
    levels = Levels.of(mean, std, bgr) if are_pictures(calibration) else None
    if not levels and (mean is not None or std is not None or bgr):
        raise TectumError("--mean, --std and --bgr are for pictures. An array is taken as it is.")
    array = None if levels else read_array(calibration)
    with naming(network) if is_file else nullcontext():
        if is_file:
            model = load_onnx(network)
            shape = _input_shape(declared_shape(model)[1:], array, size)
        else:
            from tectum.video.convnet.from_torch import onnx_of

            shape = _input_shape(
                [3, 0, 0] if array is None else [0] * (array.ndim - 1), array, size
            )
            model = onnx_of(network, shape)
        imported = import_model(model, shape)
        del model
        plans_by_board(imported.graph)
    interface, most = imported.interface, calibration_count(imported.graph)
    names = _class_names(interface, classes)
    if levels:
        batch = levels.read(calibration, interface.description["input"], most)
        interface = Interface(
            {**interface.description, "levels": asdict(levels)}, interface.constants
        )
    else:
        batch = interface.batch(array, TectumError)
        batch = batch[:: divide_up(len(batch), most)]
    coding = _input_coding(imported, batch, levels)
    integer = quantise(
        imported.graph, interface.chips(batch, coding), coding["scale"], coding["zero"]
    )
    return TrainedNet.from_file(net_file(integer, interface, names))


def _input_shape(
    declared: list[int], array: np.ndarray | None, size: tuple[int, int] | None
) -> tuple[int, ...]:
    """`declared` has 0 for each size that is open."""
    if array is not None:
        return (
            array.shape[-len(declared) :]
            if array.ndim - len(declared) in (0, 1)
            else array.shape[1:]
        )
    is_open = not all(declared)
    if len(declared) != 3 or (is_open and not size):
        raise TectumError(
            f"Its input is a batch of {tuple(each or 'any' for each in declared)}. "
            + (
                "Give the pictures' --size."
                if len(declared) == 3
                else "Calibrate it on a .npy file."
            )
        )
    if not size:
        return tuple(declared)
    channels_last = declared[2] in (1, 3) and declared[0] not in (1, 3)
    return (*size[::-1], declared[2]) if channels_last else (declared[0] or 3, *size[::-1])


def _class_names(interface: Interface, classes: Sequence[str] | None) -> tuple[str, ...]:
    name, shape = interface.description["outputs"][0]
    count = math.prod(shape) if sum(size > 1 for size in shape) == 1 else 0
    if classes is not None and len(classes) != count:
        raise TectumError(f"There are {len(classes)} class names for {name!r}, which is {shape}.")
    return tuple(classes or map(str, range(count)))


def _input_coding(imported: Imported, batch: np.ndarray, levels: Levels | None) -> dict[str, Any]:
    """Pictures may be as black or white as can be, though those at hand are not."""
    interface, way_in = imported.interface, imported.interface.description["input"]
    low, high, headroom = float(batch.min()), float(batch.max()), 1.0
    ends = np.ones((2, *way_in["map"]), np.float32) * np.array([0, 255], "f4")[:, None, None, None]
    if levels:
        batch = levels.batch(ends, way_in)
    elif low >= 0 and (0.25 < high <= 1 or 64 < high <= 255):
        batch = ends.reshape(2, *way_in["shape"]) / (255 if high <= 1 else 1)
    else:
        headroom = _HEADROOM
    maps = interface.input_maps(batch)
    low, high = min(headroom * float(maps.min()), 0), max(headroom * float(maps.max()), 0)
    if low == high:
        raise TectumError("The calibration's inputs are all 0. Give real ones.")
    zero = fixed_zeros(imported.graph).get(0, zero_for(low, high))
    return {"scale": max(high / max(127 - zero, 1), -low / max(128 + zero, 1)), "zero": zero}
