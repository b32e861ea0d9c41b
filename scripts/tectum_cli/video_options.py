"""What several video commands share."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

if TYPE_CHECKING:
    from tectum.video.model import VideoModel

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


def load_model(path: Path, threshold: float | None) -> "VideoModel":
    from tectum.video.model import VideoModel

    model = VideoModel.load(path)
    if threshold is None:
        return model
    return replace(model, settings=replace(model.settings, threshold=threshold))
