"""`tectum video train` and `tectum video import`."""

import time
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import tectum
from tectum.files.output import atomic_file
from tectum_cli.printing import JsonFlag, show
from tectum_cli.renaming import RenameOption, renames
from tectum_cli.video_options import Fps, split_names, video_extra

app = typer.Typer()

ModelOutput = Annotated[Path, Option("-o", "--output", metavar="MODEL", help="The file to write.")]


@app.command()
def train(
    data: Annotated[list[Path], Argument(help="Folders of labelled clips or stills.")],
    output: ModelOutput,
    preset: Annotated[str, Option(help="The network: compact, or the paper's neovus.")] = "compact",
    steps: Annotated[
        int | None, Option(help="Batches to train on. [default: by the amount of data]")
    ] = None,
    seed: int = 0,
    rename: RenameOption = None,
    fps: Fps = None,
    as_json: JsonFlag = False,
) -> None:
    """Train a model on boxed clips and stills."""
    start = time.perf_counter()
    from tectum.files.model_file import check_model_output
    from tectum.video.data.dataset import open_clips
    from tectum.video.model import VideoModel

    clips = open_clips(data, "train", renames(rename), fps)
    check_model_output(output, *data, *(file for clip in clips.main for file in clip.files))
    with video_extra():
        train_model = tectum.video.train
    with atomic_file(output) as temporary:
        model = train_model(clips, preset, steps, seed)
        model.save(temporary)
    seconds = time.perf_counter() - start
    macs = VideoModel.load(model).network.macs
    show(
        {"classes": model.classes, "seconds": seconds, "macs": macs}
        | model.parameters.get("notes", {}),
        as_json,
    )


@app.command("import")
def import_(
    network: Annotated[Path, Argument(metavar="NET.onnx", help="A classifier of square chips.")],
    output: ModelOutput,
    classes: Annotated[
        str | None, Option(metavar="A,B,...", help="The outputs' names; `background` is no object.")
    ] = None,
    calibrate: Annotated[
        Path | None, Option(metavar="VIDEO", help="A video or data to calibrate the quantiser on.")
    ] = None,
    detector: Annotated[
        Path | None, Option(metavar="MODEL", help="Take the detector's settings from this model.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Make a model with your own network as the classifier."""
    from tectum.files.model_file import check_model_output
    from tectum.video.model import VideoModel

    with video_extra():
        from tectum.video.importing import import_network
    check_model_output(output, network, calibrate, detector)
    settings = VideoModel.load(detector).settings if detector else None
    model = import_network(network, split_names(classes) if classes else None, calibrate, settings)
    model.save(output)
    show({"classes": model.classes, "macs": model.network.macs}, as_json)
