"""Frames with their boxes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tectum.video.data.frames import Frames
from tectum.video.data.labels import Boxes


@dataclass(frozen=True)
class Clip:
    """`boxes.frame` is `Frame.index`.

    `partial` says that not every object is boxed, and `stills` that the pictures are no sequence.
    """

    folder: Path
    frames: Frames
    boxes: Boxes
    partial: bool
    stills: bool
    labels: Path | None = None

    @property
    def files(self) -> list[Path]:
        """What it is read from: files, and a folder where each picture has labels of its own."""
        return [*(self.frames.files or [Path(self.frames.source)]), *filter(None, [self.labels])]

    def only(self, pictures: Sequence[int]) -> Clip:
        """Some of a clip of stills."""
        if len(pictures) == len(self.frames.files):
            return self
        files = tuple(self.frames.files[index] for index in pictures)
        frames, places = (
            replace(self.frames, files=files, count=len(files)),
            np.full(len(self.frames.files), -1),
        )
        places[list(pictures)] = range(len(files))
        return replace(self, frames=frames, boxes=self.boxes.for_images(frames.names or (), places))
