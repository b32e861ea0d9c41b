"""`tectum video eval` and `tectum video score`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import tectum
from tectum.files.output import refuse_overwrite
from tectum.files.plots import check_plot_name
from tectum_cli.printing import JsonFlag, show
from tectum_cli.renaming import RenameOption, renames
from tectum_cli.video_options import (
    ALL_PATHWAYS,
    Camera,
    Features,
    Fps,
    Iou,
    ModelArgument,
    Pathways,
    Plot,
    Threshold,
    split_names,
)

app = typer.Typer()


@app.command("eval")
def evaluate(
    model_path: ModelArgument,
    data: Annotated[list[Path], Argument(help="Folders of labelled clips or stills.")],
    iou: Iou = 0.2,
    threshold: Threshold = None,
    camera: Camera = "auto",
    features: Features = "corners",
    pathways: Pathways = ALL_PATHWAYS,
    fps: Fps = None,
    rename: RenameOption = None,
    plot: Plot = None,
    as_json: JsonFlag = False,
) -> None:
    """Score a model on labelled data, with the float network beside the integer one."""
    from tectum.video.data.dataset import open_clips
    from tectum.video.scores import curves
    from tectum.video.settings import Viewing

    if plot:
        check_plot_name(plot)
    viewing = Viewing(camera, features, split_names(pathways))
    clips = open_clips(data, "test", renames(rename), fps)
    refuse_overwrite(plot, model_path, *(file for clip in clips.main for file in clip.files))
    figures, trials = tectum.video.evaluate(
        model_path, clips, viewing=viewing, threshold=threshold, iou=iou
    )
    if plot:
        curves.plot_curves(trials, iou, plot)
    if as_json:
        return show(figures, as_json)
    layers = {f"layer {row.pop('layer')}": row for row in figures.pop("layers")}
    for title, row in (figures.pop("clips") | layers).items():
        figures[title] = {key: round(x, 3) if isinstance(x, float) else x for key, x in row.items()}
    return show(figures, as_json)


@app.command()
def score(
    truth: Annotated[Path, Argument(help="The true boxes.")],
    boxes: Annotated[Path, Argument(help="The boxes that were found.")],
    iou: Iou = 0.2,
    frames: Annotated[
        int | None,
        Option(min=1, help="The clip's length. [default: that of the clip beside TRUTH]"),
    ] = None,
    rename: RenameOption = None,
    plot: Plot = None,
    as_json: JsonFlag = False,
) -> None:
    """Score found boxes against true ones."""
    from tectum.video.scores import scoring

    refuse_overwrite(plot, truth, boxes)
    trials = [scoring.read_trial(truth, boxes, frames, renames(rename))]
    figures = scoring.score(trials, iou)
    if plot:
        from tectum.video.scores.curves import plot_curves

        plot_curves(trials, iou, plot)
    show(figures, as_json)
