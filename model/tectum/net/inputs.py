"""A network's inputs: an array as its ONNX file takes them, or pictures."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from tectum.errors import TectumError
from tectum.integers import divide_up

# An array, a `.npy` file, or pictures: one, a folder of them, or a video.
Inputs = Any
_WHITE = 255


def are_pictures(source: Inputs) -> bool:
    return isinstance(source, str | Path) and Path(source).suffix.lower() not in (".npy", ".npz")


def read_array(source: Inputs) -> np.ndarray:
    """A file is mapped, so that a large one takes no memory."""
    if not isinstance(source, str | Path):
        return np.asarray(source.detach().cpu() if hasattr(source, "detach") else source)
    try:
        return np.lib.format.open_memmap(source, "r")
    except (OSError, ValueError, EOFError) as error:
        raise TectumError(
            f"{source} is no .npy file of numbers ({error}). Save one array with `numpy.save`."
        ) from error


@dataclass(frozen=True)
class Levels:
    """A picture becomes `(value / 255 - mean) / std`, as red, green and blue unless it is `bgr`."""

    mean: tuple[float, ...] = (0.0,)
    std: tuple[float, ...] = (1.0,)
    bgr: bool = False

    @classmethod
    def of(
        cls, mean: Sequence[float] | float | None, std: Sequence[float] | float | None, bgr: bool
    ) -> Levels:
        """With any number above 1, both are taken to be in grey levels, from 0 to 255."""
        means, spreads = (
            np.ravel(x if x is not None else usual).astype(float)
            for x, usual in ((mean, 0), (std, 1))
        )
        if not (
            np.isfinite([*means, *spreads]).all()
            and (spreads > 0).all()
            and {means.size, spreads.size} <= {1, 3}
        ):
            raise TectumError(
                f"--mean is {means.tolist()} and --std {spreads.tolist()}. Give one number or "
                "three for each, such as 0.485,0.456,0.406. A --std is above 0."
            )
        unit = _WHITE if max(*means, *spreads) > 1 else 1
        return cls(tuple((means / unit).tolist()), tuple((spreads / unit).tolist()), bgr)

    def batch(self, pictures: np.ndarray, way_in: dict[str, Any]) -> np.ndarray:
        """From (count, height, width, channels) of grey levels, in the network's colour order."""
        maps = (pictures / np.float32(_WHITE) - np.array(self.mean, "f4")) / np.array(
            self.std, "f4"
        )
        maps = maps if way_in["channels_last"] else maps.transpose(0, 3, 1, 2)
        return maps.reshape(len(maps), *way_in["shape"])

    def read(
        self, source: str | Path, way_in: dict[str, Any], most: int | None = None
    ) -> np.ndarray:
        """The pictures of `source`, stretched to the input. Of more than `most`, an even sample."""
        import cv2

        from tectum.files.folders import walk
        from tectum.video.data.frames import of_files, open_frames
        from tectum.video.data.images import is_image

        height, width, channels = way_in["map"]
        if channels not in (1, 3) or max(len(self.mean), len(self.std)) > channels:
            raise TectumError(
                f"The network takes {channels} channels, which pictures with this --mean and --std "
                "don't give. Use a .npy file of its inputs."
            )
        folders = walk(Path(source)) if Path(source).is_dir() else ()
        files = [file for _, found in folders for file in found if is_image(file)]
        frames = of_files(Path(source), files) if files else open_frames(source)
        if frames.kind == "camera":
            raise TectumError(f"{source} never ends. Name pictures, a video or a .npy file.")
        step = divide_up(frames.count or frames.length(), most) if most else 1
        pictures = []
        for frame in islice(frames, 0, None, max(step, 1)):
            is_shrunk = frame.image.size > 3 * height * width
            image = cv2.resize(
                frame.image,
                (width, height),
                interpolation=cv2.INTER_AREA if is_shrunk else cv2.INTER_LINEAR,
            )
            colours = image if self.bgr else image[..., ::-1]
            pictures.append(
                colours if channels == 3 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)[..., None]
            )
        return self.batch(np.array(pictures), way_in)
