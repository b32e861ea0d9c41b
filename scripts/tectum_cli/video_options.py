"""What several video commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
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


def split_names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(",")) if text else ()


Fps = Annotated[
    float | None, Option(help="Frames a second, of a source that states none, or a wrong rate.")
]


@contextmanager
def video_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise TectumError(
            f"This command needs {error.name}. Install Tectum with its extra: tectum[video]."
        ) from error
