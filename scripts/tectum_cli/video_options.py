"""What several video commands share."""

import re
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from tectum.errors import TectumError

ModelArgument = Annotated[Path, Argument(metavar="MODEL", help="From `video train` or `import`.")]
Camera = Annotated[Literal["auto", "fixed", "moving"], Option(help="Whether the camera moves.")]
Features = Annotated[
    Literal["corners", "sift"], Option(help="What registers a moving camera's frames.")
]


Pathways = Annotated[str, Option(help="Where candidates come from.")]
Threshold = Annotated[
    float | None, Option(help="The least score that is accepted. [default: the model's]")
]


Iou = Annotated[float, Option(help="The least intersection over union of a hit.")]
Plot = Annotated[
    Path | None, Option(metavar="OUT.png", help="Plot Pd against false positives per image.")
]


ALL_PATHWAYS = "motion,form,links"
_NAME_FILES = (".txt", ".names", ".yaml", ".yml")


def split_names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",")) if text else ()


def names_of(text: str | None) -> tuple[str, ...] | None:
    """Of a list with commas, or of a file: a name a line, or a YOLO data set's YAML."""
    if text and "," not in text and (Path(text).is_file() or Path(text).suffix in _NAME_FILES):
        from tectum.video.data.labels.class_names import read_class_names

        return tuple(read_class_names(Path(text)))
    return split_names(text) if text else None


def size_of(text: str | None) -> tuple[int, int] | None:
    """One number is a square."""
    if not text:
        return None
    if not (sides := re.fullmatch(r"([1-9]\d{0,3})(?:\s*[xX,]\s*([1-9]\d{0,3}))?", text.strip())):
        raise TectumError(f"--size is {text!r}. Write it like 640x480.")
    return int(sides[1]), int(sides[2] or sides[1])


Fps = Annotated[
    float | None, Option(help="Frames a second, of a source that states none, or a wrong rate.")
]


Stills = Annotated[
    bool | None,
    Option("--stills/--sequence", help="Whether a folder's pictures are unrelated or frames."),
]
