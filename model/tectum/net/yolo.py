"""A user's own YOLO as a video model: its names, the form of its output, and its calibration."""

import ast
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from tectum.errors import TectumError
from tectum.integers import divide_up
from tectum.net.importing import import_network
from tectum.video.attention.retina import ImagePyramid
from tectum.video.convnet.from_onnx import naming
from tectum.video.convnet.importing.onnx_file import declared_shape, load_onnx
from tectum.video.samples import sources_in
from tectum.video.scene.model import FrameSettings, WholeFrameModel
from tectum.video.scene.picture import HostPicture
from tectum_firmware.video.yolo_finder import letter_boxed

_THRESHOLD, _USUAL_SIDE = 0.35, 640
_CALIBRATION_FRAMES = 48
# Some exporters give boxes as shares of the input. In pixels, they reach far beyond this.
_MOST_SHARE = 4


def import_yolo(
    path: str | Path,
    calibration: str | Path,
    classes: Sequence[str] | None = None,
    size: tuple[int, int] | None = None,
) -> WholeFrameModel:
    """An ONNX file with the output of YOLOv5 or of YOLOv8, which takes RGB from 0 to 1.

    `classes` default to the file's own. `size` is its input's, where the file leaves that open.
    """
    with naming(path):
        onnx = load_onnx(path)
        declared = declared_shape(onnx)[1:]
    metadata = {entry.key: entry.value for entry in onnx.metadata_props}
    del onnx
    names = tuple(classes or _names_in(metadata, path))
    if len(set(names) - {""}) < len(names):
        raise TectumError(f"Each class needs a name of its own, and these are {list(names)}.")
    channels_last = declared[2:] == [3] and declared[0] != 3
    *sides, channels = declared if channels_last else np.roll(declared, -1).tolist()
    if len(sides) != 2 or channels not in (0, 3):
        raise TectumError(f"{path} takes a batch of {declared}. A YOLO takes colour pictures.")
    asked = size[::-1] if size else (_USUAL_SIDE,) * 2
    shape = (sides[0] or asked[0], sides[1] or asked[1], 3)
    pictures = (HostPicture(ImagePyramid(image)) for image in _spread_images(calibration))
    batch = np.array([letter_boxed(each, shape, channels_last) for each in pictures])
    net = import_network(path, batch)
    form = _form_of(net.run(batch[:1]), len(names), shape, path)
    return WholeFrameModel(
        names, FrameSettings(_THRESHOLD, yolo=form), net.network, False, net.interface
    )


def _names_in(metadata: dict[str, str], path: str | Path) -> list[str]:
    """Exporters store a list, or a dictionary by number, as Python would print it."""
    with suppress(KeyError, ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        stored = ast.literal_eval(metadata["names"])
        if isinstance(stored, dict):
            stored = {int(number): name for number, name in stored.items()}
        if isinstance(stored, dict | list) and stored:
            return [str(stored[number]) for number in range(len(stored))]
    raise TectumError(f"{path} does not name its classes. Give them all, in order, with --classes.")


def _spread_images(source: str | Path) -> Iterable[np.ndarray]:
    sources = sources_in(source)
    sources = sources[:: divide_up(len(sources), _CALIBRATION_FRAMES)]
    share = _CALIBRATION_FRAMES // len(sources)
    for frames in sources:
        step = divide_up(frames.count or share, share)
        yield from (frame.image for frame in islice(frames, 0, share * step, step))


def _form_of(
    outputs: dict[str, np.ndarray], classes: int, shape: tuple[int, ...], path: str | Path
) -> dict[str, Any]:
    """As `YoloFinder` takes it. There are more boxes than numbers in each."""
    name, table = next(((name, x[0]) for name, x in outputs.items() if x.ndim == 3), ("", None))
    if table is None:
        shapes = ", ".join(str(list(each.shape)) for each in outputs.values())
        raise TectumError(
            f"{path} gives {shapes}, and no table of boxes. Export it with its own decoding, to "
            "[1, boxes, 5 + classes] as YOLOv5 does, or [1, 4 + classes, boxes] as YOLOv8 does."
        )
    is_transposed = table.shape[0] < table.shape[1]
    rows = table.T if is_transposed else table
    # The two forms lie different ways round, so a wrong count of names can't pass for the other.
    has_objectness = not is_transposed
    if (found := rows.shape[1] - 4 - has_objectness) != classes:
        raise TectumError(
            f"{path} gives {list(table.shape)}, which is {found} classes in the form of "
            f"YOLOv{5 if has_objectness else 8}. There are {classes} names. Name each class."
        )
    if not -0.01 <= rows[:, 4:].min() <= rows[:, 4:].max() <= 1.01:
        raise TectumError(f"{path} gives scores outside 0 to 1. Export it with its last sigmoid.")
    unit = shape[1::-1] if rows[:, :2].max() < _MOST_SHARE else (1, 1)
    return {
        "output": name,
        "is_transposed": is_transposed,
        "has_objectness": has_objectness,
        "unit": list(unit),
    }
