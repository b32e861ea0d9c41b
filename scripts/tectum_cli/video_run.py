"""`tectum video run`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

import tectum
from tectum.boards import DEFAULT_BOARD
from tectum.errors import TectumError
from tectum_cli import live_options as live
from tectum_cli.back_end import Link, On, back_end
from tectum_cli.printing import JsonFlag, show
from tectum_cli.video_options import (
    ALL_PATHWAYS,
    Camera,
    Features,
    Fps,
    ModelArgument,
    Pathways,
    Stills,
    Threshold,
    split_names,
)

app = typer.Typer()


@app.command()
def run(
    model_path: ModelArgument,
    source: Annotated[
        str,
        Argument(metavar="VIDEO", help="A file, a folder of pictures, a camera, or - for a pipe."),
    ],
    output: live.Output = None,
    video: Annotated[
        Path | None, Option(metavar="OUT.mp4", help="Write the video with its boxes drawn in.")
    ] = None,
    camera: Camera = "auto",
    features: Features = "corners",
    pathways: Pathways = ALL_PATHWAYS,
    threshold: Threshold = None,
    budget: Annotated[
        int | None, Option(min=1, max=2000, help="Candidates a frame. [default: the model's]")
    ] = None,
    stills: Stills = None,
    frames: Annotated[int | None, Option(min=1, help="Stop after this many frames.")] = None,
    fps: Fps = None,
    box_format: Annotated[
        Literal["tectum", "mot", "neovision2"], Option("--format", help="The form of -o.")
    ] = "tectum",
    save_chips: Annotated[
        Path | None, Option(metavar="DIR", help="Save a small picture of each object.")
    ] = None,
    chip_classes: Annotated[str, Option(metavar="A,B,...", help="Save only these classes.")] = "",
    chip_score: Annotated[float, Option(help="Save only objects with this score or more.")] = 0.0,
    on: On = "cpu",
    link: Link = None,
    board: Annotated[str, Option(help="Whose accelerator rtl or board means.")] = DEFAULT_BOARD,
    look_ahead: Annotated[
        float | None,
        Option(metavar="SECONDS", help="Wait so long for later frames. [default: live, 0]"),
    ] = None,
    show_page: live.Show = False,
    show_at: live.ShowAt = None,
    reopen: live.Reopen = None,
    mavlink: live.Mavlink = None,
    target: live.Target = "landing_pad",
    fov: live.Fov = None,
    autopilot: live.Autopilot = "ardupilot",
    system_id: live.SystemId = 1,
    as_json: JsonFlag = False,
) -> None:
    """Find and classify the objects in a video."""
    from tectum.video.outputs.saver import ChipSelection
    from tectum.video.settings import Viewing

    if not save_chips and (chip_classes or chip_score):
        raise TectumError("--chip-classes and --chip-score choose what --save-chips DIR saves.")
    chips = ChipSelection(save_chips, split_names(chip_classes), chip_score) if save_chips else None
    options: dict[str, Any] = {"video": video, "chips": chips, "box_format": box_format}
    options |= {"threshold": threshold, "budget": budget, "stills": stills, "limit": frames}
    options["fps"] = fps
    viewing = Viewing(camera, features, split_names(pathways), look_ahead)
    watching = live.live_of(show_page, show_at, reopen, mavlink, target, fov, autopilot, system_id)
    with back_end(model_path, on, link, board) as driver:
        result = tectum.video.write_run(
            model_path, source, output, viewing=viewing, driver=driver, live=watching, **options
        )
    show(result, as_json, aside=output == "-")
