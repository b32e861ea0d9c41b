"""`tectum video run`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from tectum.boards import DEFAULT_BOARD
from tectum.errors import TectumError
from tectum.files.output import refuse_overwrite, refuse_same_name
from tectum_cli.printing import JsonFlag, show
from tectum_cli.video_options import (
    ALL_PATHWAYS,
    Camera,
    Features,
    ModelArgument,
    Pathways,
    Threshold,
    load_model,
    split_names,
)

if TYPE_CHECKING:
    from tectum.video.classify.classifier import Forward
    from tectum.video.model import VideoModel

app = typer.Typer()


@app.command()
def run(
    model_path: ModelArgument,
    source: Annotated[
        str, Argument(metavar="VIDEO", help="A file, a folder of pictures, or a camera.")
    ],
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="OUT.csv", help="Write the boxes.")
    ] = None,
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
    stills: Annotated[
        bool | None,
        Option("--stills/--sequence", help="Whether a folder's pictures are unrelated or frames."),
    ] = None,
    frames: Annotated[int | None, Option(min=1, help="Stop after this many frames.")] = None,
    box_format: Annotated[
        Literal["tectum", "mot", "neovision2"], Option("--format", help="The form of -o.")
    ] = "tectum",
    save_chips: Annotated[
        Path | None, Option(metavar="DIR", help="Save a small picture of each object.")
    ] = None,
    chip_classes: Annotated[str, Option(metavar="A,B,...", help="Save only these classes.")] = "",
    chip_score: Annotated[float, Option(help="Save only objects with this score or more.")] = 0.0,
    on: Annotated[Literal["cpu", "rtl", "board"], Option(help="What runs the network.")] = "cpu",
    link: Annotated[str | None, Option(metavar="URL", help="How to reach the board.")] = None,
    board: Annotated[str, Option(help="Whose accelerator rtl or board means.")] = DEFAULT_BOARD,
    as_json: JsonFlag = False,
) -> None:
    """Find and classify the objects in a video."""
    from tectum.video.data.frames import open_frames
    from tectum.video.data.stills import labels_beside
    from tectum.video.outputs.saver import ChipSelection
    from tectum.video.running import run as run_model
    from tectum.video.settings import Viewing

    if not save_chips and (chip_classes or chip_score):
        raise TectumError("--chip-classes and --chip-score choose what --save-chips DIR saves.")
    if link and on != "board":
        raise TectumError("--link says how to reach a board. Add --on board.")
    refuse_same_name(output, video, save_chips and save_chips / "chips.csv")
    opened = open_frames(source)
    inputs = opened.files or (Path(source),)
    if save_chips and save_chips.resolve() in {file.resolve().parent for file in opened.files}:
        raise TectumError(f"{save_chips} holds the input. Choose another folder for the chips.")
    for written in (output, video):
        refuse_overwrite(written, model_path, *inputs, labels_beside(opened))
    model = load_model(model_path, threshold)
    if budget:
        model = replace(model, settings=replace(model.settings, budget=budget, still_budget=budget))
    viewing = Viewing(camera, features, split_names(pathways))
    with _back_end(model, on, link, board) as forward:
        result = run_model(
            model,
            opened,
            output,
            viewing=viewing,
            forward=forward,
            stills=stills,
            limit=frames,
            video=video,
            chips=ChipSelection(save_chips, split_names(chip_classes), chip_score)
            if save_chips
            else None,
            box_format=box_format,
        )
    show(result, as_json)


@contextmanager
def _back_end(
    model: "VideoModel", on: str, link: str | None, board: str
) -> Iterator["Forward | None"]:
    if on == "cpu":
        yield None
        return
    from tectum_sim.device import open_driver

    with open_driver(model.to_file(), on=on, link=link, board=board) as driver:
        yield lambda chips: model.network.scores(driver.classify(chips))
