"""The bandwidth saver: keep only small pictures of the objects that matter."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from tectum.errors import TectumError
from tectum.files.output_folder import OutputFolder
from tectum.files.tables import Labels, write_table
from tectum.video.classify.linking import Objects
from tectum_firmware.overlap import around, centres, clipped

_MARGIN = 1.2
_LIST = "chips.csv"
_NAME = re.compile(r"\d{6,}-\d+\.jpg")
_COLUMNS = ("file", "frame", "x", "y", "w", "h", "label", "score", "track")


@dataclass(frozen=True)
class ChipSelection:
    """Which accepted objects go into `folder`. No `classes` means all of them."""

    folder: Path
    classes: tuple[str, ...] = ()
    min_score: float = 0.0


@contextmanager
def save_chips(
    selection: ChipSelection, classes: Sequence[str], *, live: bool = False
) -> Iterator[Callable[[int, np.ndarray, Objects], int]]:
    """Yield a function that saves a frame's chosen objects as JPEG, and returns the bytes written.

    chips.csv in the folder lists them. They replace those of an earlier run: when this one has
    succeeded, or if it is `live`, at once.
    """
    if unknown := sorted(set(selection.classes) - set(classes)):
        raise TectumError(f"The model has no class {unknown[0]!r}. It has {', '.join(classes)}.")
    if not 0 <= selection.min_score <= 1:
        raise TectumError(f"The least score is {selection.min_score}. Choose one from 0 to 1.")
    wanted = np.isin(classes, selection.classes or classes)
    output = OutputFolder(selection.folder, "chips")
    # Other chips would pass for this run's.
    output.check([_LIST, *(f.name for f in output.path.glob("*.jpg") if _NAME.fullmatch(f.name))])

    def save(frame: int, image: np.ndarray, objects: Objects) -> int:
        chosen = objects.take(wanted[objects.labels] & (objects.scores >= selection.min_score))
        if not len(chosen.boxes):
            return 0
        names = [f"{frame:06d}-{number}.jpg" for number in range(len(chosen.boxes))]
        cuts = around(centres(chosen.boxes), chosen.boxes[:, 2:] * _MARGIN)
        cuts = clipped(cuts, *image.shape[1::-1]).astype(int)
        written = sum(
            (folder / name).write_bytes(_jpeg(image[y : y + h + 1, x : x + w + 1]))
            for name, (x, y, w, h) in zip(names, cuts, strict=True)
        )
        if live:
            output.note(names)
        write(
            dict(zip("xywh", chosen.boxes.round(1).T, strict=True))
            | {"file": names, "frame": np.full(len(names), frame), "track": chosen.tracks}
            | {"label": Labels(chosen.labels, classes), "score": chosen.scores.round(4)}
        )
        return written

    with (
        output.growing(_LIST) if live else output.filled() as folder,
        write_table(folder / _LIST, _COLUMNS, live=live) as write,
    ):
        yield save


def _jpeg(image: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, 85))[1].tobytes()
